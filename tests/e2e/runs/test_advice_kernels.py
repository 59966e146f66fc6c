"""Advice on kernels: each playbook's own examples, the bounds, and silence on good kernels."""

import csv
import json
import re

import pytest
from workbench import EXAMPLES, INDEX, ROOT, VECTOR_ADD

PLAYBOOKS = {path.stem: path.read_text() for path in (ROOT / "src/advice/playbooks").glob("*.md")}
WITH_EXAMPLES = sorted(name for name, text in PLAYBOOKS.items() if "## Before" in text)
ON_BOTH = ["--target=local", "--target=cpu", "--runs=3", "--warmup=0", "--checks=bounds"]
ON_A_GPU = {"low-occupancy": ["--runs=3", "--warmup=0"], "below-roofline": ON_BOTH}
# Where the cure changes the launch, the kernel before it cannot be the reference.
TRUTHS = {
    "below-roofline": "def reference(x, y, n): y[:] = 2 * x",
    "tensor-cores-unused": "def reference(a, b, c, n): c[:] = (a.reshape(n, n).astype('f') @ b.reshape(n, n)).ravel()",
}


def examples(name):
    before, after = re.findall(r"```cuda\n(.*?)```", PLAYBOOKS[name], re.DOTALL)
    return before, after


def paced(source, pace):
    """The stand-in's times are not those of the code, so a slow kernel must say that it is."""
    return source + f"__device__ float standin_pace[] = {{{pace}, {pace}}};\n"


def advice(bench, answer):
    """All of it. What is read from the store must be what the command itself said."""
    assert "advice" in answer.json, answer
    stored = bench.run("advise", answer.json["run_id"], "--top-k=0").json
    assert (stored["advice"][:3], stored["advice_count"]) == (answer.json["advice"], answer.json["advice_count"])
    for item in stored["advice"]:
        assert item["playbook"] in PLAYBOOKS and item["evidence"] and item["action"]
        assert item["no_gain_reason"] if item["gain"] is None else 0 < item["gain"]["up_to_share"] <= 1
    return stored["advice"]


def rules(items):
    return [item["rule"] for item in items]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_playbook_is_advised_before_its_cure_and_nothing_is_after(bench, name):
    before, after = examples(name)
    if name in ON_A_GPU:
        bench.use_h100()
    if name == "below-roofline":
        before = paced(before, 10)
    slow = bench.test(before, *ON_A_GPU.get(name, []))
    items = advice(bench, slow)
    assert items and items[0]["playbook"] == name, (items, slow)
    assert slow.status == (name == "kernel-fault") and items[0]["file"] == "kernel.cu"
    if name not in ON_A_GPU:
        assert items[0]["gain"] is None or items[0]["gain"]["of"] == "estimated time"
    cured = bench.test(after, *ON_A_GPU.get(name, []))
    assert (cured.status, cured.json["advice"]) == (0, []), cured

    # The cure computes the same.
    if name != "kernel-fault":
        truth = bench.write("truth.py", TRUTHS[name]) if name in TRUTHS else bench.write("before.cu", before)
        checked = bench.test(after, "--reference", truth, "--target=cpu", "--checks=bounds")
        assert checked.status == 0, checked


def test_every_rule_for_kernels_has_examples():
    assert [
        *["accidental-double", "bank-conflict", "below-roofline", "divergence", "kernel-fault"],
        *["low-occupancy", "register-spill", "tensor-cores-unused", "uncoalesced"],
    ] == WITH_EXAMPLES


@pytest.mark.parametrize(("name", "line", "evidence"), [("uncoalesced", 5, 2), ("bank-conflict", 7, 1)])
def test_the_bound_is_near_what_a_full_cure_saves(bench, name, line, evidence):
    slow, cured = (bench.test(source) for source in examples(name))
    (item,) = slow.json["advice"]
    saved = slow.result["estimate"]["time_ns"] - cured.result["estimate"]["time_ns"]
    assert (item["line"], len(item["evidence"])) == (line, evidence)
    assert item["gain"]["up_to_ns"] == pytest.approx(saved, rel=0.2)


