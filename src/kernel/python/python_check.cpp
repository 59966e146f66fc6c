#include "kernel/python/python_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "kernel/check/class_traits.hpp"
#include "kernel/mutate/mutations.hpp"
#include "kernel/python/call_judge.hpp"
#include "kernel/python/python_sample.hpp"
#include "kernel/python/python_warnings.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/sampled_result.hpp"
#include "kernel/run/unchecked_parts.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::kernel {
namespace {

class PythonCheck {
 public:
  PythonCheck(const PythonEntry& entry, std::size_t number, bool saves_ptx = false)
      : test_(*entry.test),
        subject_(test_.subject),
        result_(*entry.result),
        job_(*test_.session, test_.python, test_.seed(), subject_.settings.timeout(), number) {
    job_.checks = subject_.settings.engine_check_list();
    plan();
    test_.add_inputs(job_, sets_);
    job_.add_calls("kernel", test_.tested(Scale::odd).code, calls_, false);
    if (saves_ptx) job_.save_ptx();
    add_sample_step(test_, job_);
    if (!subject_.reference) return;
    std::vector<CallPlan> calls = calls_;
    for (CallPlan& each : calls) each.options = test_.reference_code(sets_[each.set].scale).options;
    job_.add_calls("reference", test_.reference_code(Scale::odd).code, calls, true);
  }

  PythonJob& job() { return job_; }

  /// Adds a step that makes the kernel's calls again, with one of its PTX texts replaced.
  void add_mutant(const std::string& step, const std::string& original, const std::string& mutant, Seconds time_limit) {
    job_.add_calls(step, test_.tested(Scale::odd).code, calls_, false);
    job_.replace_ptx(original, mutant, time_limit);
  }

  /// Returns what the checks make of a mutant's step. Call it after conclude().
  TestResult judge_mutant(const std::string& step) {
    result_ = {};
    kernel_ = job_.read(step, "the kernel");
    match_gradients();
    take_engine_report();
    if (kernel_.failure && kernel_.last_call < calls_.size()) result_.findings.push_back(*kernel_.failure);
    if (!has_error(result_.findings)) judge();
    return result_;
  }

  /// Reads and judges the results. Call it after the job has run.
  void conclude() {
    if (!read()) return;
    test_.traits = kernel_.traits;
    result_.build->compiler = kernel_.traits.versions;
    drop_inputs_outside_the_domain();
    match_gradients();
    take_engine_report();
    if (has_error(result_.findings) && (kernel_.failure || withholds_any_verdict())) return;
    if (kernel_.failure && !reference_fails_first()) return result_.findings.push_back(*kernel_.failure);
    if (reference_.failure) {
      return result_.findings.push_back(as_reference_failure(*reference_.failure, subject_.reference->place()));
    }
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      if (find_call(kernel_, index) != nullptr || calls_[index].gradients || calls_[index].is_optional) continue;
      return result_.findings.push_back(
          {.kind = FindingKind::program_failed, .message = "the kernel's report lacks a call"});
    }
    judge();
    if (has_error(result_.findings)) return explain();
    add_python_warnings({&test_, &result_}, kernel_, reference_);
    judge_value_classes();
    if (has_error(result_.findings)) return;
    if (const auto& estimate = kernel_.engine.estimate; estimate && !estimate->kernels.empty())
      set_estimate(*estimate, sets_.front().inputs.summary, result_);
    read_sample_step(test_, job_, result_);
  }

 private:
  void add_call(std::size_t set, bool other_poison, bool watched = true) {
    calls_.push_back({set, other_poison, watched, test_.arguments.call_options(sets_[set].scale)});
  }

  void plan() {
    for (const Scale scale : {Scale::odd, Scale::round, Scale::tiny}) {
      if (scale != Scale::odd && !test_.leader().arguments.scales()) break;
      for (const bool other_poison : {false, true}) {
        sets_.push_back(test_.input_set(scale, test_.seed() + sets_.size()));
        add_call(sets_.size() - 1, other_poison);
      }
      if (scale == Scale::odd) add_call(0, true, false);
    }
    if (!subject_.reference) return;
    add_call(0, false);
    calls_.back().gradients = true;
    if (!subject_.maker) return plan_value_classes();
    sets_.push_back(test_.input_set(Scale::odd, test_.seed() + sets_.size(), true));
    add_call(sets_.size() - 1, false);
  }

