"""Runs the steps of jobs, each in a process of its own. They are forked, so that PyTorch is imported only once."""

import contextlib
import faulthandler
import gc
import importlib
import os
import select
import shutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import problems, startup
from .report import Json, Problem, Report

STEPS_THAT_MAY_FAIL = ("calls", "sample")


class Guard:
    """What surrounds the process of one step. This one restricts nothing, and `judge` replaces it with a sandbox."""

    def __init__(self, step: Json, report: Report) -> None:
        self.report = report  # The step writes to this report.

    def enter(self) -> None:
        """Runs in the step's process, before the step."""

    def watch(self, child: int) -> None:
        """Runs often while the step does, and may kill it."""

    def finish(self) -> None:
        """Runs after the step's processes were killed."""


def perform(job: Json, step: Json, report: Report) -> NoReturn:
    status = 1
    try:
        try:
            device = importlib.import_module(".device", __package__).open_device(job, step, report)
            module = importlib.import_module("." + step["kind"], __package__)
        except (AttributeError, ImportError, OSError, RuntimeError) as error:
            raise Problem(
                "target-failed",
                f"PyTorch does not start: {error}",
                "install it anew, or choose another Python with WARPGAUGE_PYTHON",
            ) from error
        module.run(job, step, device, report)
        report.add("done")
        status = 0
    except BaseException as error:
        report.add("problem", **problems.from_exception(error, job))
    finally:
        for stream in sys.stdout, sys.stderr:
            with contextlib.suppress(Exception):
                stream.flush()
        # A profiler writes its results in the C library's exit handlers.
        (sys.exit if step["kind"] == "profile" else os._exit)(status)


def wait(child: int, lifeline: int, timeout_s: float, guard: Guard) -> int | None:
    """The child's exit code, or None if it is still running."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        guard.watch(child)
        # The pipe closes a moment before the child can be waited for, or never, if its own children hold it.
        if select.select([lifeline], [], [], 0.05)[0]:
            time.sleep(0.002)
    return None


def perform_in_child(job: Json, step: Json, report: Report, guard: Guard) -> bool:
    """Returns whether the step succeeded."""
    stack_file = report.folder / f"{report.name}-stack"
    # An earlier step ran the code under test, which could have written this one's report for it.
    (report.folder / report.name).unlink(missing_ok=True)
    lifeline, far_end = os.pipe()
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        guard.enter()
        stack = os.open(guard.report.folder / stack_file.name, os.O_WRONLY | os.O_CREAT)
        faulthandler.enable(stack)
        faulthandler.register(signal.SIGUSR1, stack, chain=True)
        perform(job | {"folder": str(guard.report.folder)}, step, guard.report)
    os.close(far_end)
    code = wait(child, lifeline, step["timeout_s"], guard)
    if code is None:
        os.kill(child, signal.SIGUSR1)
        wait(child, lifeline, 1, guard)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    os.close(lifeline)
    guard.finish()
    stack_text = stack_file.read_text(errors="replace") if stack_file.exists() else ""
    report.add("ended", code=code, timeout_s=step["timeout_s"], **problems.place_in_dump(stack_text, job["files"]))
    return b'{"tag": "done"}' in report.attachment(report.name)


def preload(jobs: list[Json]) -> None:
    """Imports the libraries before forking. If an import fails, the step that needs it reports the error."""
    # Collecting garbage is a fifth of the import's time, and would copy the pages that the children share.
    gc.disable()
    startup.install()
    with contextlib.suppress(Exception):
        importlib.import_module("torch")
        if any(b"triton" in Path(file).read_bytes() for job in jobs for file in job["files"]):
            importlib.import_module("triton")
            # This hashes Triton's library of several hundred megabytes, and remembers the result.
            importlib.import_module("triton.runtime.cache").triton_key()
    gc.freeze()
    gc.enable()


def run_steps(jobs: list[Json], make_guard: Callable[[Json, Report], Guard]) -> None:
    shutil.rmtree(Path(jobs[0]["folder"]).parent, ignore_errors=True)
    stopped = []
    # No right answer exists until every kernel's process has ended.
    for references in False, True:
        for job in jobs:
            Path(job["folder"]).mkdir(parents=True, exist_ok=True)
            for step in job["steps"]:
                if job not in stopped and step.get("is_reference", False) == references:
                    report = Report(Path(job["folder"]), step["name"])
                    if (
                        not perform_in_child(job, step, report, make_guard(step, report))
                        and step["kind"] not in STEPS_THAT_MAY_FAIL
                    ):
                        stopped.append(job)


def run(jobs: list[Json], forked: bool) -> None:
    if not forked:
        (step,) = jobs[0]["steps"]
        perform(jobs[0], step, Report(Path(jobs[0]["folder"]), step["name"]))
    preload(jobs)
    run_steps(jobs, Guard)
    os._exit(0)
