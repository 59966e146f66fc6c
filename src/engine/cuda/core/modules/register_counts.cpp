#include "engine/cuda/core/modules/register_counts.hpp"

#include "base/text.hpp"
#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/modules/ptxas.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"

namespace warpgauge::cuda {

std::optional<std::uint32_t> RegisterCounts::of(const std::string& kernel) {
  const Answer answer = answer_for(kernel, true);
  if (!answer.not_checked.empty()) report_not_checked(answer.not_checked);
  return answer.use ? std::optional(answer.use->registers) : std::nullopt;
}

std::optional<RegisterUse> RegisterCounts::use_of(const std::string& kernel, bool may_run_ptxas) {
  return answer_for(kernel, may_run_ptxas).use;
}

RegisterCounts::Answer RegisterCounts::answer_for(const std::string& kernel, bool may_run_ptxas) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = known_.find(kernel); known != known_.end()) return known->second;
  if (const auto use = needs_ptxas_.contains(kernel) ? std::nullopt : find_without_ptxas(kernel))
    return known_[kernel] = {use};
  needs_ptxas_.insert(kernel);
  return may_run_ptxas ? known_[kernel] = ask_ptxas(kernel) : Answer();
}

std::optional<RegisterUse> RegisterCounts::find_without_ptxas(const std::string& kernel) const {
  if (const auto built = code_->registers.find(kernel); built != code_->registers.end()) return built->second;
  const std::string comment = register_count_comment(kernel);
  for (const PtxPart& part : code_->parts) {
    const std::size_t at = part.text.rfind(comment);
    if (at != std::string::npos) return parse_register_use(std::string_view(part.text).substr(at + comment.size()));
  }
  return std::nullopt;
}

RegisterCounts::Answer RegisterCounts::ask_ptxas(const std::string& kernel) const try {
  const bool is_linked = code_->parts.size() > 1;
  for (const PtxPart& part : code_->parts) {
    // Another part may declare the kernel in order to launch it.
    if (is_linked &&
        (!contains(part.text, ".entry " + kernel + "(") || contains(part.text, ".extern .entry " + kernel + "(")))
      continue;
    Answer answer{count_registers_with_ptxas(part, kernel, modelled_gpu().architecture, is_linked)};
    if ((is_linked || contains(part.ptxas_options, "--compile-only")) && contains(part.text, ".func")) {
      answer.not_checked =
          "the registers of separately compiled device functions: the program has no machine code for the " +
          std::string(modelled_gpu().name) + ", so only each kernel's own registers were counted";
    }
    return answer;
  }
  throw environment_error("the kernel's PTX was not found", "build every object with PTX");
} catch (const Error& error) {
  return {.not_checked = "register limits on launches and occupancy: " + error.message() + "; " + error.hint()};
}

}  // namespace warpgauge::cuda
