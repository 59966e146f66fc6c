"""Where the user's code runs: on a GPU, on the CPU engine or, if this PyTorch cannot use the engine, on the CPU."""

import contextlib
import copy
import os
from collections.abc import Iterator

import torch

from . import startup
from .engine import api, pytorch
from .report import Json, Problem, Report


class Device:
    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.on_engine = not on_gpu and pytorch.problem is None
        # PyTorch calls AMD's GPUs "cuda" too.
        self.name = "cuda" if on_gpu or self.on_engine else "cpu"
        # Taken before the user's code can replace it.
        self.synchronize = torch.cuda.synchronize if self.name == "cuda" else lambda: None

    def host(self) -> "Device":
        host = copy.copy(self)
        host.name, host.on_engine = "cpu", False
        return host

    def choose_reports(self, launches: bool, findings: bool) -> None:
        if self.on_engine:
            api.library().warpgaugeChooseReports(launches, findings)

    @contextlib.contextmanager
    def checking(self, counts_launches: bool, reports: bool = True) -> Iterator[None]:
        """Only the user's code is checked, and not what the runner does with its inputs and outputs."""
        self.choose_reports(counts_launches, findings=reports)
        try:
            yield
        finally:
            self.choose_reports(launches=False, findings=False)


def open_device(job: Json, step: Json, report: Report) -> Device:
    startup.install()
    torch.set_grad_enabled(False)
    # cuDNN would round float32 to 10 bits, in the reference too.
    torch.backends.cudnn.allow_tf32 = False
    device = Device(job["on_gpu"])
    if device.on_gpu and not torch.cuda.is_available():
        raise Problem(
            "target-failed",
            f"PyTorch {torch.__version__} cannot use this GPU",
            "install a build of PyTorch for it and its driver, or check the values with --target cpu",
        )
    if not device.on_gpu:
        os.environ["WARPGAUGE_ENGINE_REPORT"] = str(report.folder / f"{report.name}-engine")
        # The engine stops a little early, so that it can still say at which line the kernel was.
        os.environ["WARPGAUGE_ENGINE_TIMEOUT"] = str(step["timeout_s"] - min(step["timeout_s"] / 5, 1))
    if "budget" in step:
        os.environ["WARPGAUGE_ENGINE_SAMPLE"] = str(step["budget"])
        # Its tensors take address space, but little memory.
        os.environ["WARPGAUGE_ENGINE_MEMORY"] = str(1 << 44)
    if device.on_engine:
        torch.cuda.init()
        device.choose_reports(launches=False, findings=True)
    return device
