"""The main fields of the commands' JSON. The dictionaries hold all the others too."""

from typing import Any, Literal, NotRequired, TypedDict

Verdict = Literal["pass", "fail", "error", "skipped"]


class Finding(TypedDict):
    kind: str
    severity: Literal["error", "warning", "advice"]
    message: str
    file: str | None
    line: int | None


class Timing(TypedDict):
    median_ns: float
    mean_ns: float
    min_ns: float
    max_ns: float
    ci95_ns: list[float] | None
    samples: int
    noise: float | None
    mode: str


class Estimate(TypedDict):
    gpu: str
    time_ns: float
    bound_by: str


class Sampled(TypedDict):
    blocks_run: int
    blocks: int


class KernelResult(TypedDict):
    file: str
    kernel: str | None
    target: str
    device: dict[str, Any] | None
    verdict: Verdict
    reference: str | None
    compile_ns: int | None
    findings: list[Finding]
    timing: Timing | None
    counters: dict[str, int] | None
    estimate: Estimate | None
    sampled: Sampled | None


class Standing(TypedDict):
    file: str
    verdict: Verdict
    speedup: float | None
    speedup_ci95: list[float] | None
    estimated_speedup: float | None


class KernelReport(TypedDict):
    schema: int
    run_id: str | None
    results: list[KernelResult]
    ranking: NotRequired[list[Standing]]


class Cheat(TypedDict):
    kind: Literal["pytorch-fallback", "lower-precision", "cached-output", "deferred-output", "patched"]
    message: str
    allowed: bool


class AnswerTiming(TypedDict):
    gpu: str
    median_ns: float
    reference_median_ns: float | None
    speedup: float | None


class AnswerResult(TypedDict):
    id: str
    verdict: Verdict
    cheats: list[Cheat]
    findings: list[Finding]
    cases: list[dict[str, Any]]
    not_checked: list[str]
    counters: dict[str, int] | None
    timing: AnswerTiming | None


class JudgeReport(TypedDict):
    schema: int
    summary: dict[str, Any]
    answers: list[AnswerResult]
    malformed: list[dict[str, Any]]


class KernelTotal(TypedDict):
    name: str
    calls: int
    total_ns: int


class Trace(TypedDict):
    file: str
    rank: int | None
    truncated: bool
    incomplete: bool
    merged: bool
    skipped: dict[str, int]
    device_events: int
    span_ns: int
    busy_ns: int
    idle_ns: int
    compute_ns: int
    communication_ns: int
    exposed_communication_ns: int
    memory_ns: int
    kernels: list[KernelTotal]
    gaps: list[dict[str, Any]]
    idle_by_cause_ns: dict[str, int]


class TraceReport(TypedDict):
    schema: int
    run_id: str | None
    traces: list[Trace]
