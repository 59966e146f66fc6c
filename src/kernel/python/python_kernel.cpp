#include "kernel/python/python_kernel.hpp"

#include <algorithm>

#include "kernel/python/python_sample.hpp"
#include "kernel/python/tensor_types.hpp"

namespace warpgauge::kernel {
namespace {

/// Returns whether two definitions take the same inputs. One with `*args` names no inputs, so it matches any other.
bool take_the_same_inputs(const PythonDefinition& a, const PythonDefinition& b) {
  const auto required = [](const PythonDefinition& each) {
    return static_cast<std::size_t>(
        std::count_if(each.parameters.begin(), each.parameters.end(),
                      [](const PythonParameter& parameter) { return !parameter.is_option; }));
  };
  return a.parameters.empty() || b.parameters.empty() ||
         std::max(required(a), required(b)) <= std::min(a.parameters.size(), b.parameters.size());
}

/// Whether the code relies on a constant that has another value where the inputs are made.
bool assumes_another(const PythonCode& code, const PythonCode& maker, const std::string& name) {
  const PythonConstant *ours = code.file->constant(name), *theirs = maker.file->constant(name);
  const std::vector<std::string>& uses = code.definition->uses;
  return ours != nullptr && theirs != nullptr && ours->value != theirs->value &&
         std::count(uses.begin(), uses.end(), name) != 0;
}

}  // namespace

PythonKernel::PythonKernel(fs::path interpreter, PythonSubject tested, target::Session& on)
    : python(std::move(interpreter)),
      subject(std::move(tested)),
      requested(reduce_large_sizes(subject, on.device)),
      arguments(subject),
      session(&on) {}

bool PythonKernel::follow(const PythonKernel& baseline) {
  if (!take_the_same_inputs(*subject.code.definition, *baseline.subject.code.definition)) return false;
  PythonSubject follower = subject;
  follower.maker = baseline.subject.maker;
  if (!subject.reference) follower.reference = baseline.subject.reference.value_or(baseline.subject.code);
  const std::map<std::string, Given> own = arguments.given();
  for (const auto& [name, value] : baseline.arguments.input_settings()) {
    if (own.contains(name) && own.at(name).text != value.text) return false;
    if (value.text.empty() && follower.maker && assumes_another(subject.code, *follower.maker, name)) return false;
    if (!value.text.empty()) follower.settings.arguments.push_back({name + "=" + value.text, value.place});
  }
  try {
    arguments = PythonArguments(follower);
  } catch (const Error&) {
    return false;
  }
  baseline_ = &baseline;
  uses_baseline_reference_ = !subject.reference;
  subject = std::move(follower);
  return true;
}

InputSetPlan PythonKernel::input_set(Scale scale, std::uint64_t seed, bool uneven) const {
  return {scale, seed, uneven, leader().arguments.make_case(scale)};
}

void PythonKernel::add_inputs(PythonJob& job, const std::vector<InputSetPlan>& sets) const {
  const auto& maker = leader().subject.maker;
  job.add_inputs(maker ? std::optional(leader().load(*maker)) : std::nullopt, subject.code, sets);
}

ContenderPlan PythonKernel::tested(Scale scale) const { return {load(subject.code), arguments.call_options(scale)}; }

ContenderPlan PythonKernel::reference_code(Scale scale) const {
  // The baseline keeps its own block size, or a sweep would compare each variant with itself.
  if (uses_baseline_reference_ && subject.reference) return baseline_->reference_code(scale);
  return {load(subject.reference.value_or(subject.code)), arguments.call_options(scale)};
}

Finding as_reference_failure(Finding failure, const Place& fallback) {
  if (failure.place.file.empty()) failure.place = fallback;
  if (withholds_verdict(failure)) return failure;
  failure.kind = FindingKind::reference_failed;
  if (!failure.message.starts_with("the reference")) failure.message.insert(0, "the reference failed: ");
  return failure;
}

CaseSummary summarize_call(const InputSetPlan& set, const CallRecord& call) {
  CaseSummary summary = set.inputs.summary;
  for (const TensorRecord& input : call.inputs) {
    summary.element_counts.emplace_back(input.name, input.after->size() / tensor_element(input.type).size);
  }
  return summary;
}

}  // namespace warpgauge::kernel