  void plan_value_classes() {
    const auto follows_class = [](const GivenInput& input) {
      const auto* tensor = std::get_if<GivenTensor>(&input.content);
      return tensor != nullptr && tensor->buffer.fill.follows_class;
    };
    if (std::ranges::none_of(sets_.front().inputs.given, follows_class)) return;
    for (const ClassTraits& traits : value_classes) {
      sets_.emplace_back(test_.input_set(Scale::odd, test_.seed())).values = traits.values;
      add_call(sets_.size() - 1, false);
      calls_.back().is_optional = true;
    }
  }

  /// Special inputs can make right code lose digits, or pick another of several equal values. So only an error that is
  /// far beyond the tolerance counts, in a floating-point output.
  static bool is_gross_error(const Finding& finding) {
    if (finding.kind != FindingKind::wrong_result || !finding.mismatch) return false;
    const Mismatch& worst = *finding.mismatch;
    const double error = std::abs(worst.actual - worst.expected);
    return !std::isfinite(error) ||
           (worst.allowed_error > 0 &&
            error >
                std::min(1000 * worst.allowed_error, std::max(30 * worst.allowed_error, std::abs(worst.expected) / 2)));
  }

  void judge_value_classes() {
    for (std::size_t index = 0; index < calls_.size() && !has_error(result_.findings) && !test_.is_stateful; ++index) {
      if (!calls_[index].is_optional) continue;
      const ClassTraits& traits =
          *std::ranges::find(value_classes, sets_[calls_[index].set].values, &ClassTraits::values);
      const auto skip = [&](const char* reason) {
        result_.not_checked.push_back(fmt::format("inputs {}: {}", traits.inputs, reason));
      };
      const CallRecord *actual = find_call(kernel_, index), *expected = find_call(reference_, index);
      if (expected == nullptr || non_finite_share(*expected) > 0) {
        skip("the reference fails or is not finite on them");
        continue;
      }
      if (actual == nullptr) {
        skip("the kernel did not finish on them");
        continue;
      }
      std::vector<Finding> findings = judge_calls({pair(*actual)}, subject_.settings, result_.tolerances).findings;
      // Whole numbers have ties too, among which a kernel may pick another element than its reference.
      const bool has_ties = traits.values == protocol::ValueClass::whole;
      const auto gross = std::ranges::find_if(findings, is_gross_error);
      if (gross == findings.end() && has_error(findings)) {
        skip("the results differ by what rounding or ties may explain");
        continue;
      }
      result_.cases.front().value_classes.emplace_back(traits.name);
      if (gross == findings.end()) continue;
      blame_on_class({traits.values, traits.name, traits.inputs, traits.must_match && !has_ties}, *gross);
      result_.findings.push_back(std::move(*gross));
    }
  }

  /// Returns whether there were inputs to call anything on.
  bool read() {
    inputs_ = job_.read("inputs", "the making of the inputs");
    if (inputs_.failure) {
      const Place place = subject_.maker.value_or(subject_.code).place();
      Finding& finding = result_.findings.emplace_back(*inputs_.failure);
      // The kernel's own file does not even load.
      if (!inputs_.loaded && place.file == subject_.code.file->path) return false;
      if (!withholds_verdict(finding)) finding.message.insert(0, "the reference's inputs cannot be made: ");
      finding = as_reference_failure(finding, place);
      return false;
    }
    kernel_ = job_.read("kernel", "the kernel");
    if (subject_.reference) reference_ = job_.read("reference", "the reference");
    return true;
  }

  [[nodiscard]] bool is_altered(std::size_t index) const { return inputs_.altered_sets.at(calls_[index].set); }

  /// Negative inputs may be invalid, as for a logarithm. The reference's result shows whether they are.
  void drop_inputs_outside_the_domain() {
    const std::size_t last = calls_.size() - 1;
    const CallRecord *first = find_call(reference_, 0), *altered = find_call(reference_, last);
    if (!is_altered(last) || first == nullptr || reference_.last_call != last) return;
    if (altered != nullptr && non_finite_share(*altered) <= non_finite_share(*first)) return;
    calls_.pop_back();
    reference_.failure.reset();
    if (kernel_.last_call == last) kernel_.failure.reset();
  }

