"""The cost model, and the rankings, gates and advice that rest on it."""

import json
import statistics

import pytest
from workbench import EXAMPLES, INDEX, ROOT, VECTOR_ADD, finding, kinds, paced_add

PAIRS = ROOT / "tests/data/kernels/gate_pairs.cu"
TILED = (EXAMPLES / "transpose_tiled.cu").read_text()
# The two kernels of tests/data/h100/timing-modes.tsv.
RECORDED_ADD = VECTOR_ADD
RECORDED_PRODUCT = """// warpgauge: --block 16,16 --grid 64,64 --arg 'a=[n*n]' --arg 'b=[n*n]' --arg 'c=[n*n]'
__global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[y][x] = a[row * n + base + x], right[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
"""


def recorded_ns(kernel, mode):
    rows = (line.split("\t") for line in (ROOT / "tests/data/h100/timing-modes.tsv").read_text().splitlines())
    return next(statistics.median(map(int, row[3].split())) for row in rows if row[:2] == [kernel, mode])


def program(launches, size="1 << 18", copies=""):
    return f"""__global__ void add(float* x, int n, int stride) {{
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    x[size_t(i) * stride % n] += 1;
}}
int main() {{
  const int n = {size};
  float *x, *host = new float[n]();
  cudaMalloc(&x, 4 * n);
  cudaMemcpy(x, host, 4 * n, cudaMemcpyHostToDevice);
  {launches}
  {copies}
  cudaFree(x);
}}"""


@pytest.mark.parametrize(
    ("kernel", "source", "size", "limit"),
    [
        ("add-1048576", RECORDED_ADD, "N=1048576", None),
        ("add-33554432", RECORDED_ADD, "N=33554432", "dram"),
        ("sgemm-1024", RECORDED_PRODUCT, "n=1024", "shared-memory"),
    ],
    ids=["small add", "large add", "product"],
)
@pytest.mark.parametrize(("mode", "recorded_mode"), [("cold", "cold-read"), ("warm", "warm"), ("graph", "graph")])
def test_estimates_are_near_the_times_of_an_h100(bench, kernel, source, size, limit, mode, recorded_mode):
    result = bench.test(source, "--arg", size, "--mode", mode, "--sampling=always").result
    estimate = result["estimate"]
    assert (estimate["gpu"], result["timing"]) == ("h100", None) and limit in (None, estimate["bound_by"])
    assert estimate["time_ns"] == pytest.approx(recorded_ns(kernel, recorded_mode), rel=0.3)


def test_slowdowns_fail_the_gate_and_their_fixes_and_refactorings_pass(bench):
    def gate(*flags):
        answer = bench.run("test", PAIRS, *flags)
        assert all(kinds(result) <= {"regression"} for result in answer.json["results"]), answer
        return answer, {name for name, result in answer.by_kernel.items() if kinds(result)}

    before, _ = gate()
    slower = {name for name in before.by_kernel if name.startswith("slower_")}
    assert (len(slower), len(before.by_kernel) - len(slower)) == (8, 20)
    after, failed = gate("--nvcc-flag=-DCHANGED", "--against", f"run:{before.json['run_id']}")
    assert failed == slower
    assert gate("--against", f"run:{after.json['run_id']}")[1] == set()
    limits = {"doubles": "fp64", "contention": "atomics", "bank_conflicts": "shared-memory"}
    for cause, resource in limits.items():
        result = after.by_kernel[f"slower_by_{cause}"]
        assert result["estimate"]["bound_by"] == resource and resource in finding(result, "regression")["message"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "add<<<1, 1>>>(x, 1, 1); add<<<n / 256, 256>>>(x, n, 1);",
            "add<<<1, 1>>>(x, 1, 1); add<<<n / 256, 256>>>(x, n, 33);",
        ),
        ("add<<<n / 256, 256>>>(x, n, 1);", "add<<<1, 32>>>(x, n, 1);"),
        (
            "add<<<n / 256, 256>>>(x, n, 1);",
            "for (int i = 0; i < 64; ++i) add<<<n / 256 / 64, 256>>>(x + i * n / 64, n / 64, 1);",
        ),
        (
            "add<<<n / 256, 256>>>(x, n, 1);",
            "add<<<n / 256, 256>>>(x, n, 1); cudaMemcpy(host, x, 4 * n, cudaMemcpyDeviceToHost);",
        ),
    ],
    ids=["after a warm-up", "one warp", "many launches", "another copy"],
)
def test_a_program_is_gated_on_every_launch_and_copy(bench, before, after):
    fast = bench.test(program(before)).json["run_id"]
    slow = bench.test(program(after), "--against", f"run:{fast}")
    assert kinds(slow.result) == {"regression"}
    assert bench.test(program(before), "--against", f"run:{bench.test(program(after)).json['run_id']}").status == 0


