"""The benchmark's six problems: their buffers, their launch and their right answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TILE = 16
GROUP = 256


@dataclass(frozen=True)
class Problem:
    """The kernel takes the buffers, then `n`. It writes the last buffer."""

    buffers: list[Array]
    grid: tuple[int, int]
    block: tuple[int, int]
    expected: Callable[[], Array]


def floats(*shape: int) -> Array:
    return np.random.default_rng(len(shape) + shape[0]).random(shape, dtype=np.float32)


def square(n: int, buffers: list[Array], expected: Callable[[], Array]) -> Problem:
    return Problem([*buffers, np.zeros((n, n), np.float32)], (n // TILE, n // TILE), (TILE, TILE), expected)


def saxpy(n: int) -> Problem:
    x, y = floats(n), floats(1, n)[0]
    return Problem([x, y], (n // GROUP, 1), (GROUP, 1), lambda: 2.5 * x + y)


def sgemm(n: int) -> Problem:
    a, b = floats(n, n), floats(1, n, n)[0]
    return square(n, [a, b], lambda: a @ b)


def reduction(n: int) -> Problem:
    x = floats(n)
    sums = np.zeros(n // GROUP, np.float32)
    return Problem([x, sums], (n // GROUP, 1), (GROUP, 1), lambda: x.reshape(-1, GROUP).sum(axis=1))


def transpose(n: int) -> Problem:
    x = floats(n, n)
    return square(n, [x], lambda: x.T)


def stencil(n: int) -> Problem:
    x = floats(n, n)
    return square(
        n, [x], lambda: np.pad(0.2 * (x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]), 1)
    )


def histogram(n: int) -> Problem:
    x = np.random.default_rng(n).integers(0, 1 << 32, n, dtype=np.uint32)
    bins = np.zeros(GROUP, np.uint32)
    return Problem([x, bins], (n // (16 * GROUP), 1), (GROUP, 1), lambda: np.bincount(x % GROUP, minlength=GROUP))


@dataclass(frozen=True)
class Workload:
    make: Callable[[int], Problem]
    small: int  # Takes Oclgrind seconds.
    large: int
    tenfold: int
    exponent: int  # The work grows as this power of n.


WORKLOADS = {
    "saxpy": Workload(saxpy, 1 << 18, 1 << 22, 10 << 22, 1),
    "sgemm": Workload(sgemm, 96, 512, 1104, 3),
    "reduction": Workload(reduction, 1 << 16, 1 << 22, 10 << 22, 1),
    "transpose": Workload(transpose, 384, 2048, 6480, 2),
    "stencil": Workload(stencil, 384, 2048, 6480, 2),
    "histogram": Workload(histogram, 1 << 18, 1 << 22, 10 << 22, 1),
}
