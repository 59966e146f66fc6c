"""Ranking and sweeps: by the engine's counters, and by time on the stand-in H100."""

import pytest
from workbench import EXAMPLES, INDEX, finding, kinds, paced_add, settings

NAIVE, TILED = EXAMPLES / "transpose_naive.cu", EXAMPLES / "transpose_tiled.cu"
QUICK = ["--arg=n=1000", "--no-perf"]


def order(answer, *keys):
    return [tuple(standing[key] for key in keys) for standing in answer.json["ranking"]]


def test_counters_show_why_a_tiled_transpose_is_better(bench):
    sizes = ["--arg=rows=1024", "--arg=cols=512"]
    answer = bench.run("compare", NAIVE, TILED, *sizes)
    tiled, naive = answer.json["ranking"]
    assert (answer.status, tiled["file"], naive["baseline"]) == (0, str(TILED), True)
    assert (tiled["speedup"], tiled["speedup_ci95"], tiled["change"], tiled["median_ns"]) == (None,) * 4
    assert "does not measure time" in tiled["no_speedup_reason"]
    assert (tiled["counters"]["global_store_sectors"], naive["counters"]["global_store_sectors"]) == (65536, 524288)
    assert answer.json["results"][1]["reference"] == f"{NAIVE}: transpose"
    text = bench.plain("compare", NAIVE, TILED, *sizes).stdout
    assert "global store sectors: 65536 vs. 524288 (4.0 vs. 32.0 per request)" in text
    assert "transpose_naive.cu:6" in text and f"Best by the estimates: {TILED}" in text


def test_launches_that_are_too_small_to_tell_apart_tie(bench):
    (best,) = bench.run("compare", NAIVE, TILED, "--arg=rows=70", "--arg=cols=130").json["winners"]
    assert len(best["ties"]) == 1


def test_a_wrong_kernel_never_wins_and_stops_no_other(bench):
    files = {
        "right.cu": paced_add(1),
        "lazy.cu": paced_add(0.1, "if (i < n) c[i] = a[i];"),
        "crashes.cu": paced_add(0.1, "c[i + (1L << 40)] = 0;"),
        "hangs.cu": paced_add(0.1, "while (i >= 0) ((volatile float*)c)[0] = 1;"),
        "broken.cu": "__global__ void add( {",
        "slow.cu": paced_add(2, "if (i < n) c[i] = b[i] + a[i] + ((volatile const float*)a)[i] * 0;"),
    }
    names = [bench.write(name, text) for name, text in files.items()]
    expected = [("right.cu", "pass"), ("slow.cu", "pass")] + [(name, "fail") for name in names[1:5]]
    answer = bench.run("compare", *names, *QUICK, "--timeout=4")
    assert (answer.status, order(answer, "file", "verdict")) == (1, expected), answer
    assert [kinds(result) for result in answer.json["results"][1:5]] == [
        {"wrong-result"},
        {"out-of-bounds"},
        {"timeout"},
        {"compile-error"},
    ]
    bench.use_h100()
    answer = bench.run("compare", *names, *QUICK, "--timeout=4", "--runs=30")
    assert order(answer, "file", "verdict") == expected
    assert [speedup for (speedup,) in order(answer, "speedup")] == [1, pytest.approx(0.5, rel=0.06), *[None] * 4]
    bench.assert_nothing_left()


def test_a_baseline_that_fails_hands_on_its_place_and_its_reference(bench):
    bench.write("ref.py", "def reference(a, b, c, n):\n    c[:] = a + b\n")
    wrong = paced_add(1, "if (i < n) c[i] = a[i];")
    bench.write("first.cu", wrong.replace("__global__", "// warpgauge: --reference ref.py\n__global__"))
    answer = bench.run("compare", "first.cu", bench.write("second.cu", wrong), bench.write("right.cu", paced_add(1)))
    assert order(answer, "file", "verdict", "baseline") == [
        ("right.cu", "pass", True),
        ("first.cu", "fail", False),
        ("second.cu", "fail", False),
    ]


def test_what_cannot_be_checked_against_the_baseline_is_ranked_last(bench):
    bench.write("other.cu", f"__global__ void add(float* c, int n) {{ {INDEX} if (i < n) c[i] = 0; }}")
    answer = bench.run("compare", bench.write("right.cu", paced_add(1)), "other.cu")
    assert order(answer, "file") == [("right.cu",), ("other.cu",)]
    assert "unchecked" in kinds(answer.json["results"][1], "warning")


