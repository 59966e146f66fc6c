"""The benchmark's problems: their buffers, their launch and their right answer."""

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


def one_thread_each(n: int, buffers: list[Array], expected: Callable[[], Array]) -> Problem:
    return Problem(buffers, (n // GROUP, 1), (GROUP, 1), expected)


def random_graph(n: int) -> tuple[Array, Array, Array]:
    """Returns the CSR row starts, and each entry's row and column. Row lengths are geometric, with a mean of 8."""
    random = np.random.default_rng(n)
    lengths = random.geometric(1 / 8, n)
    rows = np.repeat(np.arange(n), lengths)
    return np.append(0, np.cumsum(lengths)).astype(np.int32), rows, random.integers(0, n, len(rows), dtype=np.int32)


def spmv(n: int) -> Problem:
    starts, rows, columns = random_graph(n)
    values, x = floats(len(rows)), floats(n)
    buffers = [starts, columns, values, x, np.zeros(n, np.float32)]
    return one_thread_each(n, buffers, lambda: np.bincount(rows, values * x[columns], n))


def bfs(n: int) -> Problem:
    starts, rows, neighbours = random_graph(n)
    levels = np.random.default_rng(1).integers(0, 3, n, dtype=np.int32)
    reached = neighbours[(levels[rows] == 1) & (levels[neighbours] == 0)]
    buffers = [starts, neighbours, levels, np.zeros(n, np.int32)]
    return one_thread_each(n, buffers, lambda: np.minimum(np.bincount(reached, minlength=n), 1))


def scatter(n: int) -> Problem:
    keys = np.random.default_rng(n).integers(0, 1 << 32, n, dtype=np.uint32)
    counts = np.zeros(1 << 16, np.uint32)
    return one_thread_each(
        n, [keys, counts], lambda: np.bincount(keys * np.uint32(2654435761) >> 16, minlength=len(counts))
    )


def collatz(n: int) -> Problem:
    # No sequence that starts below this limit overflows 32 bits.
    starts = np.random.default_rng(n).integers(1, 100_000, n, dtype=np.uint32)

    def expected() -> Array:
        x, steps = starts.copy(), np.zeros(n, np.uint32)
        running = np.flatnonzero(x != 1)
        while len(running):
            x[running] = np.where(x[running] % 2 == 0, x[running] // 2, 3 * x[running] + 1)
            steps[running] += 1
            running = running[x[running] != 1]
        return steps

    return one_thread_each(n, [starts, np.zeros(n, np.uint32)], expected)


@dataclass(frozen=True)
class Workload:
    make: Callable[[int], Problem]
    small: int  # Takes Oclgrind seconds.
    large: int
    tenfold: int
    exponent: int  # The work grows as this power of n.


REGULAR = {
    "saxpy": Workload(saxpy, 1 << 18, 1 << 22, 10 << 22, 1),
    "sgemm": Workload(sgemm, 96, 512, 1104, 3),
    "reduction": Workload(reduction, 1 << 16, 1 << 22, 10 << 22, 1),
    "transpose": Workload(transpose, 384, 2048, 6480, 2),
    "stencil": Workload(stencil, 384, 2048, 6480, 2),
    "histogram": Workload(histogram, 1 << 18, 1 << 22, 10 << 22, 1),
}
# The engine was not tuned on these.
IRREGULAR = {
    "spmv": Workload(spmv, 1 << 14, 1 << 18, 10 << 18, 1),
    "bfs": Workload(bfs, 1 << 15, 1 << 19, 10 << 19, 1),
    "scatter": Workload(scatter, 1 << 17, 1 << 21, 10 << 21, 1),
    "collatz": Workload(collatz, 1 << 12, 1 << 17, 10 << 17, 1),
}
WORKLOADS = REGULAR | IRREGULAR
