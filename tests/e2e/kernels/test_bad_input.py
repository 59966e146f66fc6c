import signal
import time

import pytest
from workbench import EXAMPLES, VECTOR_ADD, finding, kinds, processes_mentioning, settings

ADD = EXAMPLES / "vector_add.cu"
ENDLESS = """#include <cstdio>
__global__ void spin(volatile int* x) {
  while (*x != 123456789) {}
}
__global__ void babble(volatile int* x) {
  while (*x != 123456789) printf("%200d\\n", 1);
}
"""


@pytest.mark.parametrize(
    ("source", "file", "line", "words"),
    [
        (VECTOR_ADD.replace("A[i]", "a[i]"), "kernel.cu", 3, '"a" is undefined'),
        ('#include "broken.h"\n', "broken.h", 2, "expected"),
        ('__global__ void k() {\n  asm volatile("nonsense;");\n}', "kernel.cu", 2, "nonsense"),
        ("int main() {\n  return missing;\n}", "kernel.cu", 2, "missing"),
    ],
)
def test_compile_error_is_shown_at_the_users_line(bench, source, file, line, words):
    bench.write("broken.h", "\nint x = ;\n")
    answer = bench.test(source)
    error = finding(answer.result, "compile-error")
    assert (answer.status, error["file"], error["line"]) == (1, file, line)
    assert words in error["message"]
    bench.assert_nothing_left()


def test_endless_kernels_end_as_findings(bench):
    answer = bench.test(ENDLESS, "--timeout=2")
    assert answer.status == 1
    for name, line in ("spin", 3), ("babble", 6):
        result = answer.by_kernel[name]
        assert kinds(result) and kinds(result) <= {"timeout", "deadlock"}, answer
        assert result["findings"][0]["line"] in (line, line - 1)
    assert len(answer.stderr) < 3 << 20
    bench.assert_nothing_left()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_an_interrupt_leaves_no_process(bench, number, status):
    process = bench.start("exec", "--json", "--", "sh", "-c", "setsid sleep 1000 & echo started >&2; wait")
    assert process.stderr.readline() == "started\n"
    process.send_signal(number)
    stdout, _ = process.communicate(timeout=60)
    assert process.returncode == status
    if number != signal.SIGKILL:
        assert "interrupted" in stdout
        bench.assert_nothing_left()
    deadline = time.monotonic() + 60
    while processes_mentioning(f"TMPDIR={bench.folder}"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--arg M=5", "names no parameter"),
        ("--arg N", "has no value"),
        ("--arg N=1.5", "does not fit"),
        ("--arg N=3e9", "does not fit"),
        ("--arg N=N+1", "in terms of itself"),
        ("--arg N=[5]", "is a number"),
        ("--arg A=5", "in brackets"),
        ("--arg A=[n]", 'did you mean "N"'),
        ("--arg A=[N", "in brackets"),
        ("--arg A=[N]:zeroes", 'did you mean "zeros"'),
        ("--arg A=[N]:random(2,1)", "low end first"),
        ("--arg A=[-N]", "comes to -10007"),
        ("--arg N=2e9 --sampling never", "limit of 4 GiB"),
        ("--grid N/0", "divides by zero"),
        ("--grid 0", "from 1 to"),
        ("--block 1,2,3,4", "three parts"),
        ("--runs 0", "from 1 to"),
        ("--rtol nan", "--rtol cannot"),
        ("--timeout soon", "--timeout cannot"),
        ("--mode worm", 'did you mean "warm"'),
        ("--checks races", 'did you mean "race"'),
        ("--target gpu", "Targets: cpu, local"),
        ("--refrence x.py", 'did you mean "--reference"'),
        ("--runs", "--runs"),
        ("--reference absent.py", "does not exist"),
        ("--nvcc-flag=--bogus", "--bogus"),
        ("--config absent.yml", "absent.yml"),
        ("absent.cu", "absent.cu: cannot be read"),
        (".", "not a regular file"),
    ],
)
def test_wrong_flags_say_what_to_do(bench, flags, words):
    assert words in bench.run("test", ADD, *flags.split()).refusal()


