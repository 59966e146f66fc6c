"""The step that calls a kernel once at a size that is too large for the CPU engine to run whole.

The engine runs a sample of each launch's blocks, and fills the parts of the inputs that they access.
"""

from pathlib import Path
from typing import Any

import torch

from . import loading
from .device import Device
from .engine import api
from .report import Json, Report


def argument_for(given: Json) -> Any:
    if "file" not in given:
        return loading.value_of(given)
    tensor = torch.empty(given["shape"], dtype=getattr(torch, given["type"]), device="cuda")
    pattern = Path(given["file"]).read_bytes()
    api.name_tensor(tensor, given["name"])
    api.library().warpgaugeRepeatOnAccess(tensor.data_ptr(), pattern, len(pattern))
    return tensor


def run(job: Json, step: Json, device: Device, report: Report) -> None:
    # Code that launched no kernel would only run PyTorch's operators on the CPU, for a long time.
    earlier_report = report.folder / "kernel-engine"
    if not device.on_engine or not earlier_report.exists() or b'{"launch":' not in earlier_report.read_bytes():
        return
    with device.checking(counts_launches=False):
        subject = loading.Subject(loading.load(step["source"]), step["source"]["name"], job["seed"], device, report)
    arguments = [argument_for(given) for given in step["given"]]
    with device.checking(counts_launches=True):
        subject(arguments, step["call"])
        device.synchronize()
