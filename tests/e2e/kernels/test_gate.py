"""`test --against` and `compare --a --b`."""

import json

import pytest
from workbench import EXAMPLES, finding, kinds, paced_add

NAIVE = (EXAMPLES / "transpose_naive.cu").read_text()
TILED = (EXAMPLES / "transpose_tiled.cu").read_text()
SMALL = "--arg=n=1000"


def commit(bench, **files):
    bench.git("init", "-q")
    bench.git("add", *(bench.write(name, text) for name, text in files.items()))
    bench.git("commit", "-qm", "version")


def test_reverting_a_tiled_transpose_fails_the_gate_without_a_gpu(bench):
    commit(bench, **{"kernel.cu": NAIVE})
    assert bench.test(TILED, "--against=HEAD").status == 0
    commit(bench, **{"kernel.cu": TILED})
    assert bench.test(TILED, "--against=HEAD", "--max-growth=0%").status == 0

    reverted = bench.test(NAIVE, "--against=HEAD", "--max-growth=10%")
    regression = finding(reverted.result, "regression")
    assert (reverted.status, regression["file"], regression["line"]) == (1, "kernel.cu", 6)
    assert "the estimated time on the h100 grew from" in regression["message"]
    assert [(each["file"], each["variant"], each["verdict"]) for each in reverted.json["ranking"]] == [
        ("kernel.cu", "HEAD", "pass"),
        ("kernel.cu", None, "fail"),
    ]
    assert bench.test(NAIVE, "--against=HEAD", "--max-growth=500%").status == 0
    unpadded = bench.test(TILED.replace("PAD 1", "PAD 0"), "--against=HEAD", "--max-slowdown=5%")
    assert "the time for shared-memory went from" in finding(unpadded.result, "regression")["message"]
    assert "no time for --max-slowdown" in unpadded.stderr
    assert bench.git("status", "--porcelain", "--untracked-files=no") == " M kernel.cu"
    bench.assert_nothing_left()


@pytest.mark.parametrize("flag", ["-Iinclude", "-I include", "--include-path=include"])
def test_the_older_version_is_built_with_its_own_headers(bench, flag):
    kernel = '#include "pad.h"\n#include "generated.h"\n' + TILED
    commit(bench, **{"kernel.cu": kernel, "include/pad.h": "#define PAD 1\n"})
    bench.write("include/generated.h", "")
    bench.write("include/pad.h", "#define PAD 0\n")
    assert kinds(bench.test(kernel, "--against=HEAD", f"--nvcc-flag={flag}").result) == {"regression"}


def test_what_has_no_older_version_passes_and_says_so(bench):
    commit(
        bench, **{"broken.cu": "__global__ void add( {", "changed.cu": paced_add(1, "if (i < n) c[i] = a[i] - b[i];")}
    )
    names = [bench.write(name, paced_add(1)) for name in ("new.cu", "broken.cu", "changed.cu")]
    answer = bench.run("test", *names, "--against=HEAD")
    assert answer.status == 0
    assert [kinds(result, "warning") for result in answer.json["results"]] == [{"no-baseline"}, {"no-baseline"}, set()]
    assert "is no git ref" in bench.run("test", "new.cu", "--against=no-such-branch").refusal()
    assert "is no git ref" in bench.run("test", "new.cu", "--against=--output=x").refusal()
    assert "with its sign" in bench.run("test", "new.cu", "--against=HEAD", "--max-growth=0.05").refusal()
    assert "--against" in bench.run("test", "new.cu", "--max-growth=5%").refusal()


def test_both_versions_are_timed_in_one_sitting(bench):
    bench.use_h100(kernel="add-33554432", drift=0.001)
    commit(bench, **{"kernel.cu": paced_add(1)})
    assert bench.test(paced_add(1.03), SMALL, "--against=HEAD").status == 0
    slower = bench.test(paced_add(1.03), SMALL, "--against=HEAD", "--max-slowdown=2%")
    assert (slower.status, kinds(slower.result)) == (1, {"regression"})
    assert slower.json["ranking"][1]["speedup"] == pytest.approx(1 / 1.03, rel=0.005)
    assert bench.test(paced_add(1), SMALL, "--against=HEAD", "--max-slowdown=0%").status == 0
    assert kinds(bench.test(paced_add(2), SMALL, "--against=HEAD", "--runs=2").result) == {"not-comparable"}


@pytest.mark.parametrize("tick_ns", [512, 1024])
def test_a_coarse_clock_is_measured_and_averaged_until_it_resolves_the_limit(bench, tick_ns):
    bench.use_h100(tick_ns=tick_ns)
    ten_microseconds = 10_000 / 7008
    commit(bench, **{"kernel.cu": paced_add(ten_microseconds)})
    slower = bench.test(paced_add(1.08 * ten_microseconds), SMALL, "--against=HEAD")
    assert (slower.status, kinds(slower.result)) == (1, {"regression"}), slower
    assert slower.json["ranking"][1]["speedup"] == pytest.approx(1 / 1.08, rel=0.01)
    equal = bench.test(paced_add(ten_microseconds), SMALL, "--against=HEAD")
    timing = equal.result["timing"]
    assert (equal.status, equal.result["findings"]) == (0, [])
    assert timing["tick_ns"] * timing["launches_per_sample"] == pytest.approx(tick_ns, rel=1e-3)
    assert timing["tick_ns"] < 140 and timing["median_ns"] == pytest.approx(10_000, rel=0.015)
    strict = bench.test(paced_add(1.035 * ten_microseconds), SMALL, "--against=HEAD", "--max-slowdown=2%")
    assert kinds(strict.result) == {"regression"} and strict.result["timing"]["tick_ns"] < 56


