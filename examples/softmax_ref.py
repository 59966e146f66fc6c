import numpy as np
from numpy.typing import NDArray


def reference(logits: NDArray[np.float32], out: NDArray[np.float32], rows: int, cols: int) -> None:
    matrix = logits.reshape(rows, cols).astype(np.float64)
    weights = np.exp(matrix - matrix.max(axis=1, keepdims=True))
    out[:] = (weights / weights.sum(axis=1, keepdims=True)).ravel()
