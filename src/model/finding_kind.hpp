#pragma once

// The kinds of finding. The table below is the only list of them: the enum, the names in results and the JSON Schema
// all come from it. To add a kind, add a row here and to docs/reference/results.md.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace warpgauge {

enum class Severity { error, warning, advice };

/// What a finding of severity `error` does to the verdict.
enum class OnError { fails, no_verdict };

// Each row has the enumerator, the name in results, the usual severity, the effect of an error, and the hint that is
// shown when a finding has none of its own.
// clang-format off
#define WARPGAUGE_FINDING_KINDS(KIND) \
  /* The code under test is wrong. */ \
  KIND(compile_error, "compile-error", error, fails, "") \
  KIND(launch_error, "launch-error", error, fails, "check the block, the grid and the shared memory against the device's limits") \
  KIND(wrong_result, "wrong-result", error, fails, "") \
  KIND(unwritten_output, "unwritten-output", error, fails, "check that the grid covers every element of the output") \
  KIND(input_modified, "input-modified", error, fails, "") \
  KIND(out_of_bounds, "out-of-bounds", error, fails, "") \
  KIND(index_overflow, "index-overflow", error, fails, "compute the index in 64 bits: cast one factor to size_t") \
  KIND(misaligned, "misaligned", error, fails, "align the address to the size of the access") \
  KIND(use_after_free, "use-after-free", error, fails, "free a buffer once, after all the work that uses it has finished") \
  KIND(host_access, "host-access", error, fails, "copy the data with cudaMemcpy, or allocate it with cudaMallocManaged") \
  KIND(uninitialized_read, "uninitialized-read", error, fails, "write the memory before reading it") \
  KIND(race, "race", error, fails, "order the two accesses, or make both atomic") \
  KIND(barrier_divergence, "barrier-divergence", error, fails, "every thread that a barrier expects must reach it") \
  KIND(invalid_operation, "invalid-operation", error, fails, "") \
  KIND(deadlock, "deadlock", error, fails, "") \
  KIND(assertion, "assertion", error, fails, "") \
  KIND(timeout, "timeout", error, fails, "") \
  KIND(program_failed, "program-failed", error, fails, "") \
  KIND(regression, "regression", error, fails, "") \
  /* Nothing could be learned about the code. */ \
  KIND(inconclusive, "inconclusive", error, no_verdict, "") \
  KIND(missing_dependency, "missing-dependency", error, no_verdict, "") \
  KIND(no_kernel, "no-kernel", error, no_verdict, "") \
  KIND(out_of_time, "out-of-time", error, no_verdict, "allow more time with --timeout, or use smaller sizes") \
  KIND(unsupported, "unsupported", error, no_verdict, "") \
  KIND(reference_failed, "reference-failed", error, no_verdict, "") \
  KIND(target_failed, "target-failed", error, no_verdict, "") \
  KIND(not_comparable, "not-comparable", error, no_verdict, "") \
  KIND(gate_inconclusive, "gate-inconclusive", error, no_verdict, "") \
  /* The check is weaker than it looks, or the code is suspect. */ \
  KIND(assumed_size, "assumed-size", warning, fails, "") \
  KIND(assumed_launch, "assumed-launch", warning, fails, "") \
  KIND(non_finite_output, "non-finite-output", warning, fails, "") \
  KIND(special_inputs, "special-inputs", warning, fails, "") \
  KIND(size_limit, "size-limit", warning, fails, "if the kernel is not meant for that size, say so with --assume; to test that size, give it with --arg") \
  KIND(single_block, "single-block", warning, fails, "") \
  KIND(ignored_setting, "ignored-setting", warning, fails, "") \
  KIND(engine_limit, "engine-limit", warning, fails, "") \
  KIND(weak_check, "weak-check", warning, fails, "") \
  KIND(nondeterministic, "nondeterministic", warning, fails, "") \
  KIND(assumes_contiguous, "assumes-contiguous", warning, fails, "call .contiguous() on it first, or use its strides") \
  KIND(patched, "patched", warning, fails, "") \
  KIND(not_tested, "not-tested", warning, fails, "") \
  KIND(leak, "leak", warning, fails, "free each allocation before the program exits") \
  KIND(invalid_free, "invalid-free", warning, fails, "free only the pointer that an allocation returned") \
  KIND(output_truncated, "output-truncated", warning, fails, "") \
  KIND(unchecked, "unchecked", warning, fails, "") \
  KIND(no_baseline, "no-baseline", warning, fails, "") \
  KIND(surviving_mutant, "surviving-mutant", warning, fails, "") \
  KIND(not_mutated, "not-mutated", warning, fails, "") \
  KIND(not_rented, "not-rented", warning, fails, "") \
  KIND(no_counters, "no-counters", warning, fails, "") \
  KIND(wave_size, "wave-size", warning, fails, "write the code in terms of warpSize") \
  KIND(incomplete, "incomplete", warning, fails, "") \
  /* A time may be wrong. */ \
  KIND(throttled, "throttled", warning, fails, "") \
  KIND(gpu_shared, "gpu-shared", warning, fails, "") \
  KIND(untimed_work, "untimed-work", warning, fails, "") \
  KIND(launch_latency, "launch-latency", warning, fails, "") \
  KIND(noisy, "noisy", warning, fails, "") \
  KIND(mode_changed, "mode-changed", warning, fails, "") \
  /* The code is right, but could be faster. */ \
  KIND(uncoalesced, "uncoalesced", advice, fails, "") \
  KIND(bank_conflict, "bank-conflict", advice, fails, "") \
  KIND(divergence, "divergence", advice, fails, "") \
  KIND(register_spill, "register-spill", advice, fails, "") \
  KIND(low_occupancy, "low-occupancy", advice, fails, "") \
  KIND(pageable_copy, "pageable-copy", advice, fails, "") \
  KIND(repeated_allocation, "repeated-allocation", advice, fails, "") \
  KIND(frequent_sync, "frequent-sync", advice, fails, "") \
  /* A model server's benchmark. */ \
  KIND(failed_requests, "failed-requests", error, fails, "") \
  KIND(server_died, "server-died", error, fails, "") \
  KIND(slo_missed, "slo-missed", error, fails, "") \
  KIND(interrupted, "interrupted", warning, fails, "") \
  KIND(skipped_rows, "skipped-rows", warning, fails, "") \
  KIND(chat_as_text, "chat-as-text", warning, fails, "") \
  KIND(client_lag, "client-lag", warning, fails, "") \
  KIND(client_cpu, "client-cpu", warning, fails, "") \
  KIND(concurrency_not_reached, "concurrency-not-reached", warning, fails, "") \
  KIND(no_usage, "no-usage", warning, fails, "") \
  KIND(short_output, "short-output", warning, fails, "") \
  KIND(input_length, "input-length", warning, fails, "") \
  KIND(not_streamed, "not-streamed", warning, fails, "") \
  KIND(cache_hits, "cache-hits", warning, fails, "") \
  KIND(few_samples, "few-samples", advice, fails, "")
