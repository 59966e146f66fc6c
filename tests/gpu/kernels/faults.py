"""What only a real GPU can show of PyTorch and Triton kernels."""

import torch
import triton
import triton.language as tl


def get_inputs():
    return [torch.rand(1 << 22)]


def reference(x):
    return x * 2


@triton.jit
def double(source, target, count):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(target + at, tl.load(source + at, mask=at < count) * 2, mask=at < count)


def triton_one_past(x):
    result = torch.empty_like(x)
    double[(len(x) // 1024 + 1,)](x, result, len(x) + 1)
    return result


def triton_skips_one(x):
    result = torch.empty_like(x)
    double[(len(x) // 1024,)](x, result, len(x) - 1)
    return result


def torch_side_stream(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        return x * 2
