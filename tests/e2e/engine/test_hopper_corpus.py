"""The faults of tests/corpus that need Hopper or Blackwell are found, and their corrected twins are clean and right."""

from functools import cache

import pytest
from corpus import CORPUS, place_of, read_faults
from engine_programs import build, run

TARGETS = {"hopper": ("90a", "h100"), "blackwell": ("100a", "b200")}
# ptxas inserts the wait that this kernel lacks.
WARNINGS = {"accumulators_read_before_wgmma_wait"}

each_fault = pytest.mark.parametrize(
    ("family", "fault"),
    [
        pytest.param(family, fault, id=fault.name)
        for family in TARGETS
        for source in sorted((CORPUS / family).glob("*.cuh"))
        for fault in read_faults(source)
    ],
)


@pytest.fixture(scope="module")
def run_case(tmp_path_factory):
    @cache
    def program(family, faulty):
        output = tmp_path_factory.mktemp("corpus") / family
        return build(output, CORPUS / f"{family}.cu", f"-DFAULTY={faulty:d}", architecture=TARGETS[family][0])

    return lambda family, name, faulty, seed: run(program(family, faulty), name, seed=seed, gpu=TARGETS[family][1])


@each_fault
def test_the_fault_is_found_at_its_line(run_case, family, fault):
    severity = "warning" if fault.name in WARNINGS else "error"
    for seed in range(3):
        findings = run_case(family, fault.name, True, seed).findings
        matching = [found for found in findings if found["kind"] in fault.kinds and found["severity"] == severity]
        named = {place_of(part) for found in matching for part in [found, *found.get("related", [])]}
        assert fault.places and named >= fault.places, (seed, findings)


@each_fault
def test_the_twin_is_clean(run_case, family, fault):
    for seed in range(3):
        result = run_case(family, fault.name, False, seed)
        assert (result.findings, result.status) == ([], 0), (seed, result.stderr)