  /// Keeps only the gradients that both the kernel and the reference have.
  void match_gradients() {
    const std::size_t index = std::ranges::find(calls_, true, &CallPlan::gradients) - calls_.begin();
    const auto ours = std::ranges::find(kernel_.calls, index, &CallRecord::index);
    const auto theirs = std::ranges::find(reference_.calls, index, &CallRecord::index);
    if (!kernel_.no_gradients_reason.empty())
      result_.not_checked.push_back("gradients: the backward pass raises " + kernel_.no_gradients_reason);
    if (index == calls_.size() || ours == kernel_.calls.end()) return;
    if (theirs == reference_.calls.end()) {
      const std::string& reason = reference_.no_gradients_reason;
      result_.not_checked.push_back("gradients: the reference " + (reason.empty() ? "has none" : "raises " + reason));
      kernel_.calls.erase(ours);
      return;
    }
    const auto lacks = [](const CallRecord& call, const TensorRecord& gradient) {
      return std::ranges::count(call.outputs, gradient.name, &TensorRecord::name) == 0;
    };
    std::erase_if(ours->outputs, [&](const TensorRecord& each) { return lacks(*theirs, each); });
    std::erase_if(theirs->outputs, [&](const TensorRecord& each) {
      if (lacks(*ours, each)) result_.not_checked.push_back("the " + each.name + ": the backward pass returns None");
      return lacks(*ours, each);
    });
    for (CallRecord* call : {&*ours, &*theirs}) std::ranges::sort(call->outputs, {}, &TensorRecord::name);
  }

  void take_engine_report() {
    result_.launches = kernel_.engine.launches;
    add_new(result_.findings, kernel_.engine.findings);
    for (const std::string& entry : kernel_.engine.not_checked) {
      // The runner's own operators cause this entry too, so it is replaced with the list of the code's.
      if (!entry.starts_with(pytorch_operators_left_out)) result_.not_checked.push_back(entry);
    }
    std::set<std::string> operators;
    for (const std::string& name : kernel_.traits.operators) {
      if (!contains(name, "empty") && !contains(name, ".")) operators.insert(name);
    }
    if (!operators.empty() && !result_.launches.empty()) {
      result_.not_checked.push_back(fmt::format("{} ({}): they ran on the CPU, and the counters leave them out",
                                                pytorch_operators_left_out,
                                                join(std::vector(operators.begin(), operators.end()), ", ")));
    }
    if (const std::vector<std::string>& problem = kernel_.traits.without_engine; problem.size() == 2)
      result_.not_checked.push_back("what the code does on a CUDA device: " + problem[0] + "; " + problem[1]);
  }

  [[nodiscard]] bool withholds_any_verdict() const { return std::ranges::any_of(result_.findings, withholds_verdict); }

  /// Inputs on which the reference fails too say nothing of the kernel.
  [[nodiscard]] bool reference_fails_first() const {
    return reference_.failure && reference_.ran && kernel_.last_call && reference_.last_call <= kernel_.last_call;
  }

  [[nodiscard]] CallPair pair(const CallRecord& actual) const {
    const CallPlan& plan = calls_[actual.index];
    return {&actual, find_call(reference_, actual.index), {sets_[plan.set].seed, plan.other_poison}};
  }

  /// Returns whether the calls pass.
  bool judge_group(const std::vector<CallPair>& group, const std::string& circumstance) {
    const bool is_first = result_.cases.empty();
    const CallRecord& call = *group.front().actual;
    const InputSetPlan& set = sets_[calls_[call.index].set];
    // Outputs at other sizes have a different magnitude, which their own two calls are enough to estimate.
    const bool stands_alone = set.scale != Scale::odd && group.size() > 1;
    Judgement judgement =
        judge_calls(group, subject_.settings, stands_alone ? decltype(result_.tolerances)() : result_.tolerances);
    if (is_first) result_.tolerances = judgement.tolerances;

    const auto has_its_sizes = [&](const CaseSummary& each) { return each.scalars == set.inputs.summary.scalars; };
    auto summary = std::find_if(result_.cases.begin(), result_.cases.end(), has_its_sizes);
    if (summary == result_.cases.end()) summary = result_.cases.insert(summary, summarize_call(set, call));
    if (!calls_[call.index].gradients)
      for (const CallPair& each : group) summary->seeds.push_back(each.inputs.seed);

    for (Finding& finding : judgement.findings) {
      if (finding.severity != Severity::error && !is_first) continue;
      if (finding.severity == Severity::error && !call.configs.empty()) finding.message += ", under " + call.configs;
      finding.message.insert(0, circumstance);
      if (is_altered(call.index))
        finding.hint = "if only [0, 1) is meant, write torch.empty(...).uniform_() in get_inputs()";
      result_.findings.push_back(std::move(finding));
    }
    return !has_error(result_.findings);
  }

