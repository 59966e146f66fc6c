#include <algorithm>
#include <map>
#include <utility>

#include "kernel/mutate/mutations.hpp"

namespace warpgauge::kernel {
namespace {

Finding survivor_finding(const Mutant& mutant, bool checks_values) {
  constexpr const char* unneeded =
      "it may not be needed; or choose sizes that reuse each stage, and use the CPU engine";
  static const std::map<std::string, std::pair<const char*, const char*>> words = {
      {"dropped-barrier", {"this barrier is dropped", "it may not be needed; or try more threads, and --checks all"}},
      {"dropped-store", {"this store is dropped", "choose sizes and inputs that reach it, or tighten the tolerance"}},
      {"dropped-wait", {"this wait is dropped", unneeded}},
      {"dropped-fence", {"this proxy fence is dropped", unneeded}},
      {"dropped-commit", {"this commit is dropped", unneeded}},
      {"dropped-arrival", {"this arrival is dropped", unneeded}},
      {"flipped-parity", {"this wait is for the other phase", unneeded}},
      {"wrong-transaction-count",
       {"this transaction count is too small", "choose sizes that reach it, and use the CPU engine"}},
      {"off-by-one", {"this bound is off by one", "choose sizes and inputs that meet the bound exactly"}},
      {"swapped-operands", {"two operands here are swapped", "choose less even inputs, or tighten the tolerance"}}};
  const auto& [fault, hint] = words.at(mutant.kind);
  return {.kind = FindingKind::surviving_mutant,
          .message = std::string("the test still passes when ") + fault + " (" + mutant.change + ")",
          .place = mutant.place,
          .hint = checks_values ? hint : "values were not checked: add --reference FILE"};
}

}  // namespace

void add_mutant_outcome(Mutant mutant, const TestResult& verdict, TestResult& result, Tested tested) {
  if (verdict.verdict() == Verdict::error) return;
  const auto error = std::ranges::find(verdict.findings, Severity::error, &Finding::severity);
  if (error != verdict.findings.end()) mutant.caught_by = name_of(error->kind);
  const auto is_its_like = [&](const Mutant& other) {
    return other.caught_by.empty() && other.kind == mutant.kind && other.place == mutant.place;
  };
  if (mutant.caught_by.empty() && std::ranges::none_of(*result.mutants, is_its_like))
    result.findings.push_back(survivor_finding(mutant, tested == Tested::program || result.reference));
  result.mutants->push_back(std::move(mutant));
}

}  // namespace warpgauge::kernel