def test_a_programs_estimate_is_the_sum_of_its_parts(bench):
    one = bench.test(program("add<<<4, 256>>>(x, n, 1);", "1024")).result["estimate"]
    many = bench.test(program("for (int i = 0; i < 300; ++i) add<<<4, 256>>>(x, n, 1);", "1024")).result["estimate"]
    assert (many["kernels"][0]["calls"], many["copies"], many["bound_by"]) == (300, one["copies"], "launch")
    assert many["time_ns"] == pytest.approx(300 * one["kernels"][0]["time_ns"] + one["copies"]["time_ns"])


def test_a_baseline_without_an_estimate_passes_only_code_that_does_no_more(bench):
    stored = bench.test(TILED).json
    stored["results"][0] |= {"estimate": None, "small_estimate": None}
    baseline = "--against=" + bench.write("old.json", json.dumps(stored))
    assert bench.test(TILED, baseline).status == 0
    assert kinds(bench.test(TILED.replace("PAD 1", "PAD 0"), baseline).result) == {"not-comparable"}


def test_each_lines_share_of_each_resource_is_shown(bench):
    (kernel,) = bench.test(RECORDED_PRODUCT, "--arg=n=1024", "--sampling=always").result["estimate"]["kernels"]
    shares = {line["line"]: line["resources_ns"] for line in kernel["lines"]}
    assert shares[9]["shared-memory"] > 0.8 * kernel["resources_ns"]["shared-memory"]
    assert shares[7]["l2"] > 0.9 * kernel["resources_ns"]["l2"]
    text = bench.plain("test", "kernel.cu", "--arg=n=1024", "--sampling=always", "--verbose").stdout
    assert "limited by shared-memory" in text and "Time alone" in text and "kernel.cu:9" in text


def test_tensor_cores_are_estimated_near_their_peak(bench):
    source = """#include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void products(const half* a, float* c) {
      fragment<matrix_a, 16, 16, 16, half, row_major> left;
      fragment<matrix_b, 16, 16, 16, half, row_major> right;
      fragment<accumulator, 16, 16, 16, float> sums[4];
      load_matrix_sync(left, a, 16), load_matrix_sync(right, a, 16);
      for (int i = 0; i < 4; ++i) fill_fragment(sums[i], i);
      for (int k = 0; k < 256; ++k)
        for (auto& sum : sums) mma_sync(sum, left, right, sum);
      for (int i = 0; i < 4; ++i)
    store_matrix_sync(c + ((blockIdx.x * 8 + threadIdx.x / 32) * 4 + i) * 256,
        sums[i], 16, mem_row_major);
    }"""
    flags = "--grid=864", "--block=256", "--arg=a=[256]", "--arg=c=[864*8192]", "--gpu=a100", "--sampling=always"
    estimate = bench.test(source, *flags).result["estimate"]
    teraflops = 864 * 8 * 1024 * 2 * 16**3 / estimate["time_ns"] / 1000
    assert estimate["bound_by"] == "tensor-core" and 250 < teraflops < 312


def test_several_gpus_are_shown_side_by_side(bench):
    files = EXAMPLES / "transpose_naive.cu", EXAMPLES / "transpose_tiled.cu"
    answer = bench.run("compare", *files, "--gpu=t4,A100,h100")
    assert [each["gpu"] for each in answer.json["winners"]] == ["t4", "a100", "h100"]
    best = [each for each in answer.json["ranking"] if each["rank"] == 1]
    assert all("tiled" in each["file"] and each["estimated_speedup"] > 1.3 and not each["speedup"] for each in best)
    assert best[0]["estimated_ns"] > best[1]["estimated_ns"] > best[2]["estimated_ns"]
    heading = bench.plain("compare", *files, "--gpu=t4,a100,h100").stdout.split("their limits")[1].splitlines()[1]
    assert heading.split() == ["Candidate", "t4", "a100", "h100"]
    assert "h100" in bench.run("compare", *files, "--gpu=t4,h1000").refusal()
    assert "name one GPU" in bench.test("// warpgauge: --gpu t4,a100\n" + VECTOR_ADD).refusal()


