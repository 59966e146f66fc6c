"""The comment on a function's line is the finding that it must get, if any."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

DEVICE = triton.runtime.driver.active.get_active_torch_device()


def reference(x):
    return x * 2


@triton.jit
def double(source, target, loads, stores, BLOCK: tl.constexpr, FACTOR: tl.constexpr = 2):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at, mask=at < loads)
    tl.store(target + at, values * FACTOR, mask=at < stores)


def _launch(x, loads, stores, programs=None):
    result = torch.empty_like(x, device=DEVICE)
    double[(programs or triton.cdiv(len(x), 1024),)](x, result, loads, stores, BLOCK=1024)
    return result


def reads_past(x):  # out-of-bounds
    return _launch(x, len(x) + 1, len(x))


def writes_past(x):  # out-of-bounds
    return _launch(x, len(x), 2**30)


def handles_whole_blocks(x):  # unwritten-output
    return _launch(x, len(x), len(x), len(x) // 1024)


def falls_back(x):  # no-kernel
    return _launch(x, len(x), len(x)) if x.device.type == "cuda" else x + x


tuned = triton.autotune([triton.Config({"BLOCK": block}) for block in (2048, 4096, 1024)], key=[])(double)


def has_one_wrong_config(x):  # unwritten-output
    result = torch.empty_like(x)
    tuned[(triton.cdiv(len(x), 2048),)](x, result, len(x), len(x))
    return result


def is_tuned(x):
    result = torch.empty_like(x)
    tuned[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, result, len(x), len(x))
    return result


@triton.jit
def add_up(source, total, count, BLOCK: tl.constexpr):
    for start in range(0, count, BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.atomic_add(total, tl.sum(tl.load(source + at, mask=at < count, other=0)))


def sums(x):
    total = torch.zeros(())
    add_up[(1,)](x, total, len(x), BLOCK=256)
    return total


def sums_reference(x):
    return x.sum()


def adds_to_garbage(x):  # unwritten-output
    total = torch.empty(())
    add_up[(1,)](x, total, len(x), BLOCK=256)
    return total


def adds_to_garbage_reference(x):
    return x.sum()


# warpgauge: --arg 'x=[100]:bfloat16'
def computes_in_bfloat16(x):  # unsupported
    result = torch.empty_like(x)
    square[(1,)](x, result, 100)
    return result


def computes_in_bfloat16_reference(x):
    return x * x


@triton.jit
def square(source, target, count, FAST: tl.constexpr = False):
    at = tl.arange(0, 128)
    values = tl.load(source + at, mask=at < count)
    tl.store(target + at, libdevice.pow(values, 2.0) if FAST else values * values, mask=at < count)


def calls_libdevice(x):  # unsupported
    square[(1,)](x, torch.empty_like(x), 1, True)


def has_an_odd_block(x):  # program-failed
    double[(1,)](x, torch.empty_like(x), 1, 1, BLOCK=100)
