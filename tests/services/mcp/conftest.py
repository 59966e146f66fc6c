import pytest
from workbench import Workbench


@pytest.fixture
def bench(tmp_path):
    """These tests need no PyTorch."""
    return Workbench(tmp_path, tmp_path / "home")