def test_a_large_sweep_on_a_gpu_times_only_the_promising_variants(bench):
    bench.use_h100()
    sweep = "--blocks=" + ",".join(str(size) for size in [*range(1, 13), *range(64, 1025, 64)])
    flags = bench.write("add.cu", paced_add(1)), sweep, "--arg=n=40000", "--runs=5", "--no-perf"
    answer = bench.run("compare", *flags)
    timed = {int(each["variant"].split("=")[1]) for each in answer.json["ranking"] if each["median_ns"]}
    assert timed == {1, *range(64, 1025, 64)} and len(answer.json["winners"][0]["left_out"]) == 11
    assert "--time-all" in answer.json["ranking"][-1]["no_speedup_reason"]
    assert bench.run("compare", *flags, "--time-all").json["winners"][0]["left_out"] == []


def test_a_gpu_shows_the_estimate_beside_its_time_on_request(bench):
    bench.use_h100()
    assert bench.test(VECTOR_ADD, "--arg=N=1048576").result["estimate"] is None
    result = bench.test(VECTOR_ADD, "--arg=N=1048576", "--estimate").result
    assert result["estimate"]["time_ns"] == pytest.approx(result["timing"]["median_ns"], rel=0.3)


def shared_reader(declaration, read):
    return f"""// warpgauge: --grid 2 --block 32 --arg 'out=[64]'
__global__ void reader(float* out) {{
  __shared__ {declaration};
  for (int k = threadIdx.x; k < sizeof tile / 4; k += 32) reinterpret_cast<float*>(tile)[k] = k;
  __syncthreads();
  {INDEX}
  const int t = threadIdx.x;
  out[i] = {read};
}}"""


@pytest.mark.parametrize(
    ("read", "requests", "conflicts"),
    [
        ("tile[4 * t] + tile[4 * t + 1] + tile[4 * t + 2] + tile[4 * t + 3]", 1, 0),
        ("tile[4 * t + 3] + tile[4 * t + 1] + tile[4 * t + 2]", 1, 0),
        ("tile[2 * t] + tile[2 * t + 1] + tile[2 * t + 2] + tile[2 * t + 3]", 2, 0),
        ("tile[4 * t] + tile[4 * t + 2]", 2, 6),
        ("tile[4 * t + 1] + tile[4 * t + 2]", 2, 6),
        ("tile[3 * t] + tile[3 * t + 1] + tile[3 * t + 2]", 3, 0),
    ],
)
def test_shared_loads_are_counted_as_ptxas_merges_them(bench, read, requests, conflicts):
    counters = bench.test(shared_reader("float tile[128]", read)).result["counters"]
    assert (counters["shared_load_requests"], counters["shared_load_conflicts"]) == (2 * requests, 2 * conflicts)


@pytest.mark.parametrize(("pragma", "requests"), [("", 8 + 16), ("#pragma unroll 1", 8 + 64)])
def test_shared_loads_merge_across_the_iterations_that_ptxas_unrolls(bench, pragma, requests):
    source = f"""// warpgauge: --grid 1 --block 64 --arg 'out=[512]' --arg rounds=1
__global__ void products(float* out, int rounds) {{
  __shared__ float left[128], right[512];
  const unsigned t = threadIdx.x;
  float sums[8] = {{}};
  for (unsigned round = 0; round < rounds; ++round) {{
    left[t] = left[t + 64] = t + round;
    for (int k = 0; k < 8; ++k) right[k * 64 + t] = k + round;
    __syncthreads();
    {pragma}
    for (unsigned k = 0; k < 8; ++k) {{
      const float factor = right[k * 64 + t];
      for (unsigned row = 0; row < 8; ++row) sums[row] += left[(t / 32 * 8 + row) * 8 + k] * factor;
    }}
    __syncthreads();
  }}
  for (int row = 0; row < 8; ++row) out[row * 64 + t] = sums[row];
}}"""
    assert bench.test(source).result["counters"]["shared_load_requests"] == 2 * requests


def test_a_padding_is_suggested_only_if_it_removes_the_recorded_conflicts(bench):
    hint = finding(bench.test(shared_reader("float tile[32][32]", "tile[t][0]")).result, "bank-conflict")["hint"]
    assert "pad tile with 4 bytes after every 128 bytes" in hint and "removed all" in hint
    assert "bank-conflict" not in kinds(bench.test(shared_reader("float tile[32][33]", "tile[t][0]")).result, "advice")
    scattered = shared_reader("float tile[1024]", "tile[(t * t * t * 2654435761u >> 11) % 1024]")
    assert "change which thread" in finding(bench.test(scattered).result, "bank-conflict")["hint"]


def test_a_swizzle_is_suggested_where_padding_does_not_fit(bench):
    hint = finding(bench.test(shared_reader("float tile[384][32]", "tile[t][0]")).result, "bank-conflict")["hint"]
    assert "swizzle tile" in hint and "column ^ (row % 32)" in hint