  void judge() {
    std::vector<const CallRecord*> judged;
    for (const CallRecord& call : kernel_.calls) {
      if (call.index >= calls_.size() || calls_[call.index].is_optional ||
          std::count(judged.begin(), judged.end(), &call) != 0)
        continue;
      std::vector<CallPair> group = {pair(call)};
      // The two seeds of one size are judged together, since a value is known to be unwritten only if it keeps both
      // poisons.
      const CallRecord* next = call.index + 1 < calls_.size() ? find_call(kernel_, call.index + 1) : nullptr;
      if (next != nullptr && !calls_[next->index].is_optional && !calls_[call.index].other_poison &&
          find_call(kernel_, call.index) == &call && same_layout(call, *next)) {
        group.push_back(pair(*judged.emplace_back(next)));
      }
      const char* circumstance = call.index == repeated_call ? "in an uninstrumented call, "
                                 : is_altered(call.index)    ? "with both signs in place of torch.rand's numbers, "
                                                             : "";
      if (!judge_group(group, circumstance)) return;
    }
    const CallRecord& first = *find_call(kernel_, 0);
    if (first.outputs.empty() && !changes_inputs(first)) {
      result_.findings.push_back(
          {.kind = FindingKind::unwritten_output, .message = "the kernel returns no tensor, and changes none"});
    }
  }

  void explain() {
    const CodeTraits& traits = kernel_.traits;
    for (Finding& finding : result_.findings) {
      if (finding.kind != FindingKind::wrong_result || !finding.mismatch) continue;
      if (subject_.code.definition->is_class && traits.weights != reference_.traits.weights) {
        finding.hint =
            "the model's weights differ from the reference's: create the same parameters, in the same order and way";
      }
    }
  }

  PythonKernel& test_;
  const PythonSubject& subject_;
  TestResult& result_;
  PythonJob job_;
  std::vector<InputSetPlan> sets_;
  std::vector<CallPlan> calls_;
  StepReport inputs_, kernel_, reference_;
};

}  // namespace

void check_python(const std::vector<PythonEntry>& entries) {
  std::vector<std::unique_ptr<PythonCheck>> checks;
  std::vector<PythonJob*> jobs;
  jobs.reserve(entries.size());
  for (const PythonEntry& each : entries) {
    jobs.push_back(&checks.emplace_back(std::make_unique<PythonCheck>(each, jobs.size()))->job());
  }
  if (!PythonJob::run_all(jobs) && entries.size() > 1) {
    // One of the kernels killed the runner, so each is checked separately.
    for (const PythonEntry& each : entries) check_python({each});
    return;
  }
  // Each check frees its tensors before the next one loads its own.
  for (auto& check : checks) std::exchange(check, nullptr)->conclude();
}

bool mutate_python(const PythonEntry& entry) {
  if (entry.test->session->device.gpu || entry.result->launches.empty()) return false;
  TestResult scratch = *entry.result;
  PythonKernel unsampled = *entry.test;
  unsampled.samples = false;
  PythonCheck original({&unsampled, &scratch}, 0, true);
  const auto start = std::chrono::steady_clock::now();
  original.job().run();
  // A mutant may hang. One that takes this much longer than the original counts as detected.
  const Seconds time_limit = std::min<Seconds>(entry.test->subject.settings.timeout(),
                                               Seconds(3) + 3 * (std::chrono::steady_clock::now() - start));

  scratch.findings.clear();
  PythonCheck check({&unsampled, &scratch}, 0);
  std::vector<Mutant> mutants;
  std::set<std::tuple<std::string, std::string, std::string>> tried;
  for (const std::string& text : original.job().saved_ptx("kernel")) {
    const ptx::Module module = ptx::parse(text);
    const std::set earlier = tried;
    for (const ptx::Function& function : module.functions) {
      if (!function.is_kernel) continue;
      for (Mutation& mutation : find_mutations(text, module, function)) {
        // Triton compiles a kernel again for each size and config, and one copy of each bug is enough.
        const std::tuple key(mutation.mutant.kind, mutation.mutant.place.text(), mutation.mutant.change);
        if (earlier.contains(key) || mutants.size() == max_mutations) continue;
        tried.insert(key);
        check.add_mutant("mutant" + std::to_string(mutants.size()), text, mutation.applied_to(text), time_limit);
        mutants.push_back(std::move(mutation.mutant));
      }
    }
  }
  check.job().run();
  check.conclude();
  entry.result->mutants.emplace();
  for (std::size_t i = 0; i < mutants.size(); ++i)
    add_mutant_outcome(std::move(mutants[i]), check.judge_mutant("mutant" + std::to_string(i)), *entry.result);
  return true;
}

}  // namespace warpgauge::kernel