def test_wrong_commands(bench):
    assert 'did you mean "test"' in bench.run("tset").refusal()
    assert "needs a FILE" in bench.run("test").refusal()
    assert "runs list" in bench.run("runs").refusal()
    assert "Example: warpgauge test" in bench.plain("test", "--help").stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\n// warpgauge: --blok 32\n" + VECTOR_ADD, 'kernel.cu:2: "--blok" is not a setting\ndid you mean "--block"'),
        ("// warpgauge: --arg 'A=[N]\n" + VECTOR_ADD, "kernel.cu:1: a quote"),
        ("// warpgauge: --arg n=5\n" + VECTOR_ADD, "kernel.cu:1: --arg n names no parameter"),
        (VECTOR_ADD + "// warpgauge: --arg N=5\n", "kernel.cu:5: no kernel follows"),
        ("", "no __global__ kernel"),
        (VECTOR_ADD.encode("utf-16"), "UTF-16"),
    ],
)
def test_wrong_sources(bench, source, words):
    assert words in bench.test(source).refusal()


def test_sources_as_people_save_and_name_them(bench):
    text = "\ufeff/* WarpGauge: --arg N=300 --rtol 5e-4 */\n" + VECTOR_ADD.replace("i < N", "i <= N")
    name = bench.write("my kernels/-it's $(touch owned) é.CU", text.replace("\n", "\r\n"))
    result = bench.run("test", "--", name).result
    fault = finding(result, "out-of-bounds")
    assert (settings(result)["N"], fault["file"], fault["line"]) == ("300", name, 4)
    assert list(bench.folder.rglob("owned")) == []


@pytest.mark.parametrize(("end", "space"), [("\r", " "), ("\n", "\xa0")], ids=["old line ends", "from a web page"])
def test_settings_hold_however_they_are_saved(bench, end, space):
    def saved(text):
        return text.replace("\n", end).replace(" ", space)

    bench.write("gpuci.yml", saved("# Mine\nargs:\n  N: 300\n"))
    given = settings(bench.test(saved("// Adds\n// warpgauge: --block 64\n") + VECTOR_ADD).result)
    assert (given["N"], given["block"]) == ("300", "64")


def test_config(bench):
    bench.write(
        "kernels/add.cu",
        "// warpgauge: --block 64\n" + VECTOR_ADD.replace("N)", "N * SCALE)").replace("int N * SCALE", "int N"),
    )
    bench.write(
        "gpuci.yml",
        """\ufefftargets:
  - {name: laptop, provider: CPU}
  - {name: lab, provider: local, gpu: A100}
warmup_runs: 3
benchmark_runs: 10
timeout: 6e1
nvcc_flags: ["-O3 -DSCALE=1"]
block: 32
files:
  kernels/*.cu:
    args: {N: 300, A: [N]}
""".replace("\n", "\r\n"),
    )
    both = bench.run("test", "kernels/add.cu")
    assert [(r["target"], r["verdict"]) for r in both.json["results"]] == [("laptop", "pass"), ("lab", "error")]
    assert both.status == 3
    assert {key: settings(both.json["results"][0])[key] for key in ("N", "block")} == {"N": "300", "block": "64"}
    assert settings(bench.run("test", "kernels/add.cu", "--target=cpu", "--block=128").result)["block"] == "128"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("timeout: 5\ntimout: 6\n", 'c.yml:2: "timout" is not a known key\ndid you mean "timeout"'),
        ("seed: 1\nseed: 2\n", 'c.yml:2: "seed" is given twice'),
        ("\nbenchmark_runs: many\n", "c.yml:2:"),
        (
            "targets:\n  - name: a\n    provider: locale\n",
            'c.yml:3: target "a" has provider "locale"\ndid you mean "local"',
        ),
        ("targets:\n  - name: a\n", "c.yml:2: this target has no provider"),
        ("targets: cpu\n", "must be a list"),
        ("a: [\n", "not valid YAML"),
        ("```yaml\nseed: 1\n```\n", "c.yml:1: begins with Markdown's"),
        ("a: &a [*a]\n", "nests them too deeply"),
    ],
)
def test_wrong_config(bench, text, words):
    assert words in bench.run("test", ADD, "--config", bench.write("c.yml", text)).refusal()
