"""The substitute CUDA libraries, under the programs of tests/cuda/programs."""

import re
import shutil
import subprocess
from collections import defaultdict
from functools import cache

import pytest
from engine_programs import ENGINE, ROOT, build, cases_in, exports, nvcc, run

PROGRAMS = ROOT / "tests/cuda/programs"
H100 = ROOT / "tests/data/h100"
REBUILD = "-cudart shared -lineinfo -gencode arch=compute_80,code=compute_80"
TINY = """#include <cstdio>
__global__ void greet() { printf("hello\\n"); }
int main() { for (int i = 0; i < 3; ++i) greet<<<1, 1>>>(); return cudaDeviceSynchronize(); }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    options = {"separate": [PROGRAMS / "separate_part.cu", "-rdc=true", "--default-stream", "per-thread"]}

    @cache
    def built(name):
        architecture = 90 if name == "matrix" else 80
        return build(folder / name, PROGRAMS / f"{name}.cu", *options.get(name, []), architecture=architecture)

    return built


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.cu").write_text(TINY)
    return tmp_path / "tiny.cu"


CORRECT = [("runtime", case) for case in cases_in(*sorted((PROGRAMS / "runtime").glob("*.cuh")))] + [
    (name, case) for name in ("libraries", "matrix", "separate") for case in cases_in(PROGRAMS / f"{name}.cu")
]


@pytest.mark.parametrize(("name", "case"), CORRECT)
def test_correct_code_passes_with_no_finding(program, name, case):
    for seed in range(3 if name == "libraries" else 1):
        result = run(program(name), case, devices=2, seed=seed)
        assert (result.findings, result.status) == ([], 0), (seed, result.stderr)


def test_streams_race_exactly_when_cudas_rules_leave_a_conflict_unordered(program):
    results = [run(program("random_streams"), str(seed)) for seed in range(150)]
    found = ["race\n" if result.findings else "clean\n" for result in results]
    assert found == [result.stdout for result in results]
    assert 30 < found.count("race\n") < 120


MISUSES = [
    (number, *marker.groups())
    for number, line in enumerate((PROGRAMS / "misuse.cu").read_text().splitlines(), 1)
    if (marker := re.search(r"; +// finding: ([a-z-]+): (.*)", line))
]


@pytest.mark.parametrize(("case", "expected"), list(zip(cases_in(PROGRAMS / "misuse.cu"), MISUSES, strict=True)))
def test_misuse_is_a_finding_at_its_line(program, case, expected):
    line, kind, words = expected
    [finding] = run(program("misuse"), case).findings
    assert (finding["kind"], finding["line"]) == (kind, line)
    assert words in finding["message"]


def test_printf_keeps_its_place_among_the_hosts_output(program):
    assert run(program("runtime"), "printf_appears_at_the_next_wait").stdout == "launched\nfrom the device 7\ndone\n"


def test_every_launch_is_counted_and_only_the_first_has_lines(program):
    launches = run(program("runtime"), "more_launches_than_the_queue_holds").launches
    assert sum(launch["calls"] for launch in launches) == 3000
    assert len(launches) < 100
    assert [bool(launch["lines"]) for launch in launches] == [True] + [False] * (len(launches) - 1)


@pytest.mark.parametrize(("case", "conflicts"), [("rows_in_the_same_banks", 4 * 7), ("rows_padded_apart", 0)])
def test_ldmatrix_counts_bank_conflicts_for_each_matrix(program, case, conflicts):
    [launch] = run(program("matrix"), case).launches
    assert launch["counters"]["shared_load_conflicts"] == conflicts


def rows_of(name):
    return [line.split("\t") for line in (H100 / name).read_text().splitlines() if not line.startswith("#")]


# The H100 lets these pass, and the engine reports them.
HIDDEN_FAULTS = {
    "store 1 past 400 bytes": "out-of-bounds",
    "store 1 MiB past 400 bytes": "out-of-bounds",
    "store after free, a neighbour live": "use-after-free",
}


@pytest.mark.parametrize("row", rows_of("errors.tsv"), ids=lambda row: row[0])
def test_mistakes_are_answered_as_on_an_h100(program, row):
    mistake, *expected = row
    result = run(program("mistakes"), mistake)
    answers = result.stdout.split()
    assert result.status == 0, result.stderr
    if mistake in HIDDEN_FAULTS:
        assert HIDDEN_FAULTS[mistake] in [finding["kind"] for finding in result.findings]
    elif mistake == "distance between two 1-byte mallocs":
        # Allocations are as aligned, and farther apart, so that an overrun of one never lands in the next.
        assert int(answers[0]) % int(expected[0]) == 0 and int(answers[0]) > int(expected[0])
    else:
        assert answers == expected


WARP_ROWS = defaultdict(list)
for form, _lane, inputs, outputs in rows_of("warp.tsv"):
    WARP_ROWS[form].append((inputs, outputs.split()))


@pytest.mark.parametrize("form", WARP_ROWS)
def test_warp_instructions_match_an_h100(program, form):
    result = run(program("warp"), form.removesuffix(".approx"), stdin="\n".join(row[0] for row in WARP_ROWS[form]))
    assert (result.findings, result.status) == ([], 0), result.stderr
    for line, (_, expected) in zip(result.stdout.splitlines(), WARP_ROWS[form], strict=True):
        assert line.split()[: len(expected)] == expected


@pytest.mark.parametrize(("mode", "runtime"), [("none", 13), ("speed", 12), ("size", 13)])
def test_fatbins_of_every_compression_run(tiny, mode, runtime):
    result = run(build(tiny.with_suffix(""), tiny, f"--compress-mode={mode}", runtime=runtime))
    assert (result.stdout, result.findings, result.status) == ("hello\n" * 3, [], 0)


def test_a_damaged_fatbin_is_refused_with_its_place(tiny):
    path = build(tiny.with_suffix(""), tiny, "--compress-mode=size")
    path.write_bytes(path.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"\0\0\0\0"))
    result = run(path)
    [finding] = result.findings
    assert finding["kind"] == "unsupported" and "damaged at byte 16" in finding["message"]
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [(["-cudart", "static"], "linked in statically"), (["-cudart", "none", "-code=sm_80"], "only sm_80")],
)
def test_a_program_that_cannot_run_is_told_how_to_rebuild(tiny, options, words):
    nvcc(
        tiny,
        "-arch=compute_80",
        *options,
        f"-L{ENGINE}",
        *(["-l:libcudart.so.13"] * ("none" in options)),
        "-o",
        tiny.with_suffix(""),
    )
    finding = run(tiny.with_suffix("")).findings[0]
    assert finding["kind"] == "unsupported" and words in finding["message"] and REBUILD in finding["hint"]


def test_a_report_that_cannot_be_written_is_no_pass(tiny):
    result = run(build(tiny.with_suffix(""), tiny), report="/dev/full")
    assert result.status == 3 and "cannot write the report /dev/full: No space" in result.stderr


@pytest.mark.parametrize("setting", [{"checks": "races"}, {"seed": "-1"}, {"devices": 0}, {"timeout": "soon"}])
def test_a_bad_setting_is_named(program, setting):
    result = run(program("runtime"), "device_describes_itself", **setting)
    [(name, value)] = setting.items()
    assert result.status == 1
    assert f"WARPGAUGE_ENGINE_{name.upper()}" in result.findings[0]["message"]
    assert f'"{value}"' in result.findings[0]["message"]


def test_findings_go_to_stderr_without_a_report(program):
    assert re.search(r"misuse.cu:\d+: use-after-free: ", run(program("misuse"), "double_free", report="").stderr)


def test_the_runtime_exports_all_that_nvidias_does():
    assert exports(ROOT / ".deps/cuda/lib/libcudart.so.13") - exports(ENGINE / "libcudart.so.13") == set()


@pytest.mark.parametrize("library", sorted(ENGINE.glob("libcu*")), ids=lambda path: path.name)
def test_libraries_export_only_cudas_names(library):
    assert [name for name in exports(library) if not name.startswith(("cu", "__cuda", "warpgauge"))] == []


def test_the_folder_stands_alone(program, tmp_path):
    copy = shutil.copytree(ENGINE, tmp_path / "engine")
    assert run(program("runtime"), "driver_and_runtime_share_memory_and_kernels", libraries=copy).status == 0
    for library in copy.glob("lib*"):
        needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))
        system = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "ld-linux", "libasan.", "libubsan.", "libtsan.")
        assert [name for name in needed if not name.startswith((*system, "libwarpgauge_engine."))] == []
