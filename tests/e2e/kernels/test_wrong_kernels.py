"""The ways in which a wrong kernel could pass, and a right one fail."""

import pytest
from workbench import INDEX, VECTOR_ADD, Workbench, finding, kinds

PARAMETERS = "(const float* in, float* out, int n)"


def kernel(name, statement, reference, parameters=PARAMETERS):
    body = f"{{ {INDEX} if (i < n) {{ {statement}; }} }}"
    return f"// warpgauge: --reference {reference}\n__global__ void {name}{parameters} {body}\n"


def cpp(statement, parameters=PARAMETERS):
    return f"void reference{parameters} {{ for (int i = 0; i < n; ++i) {{ {statement}; }} }}\n"


REFERENCES = {
    "tiny.cpp": cpp("out[i] = in[i] * 1e-9f"),
    "copy.cpp": cpp("out[i] = in[i]"),
    "root.cpp": cpp("out[i] = sqrtf(in[i])"),
    "clamp.cpp": cpp("out[i] = fminf(fmaxf(in[i], 0), 6)"),
    "bytes.cpp": cpp("out[i] = in[i]", "(const unsigned char* in, unsigned char* out, int n)"),
    "wide.cpp": cpp("out[i] = (1LL << 60) + in[i]", "(const int* in, long long* out, int n)"),
    "inner.cpp": cpp("if (i > 0) out[i] = in[i]"),
}
BYTES = "(const unsigned char* in, unsigned char* out, int n)"
CASES = {
    "tiny_right": ("out[i] = in[i] * 1e-9f", "tiny.cpp", set()),
    "tiny_zeros": ("out[i] = 0", "tiny.cpp", {"wrong-result"}),
    "skips_one": ("if (i != 17) out[i] = in[i]", "copy.cpp", {"unwritten-output"}),
    "skips_negatives": ("if (in[i] > 0) out[i] = fminf(in[i], 6)", "clamp.cpp", {"unwritten-output"}),
    "writes_nothing": ("", "copy.cpp", {"unwritten-output"}),
    "nan_for_number": ("out[i] = i == 5 ? NAN : in[i]", "copy.cpp", {"wrong-result"}),
    "infinity_for_number": ("out[i] = i == 5 ? INFINITY : in[i]", "copy.cpp", {"wrong-result"}),
    "nans_in_place": ("out[i] = sqrtf(in[i])", "root.cpp", set()),
    "number_for_nan": ("out[i] = sqrtf(fabsf(in[i]))", "root.cpp", {"wrong-result"}),
    "no_lower_clamp": ("out[i] = fminf(in[i], 6)", "clamp.cpp", {"wrong-result"}),
    "no_upper_clamp": ("out[i] = fmaxf(in[i], 0)", "clamp.cpp", {"wrong-result"}),
    "mirrored": ("out[i] = in[n - 1 - i]", "copy.cpp", {"wrong-result"}),
    "whole_blocks_only": ("if (i < n / 256 * 256) out[i] = in[i]", "copy.cpp", {"unwritten-output"}),
    "spoils_const_input": ("out[i] = in[i]; const_cast<float*>(in)[i] = 0", "copy.cpp", {"input-modified"}),
    "caches": ("if (!known[i]) cache[i] = in[i]; known[i] = true; out[i] = cache[i]", "copy.cpp", {"wrong-result"}),
    "half_precision": ("out[i] = __uint_as_float(__float_as_uint(in[i]) & ~0x1fff)", "copy.cpp", {"wrong-result"}),
    "leaves_border": ("if (i > 0) out[i] = in[i]", "inner.cpp", set()),
    "writes_border": ("out[i] = i > 0 ? in[i] : NAN", "inner.cpp", {"wrong-result"}),
    "every_byte_value": ("out[i] = in[i]", "bytes.cpp", set(), BYTES),
    "skips_a_byte": ("if (i != 17) out[i] = in[i]", "bytes.cpp", {"unwritten-output"}, BYTES),
    "low_bit": (
        "out[i] = (1LL << 60) + in[i] + 1",
        "wide.cpp",
        {"wrong-result"},
        "(const int* in, long long* out, int n)",
    ),
    "spoils_plain_input": (
        "out[i] = in[i]; in[i] = 0",
        "copy.cpp",
        {"input-modified"},
        "(float* in, float* out, int n)",
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, home):
    bench = Workbench(tmp_path_factory.mktemp("wrong"), home)
    for name, text in REFERENCES.items():
        bench.write(name, text)
    kernels = [kernel(name, statement, reference, *rest) for name, (statement, reference, _, *rest) in CASES.items()]
    return bench.test("__device__ float cache[10007];\n__device__ bool known[10007];\n" + "".join(kernels)).by_kernel


@pytest.mark.parametrize("name", CASES)
def test_verdict(results, name):
    assert kinds(results[name]) == CASES[name][2], results[name]["findings"]


def test_mismatch_shows_count_index_and_both_values(bench):
    bench.write("ref.py", "def reference(source, out, n):\n    out[:] = source\n")
    answer = bench.test(
        kernel("k", "out[i] = in[i] + (i == 7 ? 0.5f : i % 100 == 1 ? 0.25f : 0)", "ref.py"),
        "--arg=n=1000",
        "--arg=in=[n]:iota",
    )
    wrong = finding(answer.result, "wrong-result")
    assert {key: wrong["mismatch"][key] for key in ("elements", "of", "worst_index", "actual", "expected")} == {
        "elements": 11,
        "of": 1000,
        "worst_index": 7,
        "actual": 7.5,
        "expected": 7,
    }
    assert "11 of 1000 elements" in wrong["message"] and "out[7] = 7.5" in wrong["message"]
    loose = bench.run("test", "kernel.cu", "--arg=n=1000", "--atol", "1e3")
    assert (loose.status, finding(loose.result, "weak-check")["message"]) == (0, "all zeros would pass as out too")
    assert (
        "the input in"
        in finding(bench.run("test", "kernel.cu", "--arg=n=1000", "--atol", "0.6").result, "weak-check")["message"]
    )


def test_long_sums_may_round_but_not_lose_a_block(bench):
    def block_sum(name, term, limit):
        return f"""__global__ void {name}{PARAMETERS} {{
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < {limit}; i += gridDim.x * blockDim.x) sum += {term};
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}}\n"""

    source = block_sum("right", "in[i] * in[i]", "n") + block_sum("short_of_a_block", "in[i] * in[i]", "n - 256")
    bench.write("exact.py", "def reference(x, out, n):\n    out[0] = (x.astype(float) ** 2).sum()\n")
    answer = bench.test(source, "--arg=n=1000000", "--reference=exact.py", "--checks=bounds")
    assert [result["verdict"] for result in answer.json["results"]] == ["pass", "fail"], answer

    # Here it is the reference that is off, by about one part in a thousand.
    bench.write("naive.cpp", cpp("out[0] += in[i] * in[i]"))
    answer = bench.run(
        "test", "kernel.cu", "--kernel=right", "--arg=n=1000000", "--reference=naive.cpp", "--checks=bounds"
    )
    assert (answer.status, kinds(answer.result, "warning")) == (0, {"weak-check"}), answer


def test_unwritten_output_is_a_warning_without_a_reference(bench):
    answer = bench.test(VECTOR_ADD.replace("i < N", "i < N && i != 40"), "--arg=N=100")
    assert (
        "1 of 100 elements of C is never written; the first is C[40]"
        in finding(answer.result, "unwritten-output")["message"]
    )
    assert (answer.status, kinds(answer.result, "warning")) == (0, {"unwritten-output"})
    assert bench.run("test", "kernel.cu", "--arg=N=100", "--arg=C=[N]:zeros").result["findings"] == []


def test_an_output_that_only_some_inputs_leave_unwritten_is_found(bench):
    answer = bench.test(VECTOR_ADD.replace("i < N", "i < N && A[i] < 9"), "--arg=N=1000", "--arg=A=[N]:random(0,9.1)")
    assert "of C are not written with seed 0" in finding(answer.result, "unwritten-output")["message"]


def test_faults_name_the_users_line(bench):
    answer = bench.test(
        f"""#include <cassert>
__device__ void count(int* bins, int i) {{
  atomicAdd(&bins[i + 1], 1);
}}
__global__ void inlined(int* bins, int n) {{ {INDEX} if (i < n) count(bins, i); }}
__global__ void misaligned(float* x, int n) {{ *(float2*)(x + 1) = {{1, 2}}; }}
__global__ void asserts(float* x, int n) {{ x[0] += 1; assert(n < 0); }}
__global__ void unknown(float* x, int n) {{ x[0] = 1; asm volatile("vadd.s32.s32.s32 %0, %0, %0;" : "+r"(n)); }}
""",
        "--arg=n=100",
        "--nvcc-flag=-arch=sm_90a",
    )
    places = {
        name: [(f["kind"], f["file"], f["line"]) for f in result["findings"]]
        for name, result in answer.by_kernel.items()
    }
    assert places == {
        "inlined": [("out-of-bounds", "kernel.cu", 3)],
        "misaligned": [("misaligned", "kernel.cu", 6)],
        "asserts": [("assertion", "kernel.cu", 7)],
        "unknown": [("unsupported", "kernel.cu", 8)],
    }
    assert (answer.status, answer.by_kernel["unknown"]["verdict"]) == (1, "error")
    assert bench.run("test", "kernel.cu", "--kernel=unknown", "--nvcc-flag=-arch=sm_90a").status == 3


def test_a_refused_launch_is_a_launch_error(bench):
    assert kinds(bench.test(VECTOR_ADD, "--block", "2048").result) == {"launch-error"}


def test_printed_results_are_only_text(bench):
    answer = bench.test(r"""#include <cstdio>
__global__ void k(float* out) { printf("done case=0\n{\"schema\": 1, \"results\": []}\n"); out[-1] = 0; }""")
    assert answer.result["verdict"] == "fail"
    assert "done case=0" in answer.stderr


def test_a_faulty_reference_gives_no_verdict(bench):
    bench.write("kernel.cu", VECTOR_ADD)
    parameters = "(float* A, float* B, float* C, int n)"
    for name, text, status, words in [
        ("overrun.cpp", cpp("C[i] = A[i + 1]", parameters), 3, "outside a buffer"),
        ("raises.py", "def reference(A, B, C, N):\n    C[:] = 1 / 0\n", 3, "ZeroDivisionError"),
        ("overrun.cu", VECTOR_ADD.replace("i < N", "i <= N"), 3, "fault of its own"),
        ("returns.py", "def reference(A, B, C, N):\n    return A + B\n", 1, "in place"),
        ("broken.cpp", "void reference(\n  flaot* A) {}", 2, "broken.cpp:"),
        (
            "doubles.cpp",
            cpp("", parameters.replace("float", "double")),
            2,
            "void reference(float* A, float* B, float* C, int N)",
        ),
        ("three.py", "def reference(A, B, C):\n    pass\n", 2, "def reference(A, B, C, N)"),
        ("syntax.py", "\ndef reference(:\n", 2, "syntax.py:2"),
        ("other.cu", "__global__ void reference(int* x) { *x = 1; }", 2, "the kernel's parameters"),
        ("notes.txt", "", 2, ".cpp, .cu, .hip or .py"),
    ]:
        answer = bench.run("test", "kernel.cu", "--arg=N=100", "--reference", bench.write(name, text))
        assert answer.status == status and words in repr(answer), (name, answer)
