"""The GPU path, against a stand-in that replays a real H100."""

import statistics
import subprocess

import pytest
from workbench import EXAMPLES, INDEX, ROOT, VECTOR_ADD, finding, kinds

SMALL = ["--arg", "N=1000"]
ADD = EXAMPLES / "vector_add.cu"
CHECKED = ROOT / "tests/gpu/kernels"


def recorded(kernel, way):
    rows = (line.split("\t") for line in (ROOT / "tests/data/h100/timing-modes.tsv").read_text().splitlines())
    return next([int(ns) for ns in row[3].split()] for row in rows if row[:2] == [kernel, way])


@pytest.mark.parametrize(
    ("mode", "way", "median_ns", "empty_ns"),
    [("cold", "cold-read", 7008, 3104), ("warm", "warm", 5792, 3104), ("graph", "graph", 3351, 804)],
)
def test_each_mode_recovers_the_h100s_figures(bench, mode, way, median_ns, empty_ns):
    bench.use_h100()
    samples = recorded("add-1048576", way)
    answer = bench.run("test", ADD, *SMALL, "--mode", mode, "--runs", len(samples), "--warmup=0")
    timing = answer.result["timing"]
    assert (answer.status, answer.result["findings"], answer.result["target"]) == (0, [], "local")
    assert (timing["mode"], timing["samples"], timing["median_ns"]) == (mode, len(samples), median_ns)
    assert sorted(timing["samples_ns"]) == sorted(samples)
    assert (timing["min_ns"], timing["max_ns"]) == (min(samples), max(samples))
    assert timing["mean_ns"] == pytest.approx(statistics.mean(samples))
    assert timing["noise"] == pytest.approx(statistics.stdev(samples) / statistics.mean(samples))
    assert timing["ci95_ns"][0] < median_ns < timing["ci95_ns"][1]
    assert timing["empty_kernel_ns"] == empty_ns


def test_device_resources_and_rate(bench):
    bench.use_h100(kernel="add-33554432")
    result = bench.run("test", ADD, *SMALL).result
    device, timing = result["device"], result["timing"]
    assert (device["kind"], device["name"], device["driver"]) == ("gpu", "NVIDIA H100 80GB HBM3", "580")
    assert (device["architecture"], result["build"]["architecture"], result["counters"]) == ("sm_90", "sm_90a", None)
    assert (timing["mode"], timing["stopped_by"], timing["sm_clock_mhz"]) == ("cold", "converged", 1980)
    assert 10 <= timing["samples"] < 1000
    assert timing["median_ns"] == pytest.approx(144000, rel=0.005)
    assert timing["peak_bytes_per_s"] == 3.35232e12
    assert timing["bytes_per_s"] == pytest.approx(12000 / timing["median_ns"] * 1e9)
    assert (result["resources"]["occupancy"], result["resources"]["spill_store_bytes"]) == (1, 0)

    bench.set_scenario()
    text = bench.plain("test", ADD, *SMALL, "--mode=warm", "--runs=50").stdout
    assert "5.792 µs median" in text and "an empty kernel takes 3.104 µs" in text
    assert bench.run("env").json["gpus"] == [device]
    assert bench.run("test", ADD, *SMALL, "--target=cpu").result["timing"] is None


def test_an_assertion_on_a_gpu_is_a_precondition_or_a_fault(bench):
    bench.use_h100()
    source = (
        f"#include <cassert>\n__global__ void k(float* x, int n) {{ {INDEX}\n assert(WHAT);\n if (i < n) x[i] = 1; }}"
    )
    answer = bench.test(source.replace("WHAT", "n % 8 == 0"), "--runs=1")
    assert answer.status == 0 and "n % 8 == 0" in " ".join(answer.result["not_checked"]), answer
    failure = finding(bench.test(source.replace("WHAT", "i != 5")).result, "assertion")
    assert (failure["file"], failure["line"], failure["message"]) == ("kernel.cu", 3, "a thread fails assert(i != 5)")


