"""Every fault of tests/corpus is found at its marked lines, and every corrected twin is clean and right."""

import re

import pytest
from corpus import CORPUS, place_of, read_faults
from engine_programs import build, run

FAULTS = [fault for source in sorted(CORPUS.glob("*.cuh")) for fault in read_faults(source)]
each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return build(tmp_path_factory.mktemp("corpus") / "faulty", CORPUS / "corpus.cu", "-DFAULTY=1")


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    return build(tmp_path_factory.mktemp("corpus") / "corrected", CORPUS / "corpus.cu", "-DFAULTY=0")


@each_fault
def test_the_fault_is_found_at_its_lines(faulty, fault):
    for seed in range(3):
        findings = run(faulty, fault.name, seed=seed).findings
        at_a_marker = [found for found in findings if found["kind"] in fault.kinds and place_of(found) in fault.places]
        named = {place_of(part) for found in at_a_marker for part in [found, *found.get("related", [])]}
        assert fault.places and named >= fault.places, (seed, findings)


@each_fault
def test_the_twin_is_clean(corrected, fault):
    for seed in range(3):
        result = run(corrected, fault.name, seed=seed)
        assert (result.findings, result.status) == ([], 0), (seed, result.stderr)


@pytest.mark.parametrize(
    ("case", "severity", "message", "hint"),
    [
        (
            "event_recorded_before_the_work",
            "error",
            r"kernel consume \(line 16\) reads byte 0 .* kernel produce \(line 14\) writes it in another stream",
            "cudaEventRecord after kernel produce",
        ),
        (
            "interleaved_bytes_that_overlap_once",
            "error",
            "a memset .* writes byte 8190 ",
            "cudaStreamWaitEvent before a memset",
        ),
        (
            "graph_branch_joined_too_late",
            "error",
            "in another branch of the graph",
            "depend on the node of kernel set_ints",
        ),
        (
            "managed_total_read_before_the_wait",
            "error",
            "the host reads byte 4 .* kernel count_threads",
            "cudaStreamSynchronize",
        ),
        (
            "double_buffer_refilled_one_step_early",
            "error",
            "the host writes byte 0 .* a copy .* which reads it",
            "wait for a copy",
        ),
        ("async_copy_with_one_group_too_many_left_pending", "error", "may still be writing it", "wait for its group"),
        ("volatile_in_place_of_an_atomic", "error", "with nothing to order the two", "volatile neither"),
        ("last_block_with_no_acquire_fence", "warning", "with no fence after the flag", r"call __threadfence\(\)"),
        ("lock_taken_with_no_fence_after_it", "warning", r"block \(0,0,0\) writes .* with no fence", "acquire"),
        ("unwritten_tail_copied_back", "warning", "a copy to the host includes byte 1529 ", "the grid covers"),
    ],
)
def test_a_finding_names_both_sides_and_the_missing_wait(faulty, case, severity, message, hint):
    findings = [finding for finding in run(faulty, case).findings if finding["kind"] != "leak"]
    assert {finding["severity"] for finding in findings} == {severity}
    assert re.search(message, findings[0]["message"]) and re.search(hint, findings[0]["hint"]), findings


@pytest.mark.parametrize(
    ("check", "case"),
    [
        ("race", "transpose_without_a_barrier"),
        ("init", "counter_never_cleared"),
        ("sync", "barriers_in_both_branches"),
        ("leak", "workspace_allocated_in_a_loop"),
    ],
)
def test_a_check_runs_only_when_chosen(faulty, check, case):
    assert run(faulty, case, checks=f"bounds,{check}").findings
    assert run(faulty, case, checks="bounds").findings == []