def test_doubles_are_counted_and_only_a_round_trip_is_an_accident(bench):
    source = f"""
__global__ void accident(const float* x, float* y, int n) {{ {INDEX} if (i < n) y[i] = 0.1 * x[i]; }}
__global__ void doubles(const double* x, double* y, int n) {{ {INDEX} if (i < n) y[i] = 0.1 * x[i]; }}
__global__ void sine(const float* x, float* y, int n) {{ {INDEX} if (i < n) y[i] = sinf(1e9f * x[i]); }}
__global__ void careful(const float* x, float* y, int n) {{
  {INDEX}
  double sum = 0;
  for (int k = 0; k < 8; ++k) sum += x[(i + k) % n];
  if (i < n) y[i] = sum / 3;
}}"""
    answer = bench.test(source, "--arg=n=64", "--arg=x=[n]", "--arg=y=[n]", "--block=64", "--grid=1")
    (item,) = advice(bench, answer)
    assert (item["rule"], item["kernel"], item["line"]) == ("accidental-double", "accident", 2)
    counts = answer.by_kernel["accident"]["counters"]
    keys = "double_instructions", "float_to_double_conversions", "double_to_float_conversions", "fma_instructions"
    assert [counts[key] for key in keys] == [6, 2, 2, 0] and item["gain"]["of"] == "estimated time"
    assert counts["lane_instructions"] == 32 * counts["warp_instructions"]


def test_counters_that_an_older_run_lacks_are_null_and_give_no_advice(bench):
    later = {"lane_instructions", "fma_instructions", "double_instructions"}
    later |= {"float_to_double_conversions", "double_to_float_conversions"}
    new = bench.test(examples("accidental-double")[0]).json
    old = json.loads(json.dumps(new), object_hook=lambda part: {key: part[key] for key in part.keys() - later})
    bench.write("old.json", json.dumps(old))
    counts = new["results"][0]["counters"]
    expected = counts | dict.fromkeys(later)
    compared = bench.run("compare", "--a", new["run_id"], "--b=old.json", "--csv=old.csv").json
    assert counts["double_instructions"] > 0 and compared["results"][0]["counters"] == expected
    ranked = {each["baseline"]: each["counters"] for each in compared["ranking"]}
    assert ranked == {True: counts, False: expected}
    (row,) = csv.DictReader((bench.folder / "old.csv").read_text().splitlines())
    assert {name for name in counts if row[name] == ""} == later

    bench.write("again.json", json.dumps(compared))
    assert bench.run("compare", "--a=old.json", "--b=again.json").result["counters"] == expected
    assert bench.run("advise", "old.json").json["advice"] == []
    del old["results"][0]["launches"][0]["counters"]["warp_instructions"]
    damaged = bench.run("compare", "--a", bench.write("damaged.json", json.dumps(old)), "--b=old.json")
    assert "holds no kernel results" in damaged.refusal()


def test_multiply_adds_that_are_no_matrix_product_are_left_alone(bench):
    source = f"""
// warpgauge: --arg 'x=[n]' --arg 'y=[n]'
__global__ void polynomial(const float* x, float* y, int n) {{
  {INDEX}
  float sum = 0, at = x[i];
  for (int k = 0; k < n; ++k) sum = sum * at + 0.5f;
  y[i] = sum;
}}
// warpgauge: --arg 'a=[n*n]' --arg 'x=[n]' --arg 'y=[n]'
__global__ void matrix_times_vector(const float* a, const float* x, float* y, int n) {{
  {INDEX}
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[k * n + i] * x[k];
  y[i] = sum;
}}"""
    answer = bench.test(source, "--arg=n=128", "--block=128", "--grid=1")
    assert (answer.status, answer.json["advice"]) == (0, []), answer


def test_good_kernels_get_no_advice(bench):
    names = ["vector_add", "half_axpy", "reduce", "softmax", "transpose_tiled", "histogram"]
    answer = bench.run("test", *(EXAMPLES / f"{name}.cu" for name in names))
    assert (answer.status, answer.json["advice"], answer.json["advice_count"]) == (0, [], 0)
    assert "No rule finds anything" in bench.plain("advise", answer.json["run_id"]).stdout
    bench.use_h100()
    timed = bench.plain("test", bench.write("add.cu", VECTOR_ADD), "--arg=N=1048576", *ON_BOTH)
    assert timed.returncode == 0 and "Next steps" not in timed.stdout


