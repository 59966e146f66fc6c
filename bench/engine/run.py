"""Runs ten kernels on the CPU engine, on PoCL and on Oclgrind, and prints Markdown tables.

The peers are compared on one thread each and by CPU time, which other work on the machine disturbs least.

Needs a built warpgauge, nvcc, NumPy, and Debian's oclgrind and pocl-opencl-icd.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from workloads import IRREGULAR, REGULAR, WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
LIBRARY = "lib/warpgauge/engine/libcuda.so.1"
REPEATS = 9
TURNS = 5


@dataclass(frozen=True)
class Figures:
    time_ns: float
    allocated_bytes: int
    peak_bytes: int

    @property
    def ms(self) -> float:
        return self.time_ns / 1e6


def measure(
    kernel: str, n: int, options: Sequence[str], variables: dict[str, str], launcher: Sequence[str] = ()
) -> Figures:
    command = [*launcher, sys.executable, str(HERE / "measure.py"), kernel, str(n), *options]
    done = subprocess.run(
        command,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables},
        capture_output=True,
        text=True,
        check=False,
    )
    # Both checkers report on stderr, and these kernels are correct.
    if done.returncode or done.stderr:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[:2000]}")
    return Figures(**json.loads(done.stdout))


@dataclass(frozen=True)
class Engine:
    library: Path
    ptx: Path
    baseline: "Engine | None" = None

    def run(
        self, kernel: str, n: int, checks: str, threads: int = 1, repeats: int = REPEATS, cpu_time: bool = True
    ) -> Figures:
        options = ["--repeats", str(repeats), "--engine", str(self.library), str(self.ptx)]
        options += ["--cpu-time"] if cpu_time else []
        return measure(
            kernel, n, options, {"WARPGAUGE_ENGINE_CHECKS": checks, "WARPGAUGE_ENGINE_THREADS": str(threads)}
        )


def against_oclgrind(engine: Engine, kernel: str) -> dict[str, float]:
    n = WORKLOADS[kernel].small
    launcher = ["oclgrind", "--data-races", "--uninitialized", "--num-threads", "1"]
    theirs, ours = measure(kernel, n, ["--cpu-time"], {}, launcher), engine.run(kernel, n, "all")
    return {
        "n": n,
        "Oclgrind, checked (ms)": theirs.ms,
        "engine, all checks (ms)": ours.ms,
        "times faster": theirs.ms / ours.ms,
    }


def against_pocl(engine: Engine, kernel: str) -> dict[str, float]:
    """The runtimes take turns, so that a busy host slows all alike, and each one's best turn counts."""
    n = WORKLOADS[kernel].large
    variables = {"OCL_ICD_VENDORS": "pocl.icd", "POCL_MAX_PTHREAD_COUNT": "1"}
    runs: list[Callable[[], Figures]] = [
        lambda: measure(kernel, n, ["--repeats", str(REPEATS), "--cpu-time"], variables),
        lambda: engine.run(kernel, n, "bounds"),
        lambda: engine.run(kernel, n, "all"),
    ]
    if baseline := engine.baseline:
        runs.append(lambda: baseline.run(kernel, n, "all"))
    turns = [[run().ms for run in runs] for _ in range(TURNS)]
    pocl, bounds, checked, *before = map(min, zip(*turns, strict=True))
    row = {"n": n, "PoCL (ms)": pocl, "engine, bounds (ms)": bounds, "engine, all checks (ms)": checked}
    row |= {"times PoCL's time, bounds": bounds / pocl, "times PoCL's time, all checks": checked / pocl}
    if before:
        row |= {"baseline, all checks (ms)": before[0], "times faster than the baseline": before[0] / checked}
    return row


def on_two_cores(engine: Engine, kernel: str) -> dict[str, float]:
    """The best of several turns each: a virtual machine's second core is not always all there."""
    n = WORKLOADS[kernel].large
    gains = {}
    for checks in "bounds", "all":
        turns = [
            [engine.run(kernel, n, checks, threads, repeats=5, cpu_time=False).ms for threads in (1, 2)]
            for _ in range(TURNS)
        ]
        one, two = map(min, zip(*turns, strict=True))
        gains[f"times faster, {checks}"] = one / two
    return gains


def at_ten_times_the_size(engine: Engine, kernel: str) -> dict[str, float]:
    workload = WORKLOADS[kernel]
    base, tenfold = (engine.run(kernel, n, "all", CORES, repeats=3) for n in (workload.large, workload.tenfold))
    work = (workload.tenfold / workload.large) ** workload.exponent
    return {
        "allocated (MB)": tenfold.allocated_bytes / 1e6,
        "peak (MB)": tenfold.peak_bytes / 1e6,
        "limit (MB)": 5 * tenfold.allocated_bytes / 1e6 + 200,
        "times the time per unit of work": tenfold.ms / base.ms / work,
    }


TABLES: dict[str, tuple[Callable[[Engine, str], dict[str, float]], dict[str, Workload]]] = {
    "oclgrind": (against_oclgrind, REGULAR),
    "pocl": (against_pocl, REGULAR),
    "irregular": (against_pocl, IRREGULAR),
    "cores": (on_two_cores, REGULAR),
    "size": (at_ten_times_the_size, REGULAR),
}


def print_table(rows: dict[str, dict[str, float]]) -> None:
    def text(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    columns = list(next(iter(rows.values())))
    means = [
        text(geometric_mean(row[name] for row in rows.values())) if name.startswith("times") else "" for name in columns
    ]
    lines = [["kernel", *columns], ["---"] + ["---:"] * len(columns)]
    lines += [[kernel, *map(text, row.values())] for kernel, row in rows.items()]
    for cells in [*lines, ["geometric mean", *means]]:
        print("| " + " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="repeatable; all by default")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--baseline", type=Path, help="another build, to be timed beside PoCL too")
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ptx = Path(folder) / "kernels.ptx"
        baseline = Engine(arguments.baseline / LIBRARY, ptx) if arguments.baseline else None
        engine = Engine(arguments.build / LIBRARY, ptx, baseline)
        subprocess.run(
            [arguments.nvcc, "-ptx", "-lineinfo", "-arch=compute_80", HERE / "kernels.cu", "-o", ptx], check=True
        )
        for name in arguments.table or TABLES:
            print(f"\n## {name}\n")
            row_for, kernels = TABLES[name]
            print_table({kernel: row_for(engine, kernel) for kernel in kernels})


if __name__ == "__main__":
    main()