def test_inferred_sizes_are_timed_large(bench):
    bench.use_h100()
    result = bench.test(
        f"__global__ void k(char* out, int n) {{ {INDEX} if (i < n) out[i] = 1; }}", "--runs=1", "--warmup=0"
    ).result
    assert [(case["scalars"]["n"], case["timed"]) for case in result["cases"]] == [
        (10007, False),
        (4096, False),
        (10008, False),
        (37, False),
        (2**24, True),
    ]
    assert (result["timing"]["ci95_ns"], result["timing"]["noise"]) == (None, None)


def test_sustained_mode_keeps_power_capped_samples(bench):
    bench.use_h100(kernel="sgemm-1024", power_hungry=1)
    result = bench.run("test", ADD, *SMALL, "--mode=sustained", "--runs=200").result
    timing = result["timing"]
    assert (result["findings"], timing["dropped_samples"], timing["power_capped_samples"]) == ([], 0, 200)
    assert timing["sm_clock_mhz"] == pytest.approx(1500, rel=0.02)
    assert timing["median_ns"] == pytest.approx(274244 * 783 / 660, rel=0.02)


@pytest.mark.parametrize(("scenario", "kind"), [("overheated", "throttled"), ("shared", "gpu-shared")])
def test_disturbed_samples_are_dropped_and_counted(bench, scenario, kind):
    bench.use_h100(**{scenario: [10, 70]})
    result = bench.run("test", ADD, *SMALL, "--mode=warm", "--runs=50").result
    timing = result["timing"]
    assert (result["verdict"], kinds(result, "warning"), timing["samples"]) == ("pass", {kind}, 50)
    assert timing["dropped_samples"] == 61 and timing["max_ns"] < 8000

    bench.set_scenario(**{scenario: [0, 1e9]})
    result = bench.run("test", ADD, *SMALL, "--runs=5").result
    assert (result["timing"], result["no_timing_reason"]) == (None, "every sample was disturbed")
    result = bench.run("test", ADD, *SMALL, "--runs=5", "--keep-disturbed").result
    assert (result["timing"]["samples"], kinds(result, "warning")) == (5, {kind})


@pytest.mark.parametrize("machine", [{}, {"container": 1}, {"no_process_utilization": 1}], ids=str)
def test_only_a_busy_neighbour_disturbs(bench, machine):
    bench.use_h100(idle_neighbour=1, **machine)
    result = bench.run("test", ADD, *SMALL, "--runs=20").result
    assert (result["findings"], result["timing"]["samples"], result["timing"]["dropped_samples"]) == ([], 20, 0)
    bench.set_scenario(idle_neighbour=1, shared=[5, 15], **machine)
    result = bench.run("test", ADD, *SMALL, "--runs=20").result
    assert (kinds(result, "warning"), result["timing"]["dropped_samples"]) == ({"gpu-shared"}, 11)


def test_lazy_loading_does_not_stall_a_section(bench):
    bench.use_h100(programs=True)
    result = bench.run("test", CHECKED / "late_kernel.cu", "--runs=20").result
    assert (result["findings"], result["timing"]["median_ns"]) == ([], pytest.approx(7008, rel=0.01))


def test_a_program_of_the_driver_api_links_for_a_gpu(bench):
    bench.use_h100(programs=True)
    answer = bench.run("test", CHECKED / "driver_facts.cu")
    assert answer.status == 0 and "fact attribute 16 132" in answer.stderr, answer


@pytest.mark.parametrize(("major", "minor", "target"), [(8, 6, "sm_86"), (9, 0, "sm_90a"), (10, 0, "sm_100a")])
def test_a_gpus_own_instructions_compile(bench, major, minor, target):
    bench.use_h100(COMPUTE_CAPABILITY_MAJOR=major, COMPUTE_CAPABILITY_MINOR=minor)
    sizes = ["--arg=n=32", "--arg=fences=0", "--block=128", "--grid=1", "--runs=5"]
    result = bench.run("test", CHECKED / "architecture_specific.cu", *sizes).result
    assert (result["build"]["architecture"], "compile-error" in kinds(result)) == (target, False), result["findings"]
    # The engine, which does the stand-in's work, still models an H100.
    assert major > 9 or result["verdict"] == "pass", result["findings"]