def test_a_stored_run_is_a_baseline_only_for_its_like(bench):
    bench.use_h100(kernel="add-33554432")
    stored = bench.test(paced_add(1), SMALL).json["run_id"]
    assert kinds(bench.test(paced_add(1.1), SMALL, "--against", stored).result) == {"regression"}
    assert bench.test(paced_add(1), SMALL, "--against", f"run:{stored[:10]}").result["findings"] == []
    for pace, status, severity in (1.047, 0, "warning"), (1.053, 3, "error"):
        borderline = bench.test(paced_add(pace), SMALL, "--against", stored)
        assert (borderline.status, kinds(borderline.result, severity)) == (status, {"gate-inconclusive"})
    for change, words in ("--arg=n=2000", "n=1000 -> n=2000"), ("--mode=warm", "cold -> warm"), ("-tcpu", "device"):
        answer = bench.test(paced_add(1), SMALL, change, "--against", stored)
        assert answer.status == 3 and words in finding(answer.result, "not-comparable")["message"]


def test_two_runs_or_folders_are_compared_with_their_differences_first(bench):
    bench.use_h100(kernel="add-33554432")
    first = bench.test(paced_add(1), SMALL, "-o", "first").json
    second = bench.test(paced_add(1.1), SMALL, "-o", "second", "--nvcc-flag=--use_fast_math").json
    bench.write("saved.json", b"\xef\xbb\xbf" + json.dumps(second, indent=1).replace("\n", "\r\n").encode())
    for a, b in (first["run_id"], second["run_id"]), ("first", second["output_dir"]), (first["run_id"], "saved.json"):
        answer = bench.run("compare", "--a", a, "--b", b)
        later = answer.json["ranking"][1]
        assert (answer.status, later["change"], later["differences"]) == (
            0,
            "slower",
            ["flags: none -> --use_fast_math"],
        )
        assert later["speedup_ci95"][0] < 1 / 1.1 < later["speedup_ci95"][1]
    text = bench.plain("compare", "--a=first", "--b=second").stdout
    assert text.index("--use_fast_math") < text.index("0.909")
    assert bench.run("compare", "--a=first", "--b=second", "--max-slowdown=5%").status == 1

    resized = ["compare", "--a=first", "--b", bench.test(paced_add(0.5), "--arg=n=64").json["run_id"]]
    assert bench.run(*resized).json["winners"][0]["winner"] is None
    assert "No winner: they did not do the same work" in bench.plain(*resized).stdout

    on_cpu = bench.test(paced_add(1), SMALL, "--target=cpu").json["run_id"]
    mixed = bench.run("compare", "--a", first["run_id"], "--b", on_cpu).json["ranking"]
    assert [each["speedup"] for each in mixed if not each["baseline"]] == [None]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"results": [\n{"file": ', "bad.json:2: is not complete, valid JSON"),
        ('{"results": [{"file": 3}]}', "holds no kernel results"),
        ('{"results": []}', "list of results is empty"),
        ("[" * 100000, "nested too deeply"),
    ],
    ids=["cut", "wrong type", "empty", "deep"],
)
def test_a_damaged_report_is_refused(bench, content, words):
    assert words in bench.run("compare", "--a", bench.write("bad.json", content), "--b=bad.json").refusal()


@pytest.mark.parametrize("move", ["git mv", "mv", "committed"])
def test_a_moved_file_is_gated_against_its_older_self(bench, move):
    commit(bench, **{"old/fast.cu": TILED, "old/unrelated.cu": paced_add(1)})
    if move == "mv":
        (bench.folder / "old").rename(bench.folder / "new")
        (bench.folder / "new/fast.cu").unlink()
    else:
        bench.git("mv", "old", "new")
        bench.git("mv", "new/fast.cu", "new/transpose.cu")
    bench.write("new/transpose.cu", NAIVE)
    if move == "committed":
        bench.git("commit", "-qam", "move")
    answer = bench.run("test", "new/transpose.cu", "--against", "HEAD~" if move == "committed" else "HEAD")
    assert kinds(answer.result) == {"regression"}, answer


def test_the_older_version_gets_its_own_moved_headers_and_the_databases_flags(bench):
    kernel = '#include "pad.h"\n#include "generated.h"\nstatic_assert(CONFIGURED);\n' + TILED
    commit(bench, **{"src/kernel.cu": kernel, "headers/pad.h": "#define PAD 1\n"})
    bench.git("mv", "headers", "include")
    bench.write("include/pad.h", "#define PAD 0\n")
    bench.write("build/generated.h", "")
    entry = {"directory": ".", "file": "../src/kernel.cu", "command": "nvcc -DCONFIGURED -I../include"}
    bench.write("build/compile_commands.json", json.dumps([entry]))
    answer = bench.run("test", "src/kernel.cu", "--against=HEAD")
    assert kinds(answer.result) == {"regression"}, answer