@pytest.mark.parametrize("mode", ["cold", "graph"])
def test_interleaving_cancels_drift(bench, mode):
    bench.use_h100(kernel="add-33554432", drift=0.001)
    names = [bench.write(f"{name}.cu", paced_add(pace)) for name, pace in [("a", 1), ("b", 1), ("c", 1.03), ("d", 0.8)]]
    answer = bench.run("compare", *names, *QUICK, "--mode", mode)
    changes = dict(order(answer, "file", "change"))
    assert changes == {"a.cu": "same", "b.cu": "same", "c.cu": "slower", "d.cu": "faster"}, answer
    winner = answer.json["ranking"][0]
    low, high = winner["speedup_ci95"]
    assert low < winner["speedup"] == pytest.approx(1.25, rel=0.005) and winner["speedup"] < high < low * 1.011
    assert answer.json["winners"] == [
        {"target": "local", "problem": None, "gpu": None, "ranked_by": "time"}
        | {"winner": "d.cu: add", "ties": [], "left_out": [], "changed": False}
    ]
    samples = [result["timing"]["samples_ns"] for result in answer.json["results"]]
    assert len(set(map(len, samples))) == 1 and samples[0][-1] > 1.05 * samples[0][0]


def test_the_order_of_a_round_is_random_and_its_buffers_are_shared(bench):
    bench.use_h100()
    body = 'if (i < n) c[i] = a[i] + b[i]; if (i == 0) printf("turn NAME %p %p %f\\n", a, c, a[0]);'
    names = [
        bench.write(f"{name}.cu", "#include <cstdio>\n" + paced_add(1, body.replace("NAME", name))) for name in "xy"
    ]
    answer = bench.run("compare", *names, *QUICK, "--runs=60", "--warmup=0")
    turns = [line.split()[1:] for line in answer.stderr.splitlines() if line.startswith("turn")]
    firsts, seconds = turns[-120::2], turns[-119::2]
    assert [first[1:] for first in firsts] == [second[1:] for second in seconds]
    assert all(first[0] != second[0] for first, second in zip(firsts, seconds, strict=True))
    assert 10 < sum(first[0] == "x" for first in firsts) < 50 and len({first[3] for first in firsts}) > 45


def test_a_disturbed_round_is_dropped_for_all(bench):
    bench.use_h100(overheated=[11, 30])
    names = [bench.write(f"{name}.cu", paced_add(1)) for name in "ab"]
    first, second = (r["timing"] for r in bench.run("compare", *names, *QUICK, "--runs=20").json["results"])
    assert (first["samples"], second["samples"]) == (20, 20)
    assert first["dropped_samples"] == second["dropped_samples"] >= 10 and second["max_ns"] < 11000


def test_one_that_fails_only_while_timed_does_not_take_the_others_with_it(bench):
    bench.use_h100()
    tires = "__device__ int calls;\n" + paced_add(
        0.5, "if (i < n) c[i] = a[i] + b[i]; if (i == 0 && ++calls > 5) __trap();"
    )
    names = [bench.write("a.cu", paced_add(1)), bench.write("tires.cu", tires), bench.write("b.cu", paced_add(2))]
    answer = bench.run("compare", *names, *QUICK, "--runs=20")
    assert order(answer, "file", "change") == [("a.cu", "same"), ("b.cu", "slower"), ("tires.cu", None)], answer


def test_a_sweep_shows_where_the_winner_changes(bench):
    bench.use_h100(kernel="add-33554432")
    bench.write("add.cu", paced_add("WAY == 1 ? 1 : 1.2, WAY == 1 ? 1 : 0.7"))
    arguments = ["add.cu", "--arg=n=500,1000,5000", "-DWAY=1,2", "--runs=20"]
    winners = bench.run("test", *arguments).json["winners"]
    assert [(each["problem"], each["winner"], each["changed"]) for each in winners] == [
        ("n=500", "add.cu: add (-DWAY=1)", False),
        ("n=1000", "add.cu: add (-DWAY=1)", False),
        ("n=5000", "add.cu: add (-DWAY=2)", True),
    ]
    assert "winner changes between n=1000 and n=5000" in bench.plain("compare", *arguments, "--no-perf").stdout


def test_blocks_and_macros_are_swept_on_the_engine(bench):
    answer = bench.run("compare", TILED, "--nvcc-flag=-DPAD=0,1", "--blocks=32x8,16x8")
    followed = bench.run("compare", NAIVE, TILED).json["results"]
    assert (
        settings(followed[1])["rows"]
        == settings(followed[0])["rows"]
        == str(followed[1]["cases"][0]["scalars"]["rows"])
    )
    assert order(answer, "variant", "verdict") == [
        ("block=32x8 -DPAD=1", "pass"),
        ("block=32x8 -DPAD=0", "pass"),
        ("block=16x8 -DPAD=0", "fail"),
        ("block=16x8 -DPAD=1", "fail"),
    ]
    assert any("bank conflicts in loads: 0 vs." in reason for reason in answer.json["ranking"][0]["reasons"])
    sums = bench.run("compare", EXAMPLES / "vector_add.cu", "--blocks=64,128", "--arg=N=100,200")
    assert [(result["variant"], result["cases"][0]["block"][0]) for result in sums.json["results"]] == [
        ("N=100 block=64", 64),
        ("N=100 block=128", 128),
        ("N=200 block=64", 64),
        ("N=200 block=128", 128),
    ]


