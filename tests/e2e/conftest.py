import pytest
from workbench import Workbench


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def bench(tmp_path, home):
    return Workbench(tmp_path, home)
