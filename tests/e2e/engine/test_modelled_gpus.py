"""--gpu: the device's attributes, the architecture that is built and the limits on launches follow one GPU."""

import re

import pytest
from engine_programs import ROOT, build, nvcc, run
from workbench import finding, kinds, settings

SOURCE = ROOT / "tests/cuda/programs/gpus.cu"
INVALID_VALUE, OUT_OF_RESOURCES, COOPERATIVE_TOO_LARGE = 1, 701, 720

# The shared array suggests a block of 1,024 threads, for which there are too few registers.
HUNGRY = """__global__ void hungry(const float* in, float* out, int rounds) {
  __shared__ float first[1024];
  float live[96];
  first[threadIdx.x] = in[threadIdx.x];
#pragma unroll
  for (int i = 0; i < 96; ++i) live[i] = in[threadIdx.x + i * 1024];
  __syncthreads();
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 96; ++i) live[i] = live[i] * live[(i + 1) % 96] + live[(i + 7) % 96];
  }
#pragma unroll
  for (int i = 0; i < 96; ++i) out[threadIdx.x + i * 1024] = live[i] + first[blockDim.x - 1 - threadIdx.x];
}
"""

OVERRUNS_ON_HOPPER = """__global__ void fill(float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i + (__CUDA_ARCH__ == 900 ? -1 : 0)] = 1;
}
"""


def figures(result):
    return {name: int(value) for name, value in map(str.split, result.stdout.splitlines())}


def registers_from_ptxas(ptx, architecture):
    log = nvcc("-cubin", f"-arch=sm_{architecture}", "-Xptxas=-v", ptx, "-o", ptx.with_suffix(".cubin"))
    return int(re.search(r"hungry.*?Used (\d+) registers", log, re.DOTALL)[1])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """It holds PTX for compute_75 and machine code for sm_75."""
    folder = tmp_path_factory.mktemp("gpus")
    machine_code = ["-gencode=arch=compute_75,code=sm_75", "--keep", f"--keep-dir={folder}"]
    return build(folder / "gpus", SOURCE, *machine_code, architecture=75)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    ("gpu", "capability", "sms", "shared_kib"),
    [("t4", 75, 40, 64), ("rtx4090", 89, 128, 99), ("", 90, 132, 227), ("b200", 100, 148, 227)],
)
def test_attributes_and_launch_limits_are_the_gpus(program, gpu, capability, sms, shared_kib):
    registers = registers_from_ptxas(program.with_suffix(".ptx"), capability)
    assert 96 < registers <= 128, "the expected figures below are for 16 warps per SM"
    # The T4's count is in the program's machine code, so it needs no ptxas.
    result = run(program, gpu=gpu, **({"ptxas": "/missing"} if gpu == "t4" else {}))
    assert figures(result) == {
        "capability": capability,
        "sms": sms,
        "nsmid": sms,
        "shared_kib": shared_kib,
        "registers": registers,
        "max_threads": 512,
        "blocks": 2,
        "opt_in_100_kib": 0 if shared_kib >= 100 else INVALID_VALUE,
        "largest_block": 0,
        "block_1024": OUT_OF_RESOURCES,
        "cooperative_too_large": COOPERATIVE_TOO_LARGE,
    }
    assert [each["kind"] for each in result.findings] == ["launch-error"] * 2
    assert f"{registers} registers" in result.findings[0]["message"]


def test_maxrregcount_lets_a_large_block_launch(tmp_path):
    shown = figures(run(build(tmp_path / "gpus", SOURCE, "-maxrregcount=64")))
    assert (shown["registers"], shown["max_threads"], shown["block_1024"]) == (64, 1024, 0)


def test_exec_names_the_gpu_and_says_when_registers_cannot_be_counted(bench, program):
    bench.environment["WARPGAUGE_ENGINE_PTXAS"] = "/missing"
    result = bench.run("exec", "--gpu=a100", "--", program).result
    assert result["device"] == {"kind": "cpu", "name": "CPU engine", "modelled_gpu": "a100"}
    assert any(entry.startswith("register limits") for entry in result["not_checked"]), result["not_checked"]
    assert "864 fit at once on the a100" in finding(result, "launch-error")["message"]


def test_each_file_is_built_for_its_own_gpu(bench):
    files = [bench.write("old.cu", "// warpgauge: --gpu t4\n" + OVERRUNS_ON_HOPPER)]
    files.append(bench.write("new.cu", "// warpgauge: --nvcc-flag=-arch=sm_100\n" + OVERRUNS_ON_HOPPER))
    files.append(bench.write("default.cu", OVERRUNS_ON_HOPPER))
    results = bench.run("test", *files, "--arg=out=[n]").json["results"]
    assert [(each["device"]["modelled_gpu"], each["build"]["architecture"], kinds(each)) for each in results] == [
        ("t4", "sm_75", set()),
        ("b200", "sm_100", set()),
        ("h100", "sm_90a", {"out-of-bounds"}),
    ]


def test_blackwells_float_instructions_run(bench):
    source = """#include <cassert>
__global__ void arithmetic(float* out, float one) {
  const float2 a = {one, 2}, b = {3, -5 * one};
  const float2 sum = __fadd2_rn(a, b), product = __fmul2_rn(a, b), fused = __ffma2_rn(a, b, a);
  assert(sum.x == 4 && sum.y == -3 && product.x == 3 && product.y == -10 && fused.x == 4 && fused.y == -8);
  float most, least;
  asm("max.f32 %0, %1, %2, %3;" : "=f"(most) : "f"(a.x), "f"(b.y), "f"(b.x));
  asm("min.abs.f32 %0, %1, %2, %3;" : "=f"(least) : "f"(b.y), "f"(b.x), "f"(-a.y));
  assert(most == 3 && least == 2);
  out[0] = most;
}
"""
    answer = bench.test(source, "--gpu=b200", "--arg=one=1", "--block=1", "--grid=1")
    assert answer.status == 0, answer


def test_only_a_given_block_fails_for_its_registers(bench):
    sizes = ["--arg=rounds=1", "--arg=in=[96*1024]", "--arg=out=[96*1024]", "--grid=1"]
    guessed = bench.test(HUNGRY, *sizes)
    assert (guessed.status, settings(guessed.result)["block"]) == (0, "512"), guessed
    given = bench.test(HUNGRY, *sizes, "--block=1024")
    assert given.status == 1 and "registers" in finding(given.result, "launch-error")["message"]


def test_a_gpu_that_cannot_be_used_is_refused_or_reported(bench):
    assert "a100, a100-40gb, a6000" in bench.test(OVERRUNS_ON_HOPPER, "--gpu=a1000").refusal()
    assert "--gpu a100" in bench.test(OVERRUNS_ON_HOPPER, "--gpu=t4", "--nvcc-flag=-arch=sm_80").refusal()
    bench.use_h100()
    answer = bench.run("test", ROOT / "examples/vector_add.cu", "--arg=N=1000", "--runs=5", "--gpu=t4")
    assert (answer.status, answer.result["build"]["architecture"]) == (0, "sm_90a"), answer
    assert "--gpu t4" in finding(answer.result, "ignored-setting")["message"]
