"""Times a pipelined bf16 wgmma GEMM on the CPU engine, beside OpenBLAS's SGEMM on the same cores.

Needs a built warpgauge, nvcc and NumPy, whose wheel holds an OpenBLAS.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
TURNS = 7


def sgemm_seconds(n: int) -> float:
    a, b, c = (np.random.default_rng(0).random((n, n), dtype=np.float32) for _ in range(3))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        np.matmul(a, b, out=c)
        times.append(time.perf_counter() - start)
    # OpenBLAS's threads spin for a while after a call, and would take a core from the engine.
    time.sleep(0.3)
    return min(times)


def engine_seconds(program: Path, libraries: Path, n: int, checks: str) -> float:
    variables = {**os.environ, "LD_LIBRARY_PATH": str(libraries), "WARPGAUGE_ENGINE_CHECKS": checks}
    done = subprocess.run([program, str(n)], env=variables, capture_output=True, text=True, check=True)
    return float(done.stdout.split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[256, 1024, 2048])
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--nvcc", default="nvcc")
    arguments = parser.parse_args()
    libraries = arguments.build / "lib/warpgauge/engine"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "timed_gemm"
        flags = ["-O2", "-lineinfo", "-gencode=arch=compute_90a,code=compute_90a", "-cudart=shared"]
        driver = [f"-L{libraries}", "-l:libcuda.so.1"]
        subprocess.run([arguments.nvcc, *flags, HERE / "timed_gemm.cu", *driver, "-o", program], check=True)
        print("| n | SGEMM (ms) | all checks (ms) | times as long | bounds only (ms) | times as long |")
        print("|---:|---:|---:|---:|---:|---:|")
        for n in arguments.sizes:
            turns = [
                (sgemm_seconds(n), *(engine_seconds(program, libraries, n, checks) for checks in ("all", "bounds")))
                for _ in range(TURNS)
            ]
            sgemm, checked, bounded = (1000 * min(times) for times in zip(*turns, strict=True))
            cells = [sgemm, checked, checked / sgemm, bounded, bounded / sgemm]
            print(f"| {n} | " + " | ".join(f"{cell:.1f}" for cell in cells) + " |")


if __name__ == "__main__":
    main()
