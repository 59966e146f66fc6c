import os
import re
import subprocess
import tarfile

import pytest
from engine_programs import NVCC
from profiling import PROFILED, VENDOR_LIBRARIES
from sshd import Sshd
from workbench import H100_ENVIRONMENT, ROOT

LAUNCH = 'export LD_LIBRARY_PATH=$1 LD_PRELOAD=$(echo "$LD_PRELOAD" | cut -s -d: -f2); shift; exec "$@"'


@pytest.mark.unsanitized("a sanitized bundle is past the limit of its size")
def test_the_bundles_check_passes_on_the_stand_in_and_refuses_no_gpu(bench):
    bundle = bench.folder / "bundle"
    subprocess.run([ROOT / "scripts/gpu_bundle.sh", bundle], check=True)
    assert subprocess.run([bundle / "check"], env=bench.environment, capture_output=True).returncode == 3

    bench.use_h100(programs=True, libraries=True)
    bench.environment["WARPGAUGE_NVCC"] = os.path.realpath(NVCC)  # The bundle has none.
    no_permission = {"WARPGAUGE_PROFILER": str(ROOT / "tests/standin/profilers/ncu"), "STANDIN_PROFILER": "denied"}
    # NVIDIA's static runtime cannot start on a stand-in, and the profiled program has a stand-in of its own.
    launcher = f"sh {bench.folder / bench.write('launch', LAUNCH)} {PROFILED}"
    settings = {
        "CHECK_SIDE": "20",
        "CHECK_DEADLINE_S": "3000",
        "CHECK_RUNTIME": "shared",
        "CHECK_LAUNCHER": launcher,
    } | VENDOR_LIBRARIES
    settings |= no_permission | {"CHECK_SANDBOX_PATH": str(ROOT)}
    check = subprocess.run([bundle / "check"], env=bench.environment | settings, capture_output=True, text=True)
    report = (bundle / "report/report.md").read_text()
    # The stand-in sees another process only when it is told to.
    assert (check.returncode, re.findall(r"(\S+) \| FAILED", report)) == (1, ["busy-neighbour"]), report + check.stderr
    assert sorted(os.listdir(bundle / "report")) == ["gpu-check.tar.gz", "report.md"]
    with tarfile.open(bundle / "report/gpu-check.tar.gz") as archive:
        names = " ".join(archive.getnames())
        assert b"fact attribute 16 132" in archive.extractfile("gpu-check/driver-facts.txt").read()
    assert all(
        kept in names for kept in ("ptx-tile.diff", "engine-tile.log", "add-cold.json", "profile.stderr", ".ptx")
    )
    assert report.index("| ptx-tile |") < report.index("| add-warm |")
    assert "| add-warm | ok | exit 0, median 5792 ns" in report
    assert "| counters | not run |" in report
    assert "| pytorch | not run |" in report
    assert "15 outputs compared" in report
    assert "| suite | ok | pass, 37 figures |" in report
    assert "| stream-triad | goal met | 100% of" in report
    assert report.count("| goal met |") + report.count("| goal MISSED |") == 15
    steps = "cooperative gate-same gate-slower clock-tick energy sandbox ptx-graph sanitizer-graph cupti-trace auto-ptx"
    steps += " tensor-cores tma driver-rules hopper-gemm"
    for step in f"{steps} zero-fill driver-api specific-target lazy-loading idle-neighbour".split():
        assert f"| {step} | ok |" in report

    with Sshd(bench.folder / "sshd") as sshd:
        bench.configure(sshd.target("far", env=H100_ENVIRONMENT, nvcc="none"))
        server = f"vllm -m org/model --server-program {ROOT}/tests/standin/servers/vllm"
        settings = {"CHECK_PARTS": "remote server", "CHECK_SERVER": server, "CHECK_TARGET": "far"}
        settings |= {"CHECK_CONFIG": "gpuci.yml", "STANDIN_NOTES": str(bench.folder / "notes")}
        check = subprocess.run(
            [bundle / "check"], env=bench.environment | settings, cwd=bench.folder, capture_output=True, text=True
        )
    assert check.returncode == 0 and "2 passed" in check.stdout, check.stdout + check.stderr

    bench.set_scenario(shared=[0, 1e9])
    (bundle / "parts/hangs").write_text('head -c 20M /dev/urandom >"$report/huge"; sleep 600')
    for parts, deadline_s, failures in ("neighbour", 3000, ["idle-neighbour"]), ("hangs", 15, ["hangs"]):
        settings = {"CHECK_PARTS": parts, "CHECK_DEADLINE_S": str(deadline_s), "CHECK_SIDE": "20"}
        check = subprocess.run([bundle / "check"], env=bench.environment | settings, capture_output=True, text=True)
        assert (check.returncode, re.findall(r"(\S+) \| FAILED", check.stdout)) == (1, failures), check.stdout
    assert (bundle / "report/gpu-check.tar.gz").stat().st_size < 16 << 20
    bench.assert_nothing_left()
