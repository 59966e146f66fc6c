"""What profiling ships and holds: app_analysis beside mem_trace on SGEMM, and memory over a million launches.

It runs on the CPU engine, where the probes and records are those of a GPU. So it gives no times; the GPU check does.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WARPGAUGE = str(ROOT / "build/bin/warpgauge")


def peak_kib(process: int) -> int:
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))


def descendants(process: int) -> list[int]:
    try:
        children = [int(word) for word in Path(f"/proc/{process}/task/{process}/children").read_text().split()]
    except OSError:
        return []
    return children + [each for child in children for each in descendants(child)]


def profile(folder: Path, tools: str, *arguments: object) -> tuple[dict[str, int], float, float]:
    """The result, and the peak MiB of the collector and of the program with its agent."""
    command = [WARPGAUGE, "profile", "--json", "--no-record", "--target", "cpu", "-t", tools, "--buffer-size", "512"]
    with (folder / "result.json").open("w") as result:
        process = subprocess.Popen(
            [*command, "--", "./patterns", *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"WARPGAUGE_HOME": str(folder)},
            stdout=result,
        )
        collector = program = 0
        while process.poll() is None:
            collector = max(collector, peak_kib(process.pid))
            program = max([program, *map(peak_kib, descendants(process.pid)[1:2])])
            time.sleep(0.05)
    if process.returncode != 0:
        raise SystemExit(f"profile exited with {process.returncode}")
    return json.loads((folder / "result.json").read_text()), collector / 1024, program / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--launches", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nvcc = json.loads(subprocess.check_output([WARPGAUGE, "env", "--json"]))["nvcc"]["path"]
        source = ROOT / "tests/gpu/kernels/patterns.cu"
        build = [
            nvcc,
            "-cudart",
            "shared",
            "-lineinfo",
            "-arch=sm_80",
            f"-I{ROOT / 'include'}",
            source,
            "-o",
            "patterns",
        ]
        subprocess.run(build, cwd=folder, check=True)

        shipped = {
            tool: profile(folder, tool, "product", options.side)[0]["shipped_bytes"]
            for tool in ("app_analysis", "mem_trace")
        }
        print(f"Bytes shipped for an SGEMM of {options.side}: {shipped}")
        print(f"  {shipped['mem_trace'] / shipped['app_analysis']:,.0f} times fewer (target 1,000)")

        tools = "app_analysis,app_metric,code_check,hot_analysis,time_hotness,uvm_advisor,roofline,memory_waste"
        print(f"Peak memory under {tools}:")
        for launches in options.launches // 10, options.launches:
            result, collector, program = profile(folder, tools, "many", launches)
            print(f"  {result['launches']:>9,} launches: collector {collector:.1f} MiB, program {program:.1f} MiB")


if __name__ == "__main__":
    main()
