"""Sampled calls and estimates of Triton kernels."""

from workbench import EXAMPLES, finding

COPY = """import torch, triton, triton.language as tl

@triton.jit
def _copy(source, target, count):
    at = tl.program_id(0).to(tl.int64) * 1024 + tl.arange(0, 1024)
    tl.store(target + at, tl.load(source + at, mask=at < count), mask=at < count)

# warpgauge: --arg 'x=[N]'
def copy(x):
    result = torch.empty_like(x)
    _copy[(triton.cdiv(len(x), 1024),)](x, result, len(x))
    return result

def reference(x):
    return x.clone()
"""

MATMUL = """import torch, triton, triton.language as tl

@triton.jit
def _matmul(a, b, c, M, N, K, TILE: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, K, 64):
        k = first + tl.arange(0, 64)
        left = tl.load(a + rows[:, None] * K + k, mask=(rows[:, None] < M) & (k < K), other=0)
        right = tl.load(b + k[:, None] * N + columns, mask=(k[:, None] < K) & (columns < N), other=0)
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * N + columns, total, mask=(rows[:, None] < M) & (columns < N))

# warpgauge: --arg 'a=[M,K]:float16' --arg 'b=[K,N]:float16'
def matmul(a, b):
    (M, K), N = a.shape, b.shape[1]
    c = torch.empty(M, N, device=a.device, dtype=a.dtype)
    _matmul[(triton.cdiv(M, 128), triton.cdiv(N, 128))](a, b, c, M, N, K, 128, num_warps=8)
    return c

def reference(a, b):
    return a @ b
"""


def test_a_triton_kernel_is_sampled_and_estimated_at_the_size_that_a_gpu_times(bench):
    result = bench.run("test", EXAMPLES / "softmax_triton.py").result
    assert result["sampled"]["blocks_run"] < result["sampled"]["blocks"] == 4096
    estimate = result["estimate"]
    assert (estimate["scalars"], estimate["bound_by"]) == ({"M": 4096, "N": 4096}, "dram")
    assert 1 < estimate["time_ns"] / (2 * 4 * 4096**2 / 3350) < 1.4


def test_five_billion_elements_pass_only_with_64_bit_offsets(bench):
    wide, narrow = bench.write("wide.py", COPY), bench.write("narrow.py", COPY.replace(".to(tl.int64)", ""))
    result = bench.run("test", wide, "--arg=N=5000000000").result
    assert result["verdict"] == "pass" and [case["sampled"] for case in result["cases"]][-1], result
    answer = bench.run("test", narrow, "--arg=N=5000000000")
    assert (answer.status, finding(answer.result, "index-overflow")["line"]) == (1, 5)


def test_a_large_triton_matmul_is_limited_by_its_tensor_cores(bench):
    result = bench.run("test", bench.write("matmul.py", MATMUL), *(f"--arg={size}=8192" for size in "MNK")).result
    assert result["verdict"] == "pass", result
    at_peak_ns = 2 * 8192**3 / 989e3
    assert 0.9 < result["estimate"]["resources_ns"]["tensor-core"] / at_peak_ns < 1.15
    assert result["estimate"]["time_ns"] < 3 * at_peak_ns
