#include "model/test_result.hpp"

#include <algorithm>
#include <array>

#include "model/uncounted.hpp"

namespace warpgauge {

bool withholds_verdict(const Finding& finding) {
  return finding.severity == Severity::error && info_of(finding.kind).on_error == OnError::no_verdict;
}

Verdict TestResult::verdict() const {
  Verdict result = skipped ? Verdict::skipped : Verdict::pass;
  for (const Finding& finding : findings) {
    if (withholds_verdict(finding)) {
      result = Verdict::error;
    } else if (finding.severity == Severity::error) {
      return Verdict::fail;
    }
  }
  return result;
}

std::string TestResult::label() const {
  return (id.empty() ? file : id) + (kernel.empty() ? "" : ": " + kernel) +
         (variant.empty() ? "" : " (" + variant + ")");
}

const char* TestResult::no_estimate_reason() const {
  return device && device->gpu        ? "it ran on a GPU; --estimate or --target cpu gives one"
         : launches.empty()           ? "no kernel ran on the CPU engine"
         : verdict() != Verdict::pass ? "it did not pass"
                                      : "the cost model was not run";
}

std::optional<Counters> TestResult::total_counters() const {
  if (launches.empty()) return std::nullopt;
  if (!cases.empty()) return launches.front().counters;
  Counters total;
  for (const LaunchRecord& launch : launches) {
    for (const auto& [name, field] : counter_fields) {
      const std::uint64_t count = launch.counters.*field;
      total.*field = count == uncounted || total.*field == uncounted ? uncounted : total.*field + launch.calls * count;
    }
  }
  return total;
}

const char* name_of(Verdict verdict) { return verdict_names.at(static_cast<std::size_t>(verdict)); }

const char* name_of(Severity severity) {
  return std::array{"error", "warning", "advice"}.at(static_cast<std::size_t>(severity));
}

ExitCode exit_code_of(const std::vector<TestResult>& results) {
  ExitCode code = ExitCode::passed;
  for (const TestResult& result : results) {
    if (result.verdict() == Verdict::fail) return ExitCode::failed;
    if (result.verdict() == Verdict::error) code = ExitCode::no_verdict;
  }
  return code;
}

}  // namespace warpgauge
