"""Times one kernel on one runtime, checks its result, and prints the figures as JSON. run.py starts it."""

import argparse
import ctypes
import json
import os
import resource
import statistics
import time
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from workloads import WORKLOADS, Array, Problem

CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_MEM_READ_WRITE_AND_COPY = 1 | 32


def pointer(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


class Cuda:
    """The engine, through its driver library."""

    def __init__(self, library: Path, ptx: Path, kernel: str) -> None:
        self.driver = ctypes.CDLL(str(library))
        context, module, self.function = c_void_p(), c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", byref(module), ptx.read_bytes())
        self.call("cuModuleGetFunction", byref(self.function), module, kernel.encode())

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def upload(self, problem: Problem, n: int) -> None:
        self.problem = problem
        self.arguments: list[Any] = [c_uint64() for _ in problem.buffers] + [c_int(n)]
        for address, array in zip(self.arguments, problem.buffers, strict=False):
            self.call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
            self.call("cuMemcpyHtoD_v2", address, pointer(array), c_size_t(array.nbytes))
        self.parameters = (c_void_p * len(self.arguments))(*map(ctypes.addressof, self.arguments))

    def launch(self) -> None:
        grid, block = self.problem.grid, self.problem.block
        self.call("cuLaunchKernel", self.function, *grid, 1, *block, 1, 0, None, self.parameters, None)
        self.call("cuCtxSynchronize")

    def download(self, output: Array) -> None:
        self.call("cuMemcpyDtoH_v2", pointer(output), self.arguments[-2], c_size_t(output.nbytes))

    def release(self) -> None:
        for address in self.arguments[:-1]:
            self.call("cuMemFree_v2", address)


class OpenCl:
    """Oclgrind where its launcher has preloaded it, and otherwise PoCL."""

    def __init__(self, kernel: str) -> None:
        self.api = ctypes.CDLL(None if "oclgrind" in os.environ.get("LD_PRELOAD", "") else "libOpenCL.so.1")
        platform, device = c_void_p(), c_void_p()
        self.call("clGetPlatformIDs", 1, byref(platform), None)
        self.call("clGetDeviceIDs", platform, c_uint64(CL_DEVICE_TYPE_ALL), 1, byref(device), None)
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, device, c_uint64(0))
        source = c_char_p(Path(__file__).with_name("kernels.cl").read_bytes())
        program = self.create("clCreateProgramWithSource", self.context, 1, byref(source), None)
        self.call("clBuildProgram", program, 1, byref(device), b"", None, None)
        self.kernel = self.create("clCreateKernel", program, kernel.encode())

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.api, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, status = getattr(self.api, name), c_int()
        function.restype = c_void_p
        handle = c_void_p(function(*arguments, byref(status)))
        if status.value:
            raise RuntimeError(f"{name} gave {status.value}")
        return handle

    def upload(self, problem: Problem, n: int) -> None:
        flags = c_uint64(CL_MEM_READ_WRITE_AND_COPY)
        self.arguments: list[Any] = [
            self.create("clCreateBuffer", self.context, flags, c_size_t(array.nbytes), pointer(array))
            for array in problem.buffers
        ] + [c_int(n)]
        for index, argument in enumerate(self.arguments):
            self.call("clSetKernelArg", self.kernel, index, c_size_t(ctypes.sizeof(argument)), byref(argument))
        self.group = (c_size_t * 2)(*problem.block)
        self.total = (c_size_t * 2)(*(count * size for count, size in zip(problem.grid, problem.block, strict=True)))

    def launch(self) -> None:
        self.call("clEnqueueNDRangeKernel", self.queue, self.kernel, 2, None, self.total, self.group, 0, None, None)
        self.call("clFinish", self.queue)

    def download(self, output: Array) -> None:
        size = c_size_t(output.nbytes)
        self.call(
            "clEnqueueReadBuffer", self.queue, self.arguments[-2], 1, c_size_t(0), size, pointer(output), 0, None, None
        )

    def release(self) -> None:
        for buffer in self.arguments[:-1]:
            self.call("clReleaseMemObject", buffer)


def timed_launch(runtime: Cuda | OpenCl, clock: Callable[[], int]) -> int:
    start = clock()
    runtime.launch()
    return clock() - start


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=WORKLOADS)
    parser.add_argument("n", type=int)
    parser.add_argument("--repeats", type=int, default=0, help="timed launches after the first; with 0 that one counts")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, and not elapsed time")
    parser.add_argument("--engine", type=Path, nargs=2, metavar=("LIBCUDA", "PTX"), help="without it, OpenCL")
    arguments = parser.parse_args()

    problem = WORKLOADS[arguments.kernel].make(arguments.n)
    before = resident_bytes()
    runtime = (
        Cuda(arguments.engine[0], arguments.engine[1], arguments.kernel)
        if arguments.engine
        else OpenCl(arguments.kernel)
    )
    runtime.upload(problem, arguments.n)
    clock = time.process_time_ns if arguments.cpu_time else time.perf_counter_ns
    first = timed_launch(runtime, clock)
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    output = np.empty_like(problem.buffers[-1])
    runtime.download(output)
    times = [timed_launch(runtime, clock) for _ in range(arguments.repeats)] or [first]
    runtime.release()
    np.testing.assert_allclose(output, problem.expected(), rtol=1e-4 if output.dtype == np.float32 else 0)
    allocated = sum(array.nbytes for array in problem.buffers)
    print(json.dumps({"time_ns": statistics.median(times), "allocated_bytes": allocated, "peak_bytes": growth}))


if __name__ == "__main__":
    main()