def test_files_with_the_same_kernels_are_compared_kernel_by_kernel(bench):
    pair = paced_add(1) + f"__global__ void fill(float* c, int n) {{ {INDEX} if (i < n) c[i] = 2; }}"
    answer = bench.run("compare", bench.write("a.cu", pair), bench.write("b.cu", pair), "--baseline=1")
    assert order(answer, "kernel", "file", "baseline") == [
        ("add", "b.cu", True),
        ("add", "a.cu", False),
        ("fill", "b.cu", True),
        ("fill", "a.cu", False),
    ]
    assert answer.json["winners"][0]["ties"] == ["a.cu: add"]


def test_programs_take_turns_as_processes(bench):
    bench.use_h100(programs=True, kernel="add-33554432")
    program = EXAMPLES / "saxpy_program.cu"
    answer = bench.run("compare", program, bench.write("copy.cu", program.read_text()), "--runs=5", "--no-perf")
    assert [change for (change,) in order(answer, "change")] == ["same", "same"]
    assert [result["timing"]["samples"] for result in answer.json["results"]] == [50, 50]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([NAIVE], "nothing to compare it with"),
        ([NAIVE, TILED, "--baseline=2"], "counts from 0 to 1"),
        ([NAIVE, "--arg=rows=1,,2"], "empty value"),
        ([NAIVE, "--blocks=32,wide"], '"wide" is not a block'),
        ([NAIVE, "--blocks=32,64", "--block=32"], "drop one"),
        ([NAIVE, *(f"-DM{i}=0,1" for i in range(9))], "512 combinations"),
        ([NAIVE, "--a=x", "--b=y"], "either files"),
        ([], "needs a FILE"),
    ],
)
def test_wrong_calls_are_refused(bench, arguments, words):
    assert words in bench.run("compare", *arguments).refusal()


def test_mutants_show_what_a_test_lets_through(bench):
    bench.write(
        "kernel.cu",
        f"""__global__ void k(const float* a, const float* b, float* c, int n) {{
  __shared__ float s[256];
  {INDEX}
  s[threadIdx.x] = i < n ? a[i] - b[i] : 0;
  __syncthreads();
  if (i < n) c[i] = s[threadIdx.x ^ 32];
}}""",
    )
    bench.write("ref.py", "def reference(a, b, c, n):\n    c[:] = (a - b).reshape(-1, 2, 32)[:, ::-1].ravel()\n")

    def survivors(*arguments):
        result = bench.run("test", "kernel.cu", "--mutate", "--block=256", *arguments).result
        assert result["verdict"] == "pass", result["findings"]
        assert {m["kind"] for m in result["mutants"]} == {
            "dropped-barrier",
            "dropped-store",
            "off-by-one",
            "swapped-operands",
        }
        return {(m["kind"], m["line"]) for m in result["mutants"] if not m["caught_by"]}, result

    assert survivors("--arg=n=320", "--reference=ref.py")[0] == set()
    missed, result = survivors("--arg=n=512", "--reference=ref.py", "--arg=a=[n]:ones", "--arg=b=[n]:ones")
    assert {kind for kind, _ in missed} == {"off-by-one", "swapped-operands"} and ("swapped-operands", 4) in missed
    assert finding(result, "surviving-mutant")["line"] in (4, 6)
    assert ("swapped-operands", 4) in survivors("--arg=n=320", "--reference=ref.py", "--atol=100")[0]
    mutants = bench.run("test", EXAMPLES / "saxpy_program.cu", "--mutate").result["mutants"]
    assert {m["kind"]: m["caught_by"] for m in mutants}["off-by-one"] == "out-of-bounds"


def test_the_next_steps_are_for_the_winner(bench):
    unpadded = bench.write("unpadded.cu", TILED.read_text().replace("PAD 1", "PAD 0"))
    answer = bench.run("compare", NAIVE, unpadded)
    assert answer.json["winners"][0]["winner"] == "unpadded.cu: transpose"
    assert {(item["rule"], item["file"]) for item in answer.json["advice"]} == {("bank-conflict", "unpadded.cu")}


def test_each_precision_has_a_ranking_of_its_own(bench):
    source = "#include <cuda_fp16.h>\n"
    for name, index in ("plain", "i"), ("reversed", "n - 1 - i"):
        instances = " ".join(f"--kernel '{name}<{kind}>'" for kind in ("float", "half", "double"))
        source += f"""// warpgauge: {instances}
template <class T> __global__ void {name}(const T* in, T* out, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[{index}] = in[{index}];
}}
"""
    answer = bench.run("compare", bench.write("copy.cu", source), "--baseline=3")
    assert [each["problem"] for each in answer.json["winners"]] == ["type=float", "type=half", "type=double"], answer
    ranking = answer.json["ranking"]
    assert [each["differences"] for each in ranking] == [[]] * 6
    assert [each["kernel"].split("<")[0] for each in ranking if each["baseline"]] == ["reversed"] * 3