def test_a_mig_instance_has_its_own_name_and_what_nvml_will_not_say_is_null(bench):
    bench.use_h100(mig=1)
    assert bench.run("env").json["gpus"][0]["uuid"] == "MIG-00112233-4455-6677-8899-aabbccddeeff"
    timing = bench.run("test", ADD, *SMALL, "--runs=10").result["timing"]
    assert (timing["samples"], timing["sm_clock_mhz"], timing["power_capped_samples"]) == (10, None, None)


def test_faults_on_a_gpu(bench):
    bench.use_h100()
    bench.write(
        "ref.cpp", "void reference(const float* in, float* out, int n) { for (int i = 0; i < n; ++i) out[i] = in[i]; }"
    )
    statements = {
        "one_past": "if (i <= n) out[i] = in[min(i, n - 1)]",
        "one_before": "if (i < n) out[i] = in[i]; if (i == 0) out[-1] = 0",
        "far_past": "if (i < n) out[i + (1L << 40)] = in[i]",
        "misaligned": "if (i < n) *(float2*)(out + 1) = {in[i], 0}",
        "asserts": "assert(i < n); out[i] = in[i]",
        "reads_past": "if (i < n) out[i] = in[i] + 0 * in[i + 1]",
        "tires": "if (i < n && ++calls[i] <= 3) out[i] = in[i]",
        "remembers": "if (i < n) { if (++calls[i] <= 3) cache[i] = in[i]; out[i] = cache[i]; }",
        "wobbles": "if (i < n) out[i] = in[i] * (1 + ++calls[i] % 3 * 2e-7f)",
    }
    source = "#include <cassert>\n__device__ int calls[1000];\n__device__ float cache[1000];\n" + "".join(
        f"__global__ void {name}(const float* in, float* out, int n) {{ {INDEX} {statement}; }}\n"
        for name, statement in statements.items()
    )
    results = bench.test(source, "--arg=n=1000", "--arg=out=[n]", "--reference=ref.cpp", "--runs=10").by_kernel
    assert {name: kinds(result) for name, result in results.items()} == {
        "one_past": {"out-of-bounds"},
        "one_before": {"out-of-bounds"},
        "far_past": {"out-of-bounds"},
        "misaligned": {"misaligned"},
        "asserts": {"assertion"},
        "reads_past": {"wrong-result"},
        "tires": {"unwritten-output"},
        "remembers": {"wrong-result"},
        "wobbles": set(),
    }
    assert "out[1000]" in finding(results["one_past"], "out-of-bounds")["message"]
    assert "out[-1]" in finding(results["one_before"], "out-of-bounds")["message"]
    assert "timed launch" in finding(results["tires"], "unwritten-output")["message"]
    assert "nondeterministic" in kinds(results["wobbles"], "warning")
    assert [name for name, result in results.items() if result["timing"]] == ["wobbles"]

    refused = bench.run("test", ADD, *SMALL, "--block=2048").result
    assert (refused["timing"], kinds(refused)) == (None, {"launch-error"})
    assert "CUDA_ERROR_INVALID_VALUE" in finding(refused, "launch-error")["message"]


def test_in_place_data_is_restored_between_launches(bench):
    bench.use_h100()
    kernel = f"__global__ void k(float* x, int n) {{ {INDEX} if (i < n) x[i] *= 1000; }}"
    bench.write("ref.cu", kernel)
    for mode in "cold", "graph":
        answer = bench.test(kernel, "--arg=n=100", "--reference=ref.cu", "--mode", mode, "--runs=20")
        assert (answer.status, answer.result["timing"]["buffer_bytes"]) == (0, 800), answer


def test_spills_and_low_occupancy_get_advice(bench):
    bench.use_h100()
    result = bench.test(
        """__global__ void k(volatile float* x) {
  float kept[64];
  _Pragma("unroll") for (int i = 0; i < 64; ++i) kept[i] = x[threadIdx.x * 64 + i];
  _Pragma("unroll") for (int i = 0; i < 64; ++i) x[threadIdx.x * 64 + i] = kept[63 - i];
}""",
        "--block=32",
        "--arg=x=[2048]",
        "--shared=100000",
        "--nvcc-flag=-maxrregcount=32",
        "--runs=3",
    ).result
    assert kinds(result, "advice") == {"register-spill", "low-occupancy"}
    assert result["resources"]["spill_store_bytes"] > 0
    assert result["resources"]["occupancy"] == 2 / 64


