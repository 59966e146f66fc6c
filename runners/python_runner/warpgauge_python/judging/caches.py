"""What answers share, and what each has to itself. Only the worker can write what is shared."""

import contextlib
import functools
import importlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..report import Json

PRIVATE_CACHES = (
    "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "XDG_CACHE_HOME",
    "CUDA_CACHE_PATH",
)
STEP_MODULES = ("..inputs", "..calls", ".shrink", ".gpu_mode", ".sol_execbench", "numpy.random")
SHARED_PARTS = ("bridge", "headers")


@functools.cache
def prepare_triton(on_gpu: bool) -> None:
    """Triton compiles two C modules for a kernel. One is always the same, so the worker loads it for all answers."""
    driver: Any = importlib.import_module("triton.backends.nvidia.driver")
    # Newer releases compile from a file, and have no second module.
    function = "compile_module_from_src" if hasattr(driver, "compile_module_from_src") else "compile_module_from_file"
    compile_module, loaded = getattr(driver, function), {}

    def compile_once(**options: Any) -> Any:
        source = options.get("src") or options["src_path"]
        if source not in loaded:
            # The other only passes a launch's arguments on, which need not be fast on the engine.
            loaded[source] = compile_module(**options | ({} if on_gpu else {"ccflags": ["-O0"]}))
        return loaded[source]

    setattr(driver, function, compile_once)
    os.environ["TRITON_CACHE_DIR"] = os.path.join(os.environ["WARPGAUGE_PYTHON_CACHE"], "worker")
    driver.CudaUtils()
    # Each of these runs ptxas to ask for its version, and remembers the answer.
    compiler = importlib.import_module("triton.backends.nvidia.compiler")
    compiler.get_ptxas(90)
    compiler.get_ptxas_version(90)
    # Triton imports this at its first launch.
    importlib.import_module("triton.experimental.gluon.nvidia.hopper")


@functools.cache
def prepare_extensions() -> None:
    """Importing cpp_extension initializes CUDA, which the worker's children could then not use. So a child does it."""
    if (child := os.fork()) == 0:
        try:
            importlib.import_module("..extensions", __package__).prepare()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    importlib.import_module("setuptools.command.build_ext")


def prepare(jobs: list[Json]) -> None:
    """Builds what these jobs and later ones can share. After a failure, each step builds what it needs by itself."""
    for name in STEP_MODULES:
        with contextlib.suppress(Exception):
            importlib.import_module(name, __package__)
    with contextlib.suppress(Exception):
        if "triton" in sys.modules:
            prepare_triton(jobs[0]["on_gpu"])
    with contextlib.suppress(Exception):
        if any(b"cpp_extension" in Path(file).read_bytes() for job in jobs for file in job["files"]):
            prepare_extensions()


def make_private(scratch: Path) -> None:
    """Points every cache at the step's own folder, from which links lead to the shared parts."""
    shared, private = Path(os.environ["WARPGAUGE_PYTHON_CACHE"]), scratch / "warpgauge"
    private.mkdir(exist_ok=True)
    for part in SHARED_PARTS:
        if (shared / part).exists() and not os.path.lexists(private / part):
            (private / part).symlink_to(shared / part)
    os.environ.update({name: str(scratch / name.lower()) for name in PRIVATE_CACHES})
    os.environ.update(HOME=str(scratch), TMPDIR=str(scratch), WARPGAUGE_PYTHON_CACHE=str(private))
    os.environ.update(TORCHINDUCTOR_COMPILE_THREADS="1", CCACHE_DISABLE="1")
    tempfile.tempdir = None
