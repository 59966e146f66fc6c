"""Launches that are too large to run whole."""

import os
import subprocess

import pytest
from workbench import EXAMPLES, INDEX, PROGRAM, VECTOR_ADD, finding, kinds

FIVE_BILLION = "--arg=n=5000000000"


def copy(index, guard="if (i < n)"):
    return f"""__global__ void copy(const float* in, float* out, size_t n) {{
  {index}
  {guard} out[i] = in[i];
}}
"""


WIDE_INDEX = "size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;"
COPY_REFERENCE = (
    "#include <cstddef>\nvoid reference(const float* in, float* out, size_t n) { while (n--) out[n] = in[n]; }"
)


def peak_mebibytes(bench, *flags):
    """Tests a kernel that passes. Its build must be cached, so that the compiler's memory does not count."""
    command = [PROGRAM, "test", "kernel.cu", *flags]
    process = subprocess.Popen(command, cwd=bench.folder, env=bench.environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def test_every_kernel_gets_a_sampled_launch_at_the_size_that_a_gpu_times(bench):
    result = bench.test(VECTOR_ADD).result
    assert result["sampled"]["blocks"] == (1 << 24) // 256 and 16 < result["sampled"]["blocks_run"] < 200
    assert result["estimate"]["scalars"] == {"N": 1 << 24} and result["small_estimate"]["scalars"] == {"N": 10007}
    for flag in "--arg=N=1000", "--sampling=never":
        result = bench.test(VECTOR_ADD, flag).result
        assert result["sampled"] is None and result["small_estimate"] is None and result["estimate"]


def test_an_index_that_is_too_narrow_for_the_timed_size_fails(bench):
    result = bench.test(copy("short i = blockIdx.x * blockDim.x + threadIdx.x;", "if (i < (int)n)")).result
    assert "in a sampled launch at n=16777216" in finding(result, "out-of-bounds")["message"]


def test_a_capacity_that_only_the_guessed_size_exceeds_is_a_warning(bench):
    source = f"""__global__ void scale(float* x, int n) {{
      __shared__ float factors[64];
      {INDEX}
      if (threadIdx.x == 0) factors[blockIdx.x] = 2;
      __syncthreads();
      if (i < n) x[i] *= factors[blockIdx.x];
    }}"""
    answer = bench.test(source)
    assert answer.status == 0 and "(out-of-bounds)" in finding(answer.result, "size-limit")["message"]
    assert answer.result["estimate"]["scalars"] == {"n": 10007}
    assert kinds(bench.test(source, "--assume=n <= 16384").result, "warning") == set()


def test_an_overflow_that_only_a_guessed_grid_causes_does_not_fail(bench):
    source = """__global__ void chunks(const float* in, float* out, int n) {
      const int first = blockIdx.x * blockDim.x, end = min(first + int(blockDim.x), n);
      if (threadIdx.x != 0) return;
      for (int i = first + threadIdx.x; i < end; ++i) out[i] = in[i];
    }"""
    assert bench.test(source).status == 0


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (copy(WIDE_INDEX), [FIVE_BILLION]),
        (
            copy(f"for ({WIDE_INDEX} i < n; i += (size_t)gridDim.x * blockDim.x)", ""),
            [FIVE_BILLION, "--grid=528", "--block=256"],
        ),
        ((EXAMPLES / "matmul.cu").read_text(), [f"--arg={size}=8192" for size in "MNK"]),
    ],
    ids=["copy", "grid-stride copy", "matmul"],
)
def test_production_sizes_get_a_verdict_in_little_memory(bench, source, flags):
    bench.write("matmul_ref.cu", (EXAMPLES / "matmul_ref.cu").read_text())
    assert bench.test(source, *flags).result["sampled"]["blocks_run"] > 1

    assert peak_mebibytes(bench, *flags) < 1000


def test_a_whole_launch_is_compared_in_little_more_memory_than_its_buffers(bench):
    reference = "--reference=" + bench.write("reference.cpp", COPY_REFERENCE)
    flags = reference, f"--arg=n={1 << 24}", "--checks=bounds"
    wrong = bench.test(copy(WIDE_INDEX).replace("in[i]", "in[i] + (i == 12345678)"), *flags).result
    assert "1 of 16777216 elements" in finding(wrong, "wrong-result")["message"]
    assert "out[12345678]" in finding(wrong, "wrong-result")["message"]
    bench.test(copy(WIDE_INDEX), reference, "--arg=n=1000")
    assert peak_mebibytes(bench, *flags) < 2 * 128


@pytest.mark.parametrize(
    ("index", "size"),
    [
        ("size_t i = blockIdx.x * blockDim.x + threadIdx.x;", FIVE_BILLION),
        (INDEX, FIVE_BILLION),
        (INDEX, "--arg=n=3000000000"),
    ],
    ids=["wraps within the buffer", "is signed", "only skips elements"],
)
def test_an_index_that_wraps_in_32_bits_is_found_at_its_line(bench, index, size):
    answer = bench.test(copy(index), size)
    assert (answer.status, finding(answer.result, "index-overflow")["line"]) == (1, 2)


