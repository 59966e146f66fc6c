#include <algorithm>

#include "kernel/counters/collect.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/gpu_findings.hpp"
#include "kernel/run/kernel_test.hpp"

namespace warpgauge::kernel {
namespace {

/// A buffer counts once for being read, and once for being written.
std::uint64_t bytes_moved(const Trial& trial, const Recipe& recipe) {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < trial.buffer_slots.size(); ++i) {
    const BufferUse& use = recipe.slots[trial.buffer_slots[i]].use;
    bytes += trial.plan.buffers[i].bytes() * ((use.reads || use.atomics ? 1 : 0) + (use.writes || use.atomics ? 1 : 0));
  }
  return bytes;
}

}  // namespace

void KernelTest::take_timing(RunnerOutcome& outcome, std::size_t own_case) {
  result_.timing.reset();
  std::erase_if(result_.cases, [](const CaseSummary& shape) { return shape.timed; });
  RunnerOutcome own{.launches = {std::move(outcome.launches[own_case])}, .findings = outcome.findings};
  if (assess_all({*timed_}, own, result_) != nullptr) {
    for (Finding& finding : result_.findings) {
      if (finding.severity == Severity::error) finding.message = "in a timed launch, " + finding.message;
    }
    explain_guesses(*timed_, result_);
    return conclude();
  }
  TestResult timed{.device = result_.device};
  read_timing(outcome.timings.at(own_case), timed);
  add_new(result_.findings, timed.findings);
  result_.timing = std::move(timed.timing);
  if (result_.timing) result_.timing->buffer_bytes = bytes_moved(*timed_, subject_.recipe);
  if (!result_.timing) result_.no_timing_reason = timed.no_timing_reason;
  // The driver may have built the kernel anew, from its PTX.
  const protocol::Record& resources = outcome.resources.at(own_case);
  result_.resources->registers = static_cast<int>(resources.count("registers"));
  result_.resources->occupancy = resources.number("occupancy");
  conclude();
}

void KernelTest::time() {
  RunnerOutcome outcome = launch({*timed_}, *subject_.module, time_left_);
  take_timing(outcome, 0);
}

bool KernelTest::time_together(const std::vector<Candidate*>& all) {
  std::vector<KernelTest*> tests;
  for (Candidate* candidate : all) {
    if (tests.emplace_back(dynamic_cast<KernelTest*>(candidate)) == nullptr) return false;
  }
  protocol::TimingPlan timing = *timed_->plan.timing;
  timing.budget_s *= static_cast<double>(tests.size());
  while (!tests.empty()) {
    protocol::Plan plan;
    std::vector<const BuiltModule*> modules;
    Seconds timeout{};
    for (const KernelTest* test : tests) {
      protocol::Case& shape = plan.cases.emplace_back(test->timed_->plan);
      shape.kernel = modules.size();
      shape.timing = timing;
      plan.kernels.push_back(test->subject_.plan_entry());
      modules.push_back(test->subject_.module.get());
      timeout += test->time_left_;
    }
    RunnerOutcome outcome = call_runner(session_, modules, plan, subject_.settings, timeout);
    if (!has_error(outcome.findings) || tests.size() == 1) {
      for (std::size_t i = 0; i < tests.size(); ++i) tests[i]->take_timing(outcome, i);
      break;
    }
    // A fault in a shared process has no owner, so each is tried by itself.
    for (KernelTest* test : tests) test->time();
    if (std::erase_if(tests, [](const KernelTest* test) { return !test->passes(); }) == 0) return false;
  }
  return true;
}

void KernelTest::profile() {
  protocol::Case shape = timed_->plan;
  shape.timing.reset();
  const Settings& settings = subject_.settings;
  const protocol::Plan plan{{subject_.plan_entry()}, {shape}};
  collect_hardware_counters(stage_runner(session_, {subject_.module.get()}, plan, settings, settings.timeout()),
                            session_, result_);
  conclude();
}

}  // namespace warpgauge::kernel