def test_the_top_three_follow_the_results_by_gain_and_nothing_is_said_twice(bench):
    source = "\n".join(
        f"__global__ void stride{step}(const float* x, float* y) {{ {INDEX} y[i] = x[i * {step}]; }}"
        for step in (3, 8, 2, 4)
    )
    flags = [bench.write("strides.cu", source), "--arg=x=[8388608]", "--arg=y=[1048576]", "--block=256", "--grid=4096"]
    answer = bench.run("test", *flags)
    items = advice(bench, answer)
    assert [item["kernel"] for item in items] == ["stride8", "stride4", "stride3", "stride2"]
    # Each bound is below the share of sectors that are wasted, since the launch itself takes time too.
    wasted = 28 / 36, 12 / 20, 8 / 16, 4 / 12
    assert all(share / 5 < item["gain"]["up_to_share"] < share for item, share in zip(items, wasted, strict=True))
    results, steps = bench.plain("test", *flags, "--no-record").stdout.split("Next steps\n")
    assert re.match(r"  1\. strides\.cu:2: uncoalesced, up to \d\d% of the estimated time \([\d.]+ µs\)\n", steps)
    assert "and 1 more" in steps and "warpgauge playbooks uncoalesced" in steps
    assert "  4. strides.cu:3: " in bench.plain("test", *flags, "--no-record", "--verbose").stdout
    for said in items[0]["evidence"][0], items[0]["action"]:
        assert said in results and said not in steps and said in bench.plain("advise", answer.json["run_id"]).stdout


def test_a_program_weighs_each_kernel_by_its_launches(bench):
    source = """__global__ void strided(float* x) { x[(blockIdx.x * 256 + threadIdx.x) * 8] = 1; }
__global__ void dense(float* x) { x[blockIdx.x * 256 + threadIdx.x] = 1; }
int main() {
  float* x;
  cudaMalloc(&x, 8 << 20);
  for (int i = 0; i < LAUNCHES; ++i) strided<<<1024, 256>>>(x);
  for (int i = 0; i < 16; ++i) dense<<<1024, 256>>>(x);
  return cudaFree(x);
}"""
    gains = []
    for launches in 2, 6:
        answer = bench.test(source.replace("LAUNCHES", str(launches)))
        (item,) = advice(bench, answer)
        gains.append(item["gain"]["up_to_ns"])
        assert item["gain"]["up_to_share"] == pytest.approx(gains[-1] / answer.result["estimate"]["time_ns"], rel=0.01)
    assert gains[1] == pytest.approx(3 * gains[0], rel=0.01)


def test_a_time_is_bounded_by_the_roof_and_needs_counts_of_the_same_launch(bench):
    bench.use_h100()
    source = paced(examples("below-roofline")[0], 10)
    answer = bench.test(source, *ON_BOTH, "--arg=n=4194304")
    timing = answer.json["results"][0]["timing"]
    (item,) = answer.json["advice"]
    roof_ns = max(8 * 4194304 / timing["peak_bytes_per_s"] * 1e9, timing["empty_kernel_ns"])
    assert item["gain"]["up_to_ns"] == pytest.approx(timing["median_ns"] - roof_ns, abs=1)
    answer.json["results"][1]["cases"][0]["scalars"]["n"] = 1024
    assert bench.run("advise", bench.write("other.json", json.dumps(answer.json))).json["advice"] == []
    (few,) = advice(bench, bench.test(source, "--runs=3", "--arg=n=4096", "--grid=4", "--block=256"))
    assert (few["rule"], few["evidence"]) == ("small-grid", ["the grid has blocks for only 4 of 132 multiprocessors"])


def test_a_profilers_counters_are_read_too(bench):
    bench.use_h100()
    bench.environment["PATH"] = f"{ROOT / 'tests/standin/profilers'}:{bench.environment['PATH']}"
    answer = bench.run("analyze", bench.write("add.cu", VECTOR_ADD), "--arg=N=4096", "--runs=3")
    # The recording is of a tiled fp32 product, which keeps an H100 busy.
    assert rules(advice(bench, answer)) == ["tensor-cores-unused"]
    (recorded,) = answer.result["hardware_counters"]["kernels"]
    idle = {f"{unit}_utilization_percent": 20 for unit in ("compute", "memory", "dram")}
    for changes, expected in [
        ({}, []),
        (idle, ["below-roofline"]),
        (idle | {"memory_utilization_percent": None, "dram_utilization_percent": None}, []),
        (idle | {"achieved_occupancy_percent": 10}, ["below-roofline", "low-occupancy"]),
        ({"achieved_occupancy_percent": 10}, []),
        ({"global_load_sectors": 32 * recorded["global_load_requests"]}, ["uncoalesced"]),
        ({"global_load_sectors": 16 * recorded["global_load_requests"]}, []),
        ({"shared_conflicts": recorded["warp_instructions"]}, ["bank-conflict"]),
        ({"active_lanes_percent": 30}, ["divergence"]),
    ]:
        answer.result["hardware_counters"]["kernels"] = [recorded | {"name": "add"} | changes]
        edited = bench.run("advise", bench.write("edited.json", json.dumps(answer.json)))
        assert rules(edited.json["advice"]) == expected, changes
