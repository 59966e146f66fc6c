import pytest
from workbench import ROOT, Workbench

PYTHON = ROOT / ".deps/pytorch/bin/python"


@pytest.fixture
def bench(tmp_path):
    assert PYTHON.exists(), "run scripts/setup.sh services"
    bench = Workbench(tmp_path, tmp_path / "home")
    bench.environment |= {"WARPGAUGE_PYTHON": str(PYTHON), "OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    return bench