def test_a_machine_that_cannot_serve_gives_no_verdict(bench):
    assert "has no GPU" in bench.test(VECTOR_ADD, "--target=local").refusal(3)
    bench.use_h100(cuda_version=11080)
    assert "too new for the driver, which runs CUDA up to 11.8" in bench.run("test", ADD).refusal(3)
    bench.set_scenario(COMPUTE_CAPABILITY_MAJOR=3)
    assert "is sm_30" in bench.run("test", ADD).refusal(3)
    bench.set_scenario(free_bytes=1000)
    answer = bench.run("test", ADD, *SMALL)
    assert (answer.status, kinds(answer.result)) == (3, {"target-failed"})
    bench.set_scenario(init_status=100)
    assert "CUDA_ERROR_NO_DEVICE" in bench.run("env").json["no_gpu_reason"]
    assert bench.run("test", ADD, *SMALL).result["target"] == "cpu"


def test_a_clock_that_stands_still_gives_no_time(bench):
    bench.use_h100()
    bench.set_scenario(event_clock_pace=0)
    result = bench.run("test", ADD, *SMALL, "--runs=5").result
    assert (result["timing"], result["no_timing_reason"]) == (None, "the GPU's event clock did not advance")


def test_the_engine_is_never_taken_for_a_gpu(bench):
    bench.use_h100()
    bench.environment["LD_LIBRARY_PATH"] = bench.environment["LD_LIBRARY_PATH"].split(":")[1]
    assert "CPU engine" in bench.run("test", ADD, "--target=local").refusal(3)


def test_program_sections_share_the_timing_code(bench):
    bench.use_h100(programs=True)
    bench.write(
        "kernel.cu",
        """#include <cstdlib>
#include <string>
__global__ void store(int* x) { *x = 1; }
int main() {
  const std::string act = getenv("ACT");
  int* x;
  cudaMalloc(&x, 4);
  cudaStream_t aside;
  cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking);
  if (act == "null") return store<<<1, 1>>>(nullptr), 0;
  for (int i = 0; i < (act == "twice" ? 2 : act == "nothing" ? 0 : 1); ++i) {
    GPUCI_BENCHMARK_START()
    if (act != "all-aside") store<<<1, act == "refused" ? 2048 : 1>>>(x);
    if (act.find("aside") != std::string::npos) store<<<1, 1, 0, aside>>>(x);
    if (act == "sync") cudaDeviceSynchronize();
    GPUCI_BENCHMARK_END()
  }
  gpuci_print_results();
}""",
    )

    def act(name):
        bench.environment["ACT"] = name
        return bench.run("test", "kernel.cu", "--mode=warm", "--runs=200")

    plain = act("plain").result
    assert (plain["findings"], plain["timing"]["median_ns"], plain["timing"]["samples"]) == ([], 5792, 200)
    assert kinds(act("aside").result, "warning") == {"untimed-work"}
    assert "untimed-work" in kinds(act("all-aside").result, "warning")
    waiting = act("sync").result
    assert (kinds(waiting, "warning"), waiting["timing"]["launch_latency_excluded"]) == ({"launch-latency"}, False)
    refused = act("refused").result
    assert (kinds(refused), refused["timing"]) == ({"launch-error"}, None)
    assert kinds(act("null").result) == {"out-of-bounds"}
    assert kinds(act("nothing").result) == {"no-kernel"}
    assert [result["timing"]["samples"] for result in act("twice").json["results"]] == [200, 200]


def test_the_support_kernels_assemble_for_old_and_new_gpus(bench):
    header = (ROOT / "runners/timing/support_kernels.hpp").read_text()
    bench.write("support.ptx", header.split('R"(')[1].split(')"')[0])
    nvcc = bench.run("env").json["nvcc"]["path"]
    for architecture in "sm_75", "sm_90":
        subprocess.run([nvcc, "-cubin", "-arch", architecture, "support.ptx"], cwd=bench.folder, check=True)
