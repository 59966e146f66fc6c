#include "kernel/python/python_sample.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernel/infer/size_reduction.hpp"
#include "kernel/run/sampled_result.hpp"

namespace warpgauge::kernel {
namespace {

constexpr double most_whole_input_bytes = 192 << 20, quick_input_bytes = 2 << 20;

bool has_sample(const PythonKernel& test) {
  const PythonKernel& leader = test.leader();
  return test.samples && !test.session->device.gpu && !leader.subject.maker && !test.subject.settings.never_samples() &&
         (leader.requested || leader.arguments.scales());
}

PythonCase sampled_inputs(const PythonKernel& test) {
  const PythonKernel& leader = test.leader();
  return leader.requested ? leader.requested->make_case(Scale::odd) : leader.arguments.make_case(Scale::timed);
}

}  // namespace

std::optional<PythonArguments> reduce_large_sizes(PythonSubject& subject, const Device& device) {
  const Settings& settings = subject.settings;
  if (device.gpu || subject.maker || settings.never_samples()) return std::nullopt;
  PythonArguments requested(subject, device.model().memory_bytes);
  const double bytes = requested.make_case(Scale::odd).tensor_bytes();
  if (bytes <= (settings.always_samples() ? quick_input_bytes : most_whole_input_bytes)) return std::nullopt;
  NamedSizes sizes;
  for (const auto& [name, value] : requested.input_settings()) {
    if (value.text.empty() || contains(value.text, "[") || !names_in(value.text).empty()) continue;
    if (const Number size = evaluate(value, {}); size >= 1 && size == std::trunc(size))
      sizes[name] = static_cast<std::uint64_t>(size);
  }
  PythonSubject reduced = subject;
  double reduced_bytes = bytes;
  for (const NamedSizes& smaller : reductions_of(sizes)) {
    if (reduced_bytes <= quick_input_bytes) break;
    reduced = subject;
    for (Given& argument : arguments_for(smaller)) reduced.settings.arguments.push_back(std::move(argument));
    reduced_bytes = PythonArguments(reduced, device.model().memory_bytes).make_case(Scale::odd).tensor_bytes();
  }
  if (reduced_bytes > std::min(most_whole_input_bytes, bytes / 2)) return std::nullopt;
  subject = std::move(reduced);
  return requested;
}

void add_sample_step(const PythonKernel& test, PythonJob& job) try {
  if (!has_sample(test)) return;
  ContenderPlan tested = test.tested(test.leader().requested ? Scale::odd : Scale::timed);
  if (test.requested) tested.options = test.requested->call_options(Scale::odd);
  job.add_sample(tested, sampled_inputs(test), test.leader().requested ? thorough_sample_budget : quick_sample_budget);
} catch (const Error& error) {
  // The tensors are past their limit at the size for timing.
  if (error.code() != ExitCode::bad_input) throw;
}

void read_sample_step(const PythonKernel& test, PythonJob& job, TestResult& result) {
  if (!has_sample(test) || result.launches.empty()) return;
  StepReport step = job.read("sample", "the sampled call");
  if (!step.ran) return;
  SampledOutcome outcome{
      std::move(step.engine.findings), {}, std::move(step.engine.sample), std::move(step.engine.estimate)};
  // What follows a sampled launch works on incomplete data, so only a lone launch's faults are surely the kernel's.
  const bool is_lone_launch = result.launches.size() == 1 && result.launches.front().calls == 1;
  const auto is_certain = [&](const Finding& finding) {
    return finding.kind == FindingKind::index_overflow || (is_lone_launch && test.leader().requested);
  };
  if (step.failure && std::ranges::count(outcome.findings, step.failure->kind, &Finding::kind) == 0)
    outcome.findings = {{.kind = FindingKind::inconclusive, .message = step.failure->message}};
  if (outcome.estimate && outcome.estimate->kernels.empty()) outcome.estimate.reset();
  const CaseSummary size = sampled_inputs(test).summary;
  if (test.leader().requested) return add_requested_sample(std::move(outcome), size, is_certain, result);
  add_inferred_sample(std::move(outcome), size, is_certain, result);
}

}  // namespace warpgauge::kernel
