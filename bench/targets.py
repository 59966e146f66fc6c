"""How long a test with a fixed wait takes on 16 SSH targets beside one, and the round trips that a test needs.

The targets are one real sshd on loopback, so the 16 share this machine's cores with warpgauge.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests/support"))


def test(folder: Path, targets: list[dict[str, Any]], *arguments: str) -> tuple[float, Any]:
    (folder / "gpuci.yml").write_text(json.dumps({"targets": targets}))
    command = [str(ROOT / "build/bin/warpgauge"), "test", "--json", *arguments]
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=folder, env=os.environ | {"WARPGAUGE_HOME": str(folder / "home")})
    return time.perf_counter() - start, json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=int, default=5, help="seconds")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, import_module("sshd").Sshd(Path(name) / "server") as sshd:
        folder = Path(name)
        (folder / "wait.cu").write_text(f"#include <unistd.h>\nint main() {{ sleep({options.wait}); }}\n")
        targets = [sshd.target(f"t{i}", engine="cpu") for i in range(16)]
        test(folder, targets[:1], "wait.cu")
        rounds = [[test(folder, targets[:n], "wait.cu")[0] for n in (1, 16)] for _ in range(options.rounds)]
        one, all_16 = map(statistics.median, zip(*rounds, strict=True))
        ratio = statistics.median(many / single for single, many in rounds)
        print(f"a {options.wait} s wait: 1 target {one:.2f} s, 16 targets {all_16:.2f} s")
        print(f"{ratio:.2f} times one (target 1.5: {'met' if ratio <= 1.5 else 'MISSED'})")

        gpu = sshd.target("h100", env=import_module("workbench").H100_ENVIRONMENT)
        for label in "first test", "repeated test":
            answer = test(folder, [gpu], str(ROOT / "examples/vector_add.cu"), "--arg=N=1000")[1]
            trips = answer["connections"][0]["round_trips"]
            place = "on the target" if answer["results"][0]["build"]["on_target"] else "here"
            print(f"{label}, built {place}: {trips} round trips (target 4: {'met' if trips <= 4 else 'MISSED'})")


if __name__ == "__main__":
    main()
