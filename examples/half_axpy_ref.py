import numpy as np
from numpy.typing import NDArray


def reference(a: float, x: NDArray[np.float16], y: NDArray[np.float16], n: int) -> None:
    y[:n] = a * x[:n].astype(np.float64) + y[:n]
