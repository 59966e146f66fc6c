"""Multiplies matrices through Triton's tensor descriptors. Its argument is the tensor-core instruction to expect."""

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

# No size is a multiple of its tile, so every edge is filled or clipped by TMA.
M, N, K = 136, 72, 200


@triton.jit
def multiply(a, b, c, k, specializes: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    sums = tl.zeros((128, 128), tl.float32)
    for step in tl.range(0, k, 64, warp_specialize=specializes):
        sums = tl.dot(a.load([row, step]), b.load([column, step]).T, sums)
    c.store([row, column], sums.to(tl.float16))


@triton.jit
def describe_and_multiply(a, b, c, m, n, k, specializes: tl.constexpr):
    multiply(
        tl.make_tensor_descriptor(a, [m, k], [k, 1], [128, 64]),
        tl.make_tensor_descriptor(b, [n, k], [k, 1], [128, 64]),
        tl.make_tensor_descriptor(c, [m, n], [n, 1], [128, 128]),
        k,
        specializes,
    )


def with_host_descriptors(a, b, c, **options):
    inputs = [TensorDescriptor.from_tensor(each, [128, 64]) for each in (a, b)]
    return multiply[2, 1](*inputs, TensorDescriptor.from_tensor(c, [128, 128]), K, False, **options)


def check(launch, *instructions):
    a, b = (torch.randint(-3, 4, (rows, K), device="cuda").half() for rows in (M, N))
    c = torch.empty(M, N, device="cuda", dtype=torch.half)
    ptx = launch(a, b, c).asm["ptx"]
    assert all(each in ptx for each in (sys.argv[1], "cp.async.bulk.tensor", *instructions))
    assert torch.equal(c, a @ b.T)


triton.set_allocator(lambda size, _alignment, _stream: torch.empty(size, device="cuda", dtype=torch.int8))
check(with_host_descriptors)
check(lambda a, b, c: describe_and_multiply[2, 1](a, b, c, M, N, K, False), "tensormap.replace")
check(lambda *matrices: with_host_descriptors(*matrices, num_ctas=2), "cluster")
check(lambda a, b, c: describe_and_multiply[2, 1](a, b, c, M, N, K, True), "setmaxnreg")
