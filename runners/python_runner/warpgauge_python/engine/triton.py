"""Runs Triton's compiled kernels on the engine."""

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from . import api


def install_cache_key(jit: Any) -> None:
    """Triton's cache ignores which file a kernel is in, so findings could name a copy of it in another file."""
    owner = next(each for each in jit.JITFunction.__mro__ if "cache_key" in vars(each))
    usual = owner.cache_key.fget

    def cache_key(function: Any) -> str:
        return hashlib.sha256(usual(function).encode() + os.fsencode(function.fn.__code__.co_filename)).hexdigest()

    owner.cache_key = property(cache_key)


def install_loader(compiler: Any) -> None:
    """Triton loads only machine code, so its PTX is added to that."""
    load = compiler.CompiledKernel._init_handles
    launch = compiler.CompiledKernel.launch_metadata

    def load_with_ptx(kernel: Any) -> None:
        if kernel.module is None and "ptx" in kernel.asm:
            kernel.kernel = api.with_ptx(kernel.asm["cubin"], kernel.asm["ptx"])
        load(kernel)

    def prepare_launch(kernel: Any, grid: Any, stream: int, *arguments: Any) -> Any:
        """Triton calls this before each launch. The launch's findings then use the kernel's names for its tensors."""
        api.library().warpgaugeBeginOperator(stream, None)
        names = getattr(getattr(kernel.src, "fn", None), "arg_names", [])
        # If a tensor is passed twice, its first name is used.
        for name, value in reversed(list(zip(names, arguments, strict=False))):
            tensor = value.base if type(value).__name__ == "TensorDescriptor" else value
            if getattr(tensor, "is_cuda", False):
                api.name_tensor(tensor, name)
        return launch(kernel, grid, stream, *arguments)

    compiler.CompiledKernel._init_handles = load_with_ptx
    compiler.CompiledKernel.launch_metadata = prepare_launch


def run_once(trial: Callable[[], object], quantiles: Sequence[float] | None = None, **_options: Any) -> Any:
    """An autotuner's trials are checked, but the engine has no clock. All take the same time, so the first wins."""
    trial()
    return [1.0] * len(quantiles) if quantiles else 1.0


def install_driver(driver: Any) -> None:
    def small_cache(_self: Any) -> Any:
        import torch

        return torch.empty(1, dtype=torch.int, device="cuda")

    os.environ["TRITON_LIBCUDA_PATH"] = api.FOLDER
    driver.CudaDriver.get_benchmarker = lambda _self: run_once
    # Benchmarks clear 256 MB before each launch, to empty a cache that the engine does not have.
    driver.CudaDriver.get_empty_cache_for_benchmark = small_cache