// clang-format on

enum class FindingKind : std::uint8_t {
#define WARPGAUGE_ENUMERATOR(enumerator, ...) enumerator,
  WARPGAUGE_FINDING_KINDS(WARPGAUGE_ENUMERATOR)
#undef WARPGAUGE_ENUMERATOR
};

struct FindingKindInfo {
  const char* name;
  Severity usual_severity;
  OnError on_error;
  const char* hint;
};

inline constexpr auto finding_kinds = std::to_array<FindingKindInfo>({
#define WARPGAUGE_ROW(enumerator, name, severity, on_error, hint) {name, Severity::severity, OnError::on_error, hint},
    WARPGAUGE_FINDING_KINDS(WARPGAUGE_ROW)
#undef WARPGAUGE_ROW
});

constexpr const FindingKindInfo& info_of(FindingKind kind) { return finding_kinds.at(static_cast<std::size_t>(kind)); }
constexpr const char* name_of(FindingKind kind) { return info_of(kind).name; }

constexpr std::optional<FindingKind> finding_kind_named(std::string_view name) {
  for (std::size_t i = 0; i < finding_kinds.size(); ++i) {
    if (finding_kinds[i].name == name) return static_cast<FindingKind>(i);
  }
  return std::nullopt;
}

}  // namespace warpgauge
