"""The step that calls a kernel once, under a profiler. Its inputs arrive by copies, which are no kernels."""

from . import loading
from .arguments import read_sets
from .device import Device
from .report import Json, Report


def run(job: Json, step: Json, device: Device, report: Report) -> None:
    subject = loading.Subject(loading.load(step["source"], device), step["source"]["name"], job["seed"], device, report)
    inputs = read_sets(report)[0]
    subject(inputs.arguments(inputs.load(device.name)), step["call"])
    device.synchronize()