def test_wrapping_that_is_meant_or_unused_is_no_fault(bench):
    unsigned_is_enough = copy("size_t i = blockIdx.x * blockDim.x + threadIdx.x;")
    assert bench.test(unsigned_is_enough, "--arg=n=4000000000").status == 0
    hashed = copy(WIDE_INDEX).replace("in[i]", "in[((unsigned)i * 31u + 7u) % 1000003u]")
    assert bench.test(hashed, FIVE_BILLION, "--arg=in=[n]").status == 0


def test_values_are_compared_at_a_size_with_the_same_remainders(bench):
    reference = "--reference=" + bench.write("reference.cpp", COPY_REFERENCE)
    result = bench.test(copy(WIDE_INDEX), "--arg=n=5000000003", reference).result
    small, large = (case["scalars"]["n"] for case in result["cases"])
    assert (result["verdict"], large, small % 4096) == ("pass", 5000000003, large % 4096) and small < 1 << 21
    assert [case["sampled"] for case in result["cases"]] == [False, True]
    assert any("the launch was sampled" in entry for entry in result["not_checked"])
    wrong = bench.test(copy(WIDE_INDEX).replace("in[i]", "-in[i]"), FIVE_BILLION, reference).result
    assert finding(wrong, "wrong-result")["message"].startswith("at the reduced size n=")


def test_a_fault_in_the_last_block_is_found(bench):
    result = bench.test(copy(WIDE_INDEX, "if (i <= n)"), "--arg=n=5000000003").result
    assert "element 5000000003 of" in finding(result, "out-of-bounds")["message"]


def test_a_kernel_that_needs_its_large_size_is_not_failed_at_a_reduced_one(bench):
    source = copy(WIDE_INDEX).replace("in[i]", "in[i] + in[4000000000]")
    answer = bench.test(source, FIVE_BILLION, "--arg=in=[n]")
    assert answer.status == 0 and any(entry.startswith("the reduced size") for entry in answer.result["not_checked"])


def test_index_buffers_keep_their_meaning_when_filled_in_parts(bench):
    source = """__global__ void rows(const int* order, const int* offsets, const float* values, float* sums, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= n) return;
      assert(offsets[i] <= offsets[i + 1] && (i + 1 < n || offsets[n] == 4 * n));
      float sum = 0;
      for (int j = offsets[i]; j < offsets[i + 1]; ++j) sum += values[j];
      sums[order[i]] = sum;
    }"""
    buffers = ["order=[n]:permutation", "offsets=[n+1]:ascending(0,4*n)", "values=[4*n]", "sums=[n]", "n=300000000"]
    answer = bench.test("#include <cassert>\n" + source, *(f"--arg={each}" for each in buffers))
    assert answer.status == 0 and answer.result["sampled"], answer


def test_blocks_that_wait_for_earlier_ones_are_sampled_from_the_start(bench):
    source = """__global__ void chain(volatile int* flags, int n) {
      if (threadIdx.x != 0) return;
      if (blockIdx.x != 0) while (flags[blockIdx.x - 1] == 0) {}
      flags[blockIdx.x] = 1;
    }"""
    answer = bench.test(
        source, "--arg=n=400000000", "--arg=flags=[n]:zeros", "--grid=n", "--block=32", "--checks=bounds"
    )
    assert answer.status == 0 and answer.result["sampled"]["blocks_run"] > 16, answer


def test_a_block_that_is_too_long_gives_no_verdict(bench):
    source = f"""__global__ void pairs(const float* x, float* sums, int n) {{
      {INDEX}
      float sum = 0;
      for (int j = 0; j < n && i < n; ++j) sum += x[j] * x[i];
      if (i < n) sums[i] = sum;
    }}"""
    answer = bench.test(source, "--arg=x=[n]", "--arg=sums=[n]", "--arg=n=300000000")
    assert answer.status == 3 and "cannot be sampled" in finding(answer.result, "inconclusive")["message"]


def test_sizes_beyond_the_modelled_gpu_are_refused(bench):
    assert "limit of 16 GiB" in bench.test(copy(WIDE_INDEX), FIVE_BILLION, "--gpu=t4").refusal()
    assert "limit of 4 GiB" in bench.test(copy(WIDE_INDEX), FIVE_BILLION, "--sampling=never").refusal()


def test_candidates_are_compared_at_the_size_that_was_given(bench):
    strided = copy(WIDE_INDEX + " if (i < n) i = i * 33 % n;")
    names = bench.write("strided.cu", strided), bench.write("plain.cu", copy(WIDE_INDEX))
    answer = bench.run("compare", *names, "--arg=n=4294967296", "--arg=in=[n]", "--arg=out=[n]")
    assert [each["file"] for each in answer.json["ranking"]] == ["plain.cu", "strided.cu"], answer
    assert all(result["estimate"]["scalars"] == {"n": 1 << 32} for result in answer.json["results"])
    assert answer.json["results"][1]["reference"] == "strided.cu: copy"
