"""Calls cuBLASLt as Triton's tutorials do, after PyTorch has loaded NVIDIA's own copy of it."""

import torch
import triton
import triton.language as tl
from triton._C.libtriton import nvidia


@triton.jit
def multiply(a, b, product, N: tl.constexpr, K: tl.constexpr):
    rows = tl.arange(0, N)
    at = rows[:, None] * K + tl.arange(0, K)[None, :]
    sums = tl.dot(tl.load(a + at), tl.load(b + at).T)
    tl.store(product + rows[:, None] * N + rows[None, :], sums.to(product.dtype.element_ty))


workspace = torch.empty(1 << 20, device="cuda", dtype=torch.uint8)
cublas = nvidia.cublas.CublasLt(workspace)
torch.manual_seed(0)
for dtype in torch.float16, torch.float8_e4m3fn:
    a, b = torch.randn(2, 128, 128, device="cuda").to(dtype)
    ours, theirs = torch.empty_like(a), torch.empty_like(a)
    multiply[(1,)](a, b, ours, 128, 128)
    cublas.matmul(a, b, theirs)
    assert torch.equal(ours.float(), theirs.float()), dtype
    # A sum in full precision rounds some elements the other way.
    assert not torch.equal(theirs.float(), (a.double() @ b.double().T).to(dtype).float()), dtype
