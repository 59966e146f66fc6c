from sshd import Sshd
from workbench import finding


def test_a_python_kernel_runs_on_the_targets_pytorch(bench):
    bench.write("factor.py", "FACTOR = 2\n")
    bench.write(
        "double.py",
        """import torch
from factor import FACTOR
def get_inputs(): return [torch.randn(100)]
def reference(x): return x + x
def right(x): return x * FACTOR
def raises(x): return x.nothing()
""",
    )
    python = {"WARPGAUGE_PYTHON": bench.environment.pop("WARPGAUGE_PYTHON")}
    with Sshd(bench.folder / "server") as sshd:
        bench.configure(sshd.target("lab", engine="cpu", env=python))
        results = bench.run("test", "double.py", "--kernel=right", "--kernel=raises").by_kernel
    assert results["right"]["verdict"] == "pass", results["right"]["findings"]
    failure = finding(results["raises"], "program-failed")
    assert (failure["file"], failure["line"]) == ("double.py", 6)
