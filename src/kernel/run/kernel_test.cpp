#include "kernel/run/kernel_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/demangle.hpp"
#include "base/text.hpp"
#include "kernel/check/judge.hpp"
#include "kernel/run/advice.hpp"
#include "kernel/run/cuda_reference.hpp"
#include "kernel/run/engine_run.hpp"
#include "kernel/run/gpu_findings.hpp"

namespace warpgauge::kernel {
namespace {

/// Sums shorter than this round too little for the reference's own error to matter.
constexpr double long_sum = 1024;

/// A path in a comment or a config is relative to that file.
fs::path reference_path(const Given& given) {
  const fs::path path =
      given.place.file.empty() ? fs::path(given.text) : fs::path(given.place.file).parent_path() / given.text;
  if (!fs::exists(path))
    throw input_error("the reference " + display_path(path) + " does not exist", "check the path", given.place);
  read_user_text(path, 16 << 20);
  return display_path(path);
}

std::unique_ptr<Reference> make_reference(const fs::path& file, const Subject& subject, const Toolchain& toolchain,
                                          target::Session& session) {
  const std::string kind = lowercase(file.extension().native());
  if (kind == ".cu") return make_cuda_reference(file, subject, toolchain, session);
  if (kind == ".py") return make_python_reference(file, subject.signature(), subject.settings.timeout());
  if (kind == ".cpp" || kind == ".cc" || kind == ".cxx") {
    return make_cpp_reference(file, subject.signature(), toolchain, subject.module->summary.flags,
                              subject.settings.timeout());
  }
  throw input_error("the reference " + file.native() + " is of no known kind", "give a .cpp, .cu or .py file",
                    subject.settings.reference->place);
}

std::string describe_sizes(const Trial& trial, const Recipe& recipe, const Signature& signature) {
  std::vector<std::string> sizes;
  auto scalar = trial.summary.scalars.begin();
  for (std::size_t i = 0; i < recipe.slots.size(); ++i) {
    if (signature.slots[i].is_pointer) continue;
    if (recipe.slots[i].by_scale) sizes.push_back(fmt::format("{}={}", scalar->first, scalar->second));
    ++scalar;
  }
  return join(sizes, " ");
}

/// A buffer counts once for being read, and once for being written.
std::uint64_t bytes_moved(const Trial& trial, const Recipe& recipe) {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < trial.buffer_slots.size(); ++i) {
    const BufferUse& use = recipe.slots[trial.buffer_slots[i]].use;
    bytes += trial.plan.buffers[i].bytes() * ((use.reads || use.atomics ? 1 : 0) + (use.writes || use.atomics ? 1 : 0));
  }
  return bytes;
}

bool has_poisoned_integers(const Trial& trial) {
  return std::any_of(trial.plan.buffers.begin(), trial.plan.buffers.end(), [](const protocol::BufferPlan& buffer) {
    const auto is_integer = [](const protocol::Field& field) { return !is_float(field.type); };
    return buffer.fill.kind == protocol::Fill::Kind::poison &&
           std::any_of(buffer.element.fields.begin(), buffer.element.fields.end(), is_integer);
  });
}

/// Poison that both launches left alone is no difference.
bool outputs_differ(const Observation& a, const Observation& b) {
  for (std::size_t buffer = 0; buffer < a.actual.size(); ++buffer) {
    const std::string &first = a.actual[buffer], &second = b.actual[buffer];
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (first[i] != second[i] && (first[i] != a.initial[buffer][i] || second[i] != b.initial[buffer][i])) return true;
    }
  }
  return false;
}

void add_new(std::vector<Finding>& findings, const std::vector<Finding>& more) {
  for (const Finding& finding : more) {
    const auto same = [&](const Finding& known) {
      return known.kind == finding.kind && known.buffer == finding.buffer && known.place == finding.place;
    };
    if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(finding);
  }
}

}  // namespace

KernelTest::KernelTest(Subject subject, const Toolchain& toolchain, target::Session& session)
    : subject_(std::move(subject)), session_(session) {
  infer_launch(subject_);
  const Settings& settings = subject_.settings;
  static_cast<void>(settings.engine_check_list());
  auto seed = static_cast<std::uint64_t>(settings.seed.value_or(0));
  const bool on_gpu = session.device.gpu.has_value();
  // A launch that the user fixed fits only one size.
  const bool grid_is_fixed = !subject_.recipe.grid.inferred && subject_.recipe.grid.expression.text.find_first_not_of(
                                                                   "0123456789, ") == std::string::npos;
  const bool scales = subject_.recipe.has_inferred_sizes() && !grid_is_fixed;
  for (const Scale scale : {Scale::odd, Scale::round, Scale::tiny}) {
    if (scale != Scale::odd && !scales) break;
    Trial& trial = checks_.emplace_back(make_trial(subject_.recipe, subject_.signature(), scale));
    trial.add_launch({seed, false});
    trial.add_launch({seed + 1, true});
    // The first inputs again show whether a GPU repeats itself, and whether an integer is its poison by chance.
    if (on_gpu || has_poisoned_integers(trial)) trial.add_launch({seed, true});
    seed += 2;
  }
  if (on_gpu) {
    timed_ = make_trial(subject_.recipe, subject_.signature(), scales ? Scale::timed : Scale::odd);
    timed_->add_launch({seed});
    timed_->plan.timing = timing_plan(settings);
    timed_->summary.timed = true;
  }
  if (settings.reference) {
    reference_file_ = reference_path(*settings.reference);
    reference_ = make_reference(reference_file_, subject_, toolchain, session);
  }
}

std::vector<Finding> KernelTest::assess(const Trial& trial, std::vector<Observation>& launches, TestResult& result) {
  std::vector<Finding> findings;
  if (launches.size() > 2 && outputs_differ(launches.front(), launches.back())) {
    findings.push_back({.kind = "nondeterministic",
                        .severity = Severity::warning,
                        .message = "two launches on the same inputs gave outputs that differ",
                        .hint = "float atomics do that; otherwise, --target cpu finds races"});
  }
  const auto judged = [&] { return judge(trial, subject_.recipe, subject_.signature(), subject_.settings, launches); };
  try {
    for (Observation& launch : launches) {
      if (reference_) launch.expected = reference_->run(trial, launch, Rounding::nearest);
    }
    Judgement judgement = judged();
    // In a long float sum, the reference may be the one that is off.
    if (judgement.longest_sum >= long_sum && reference_->can_round()) {
      for (Observation& launch : launches) {
        launch.rounded_up = reference_->run(trial, launch, Rounding::up);
        launch.rounded_down = reference_->run(trial, launch, Rounding::down);
      }
      if (Judgement lenient = judged(); !has_error(lenient.findings)) {
        judgement = std::move(lenient);
        judgement.findings.push_back({.kind = "weak-check",
                                      .severity = Severity::warning,
                                      .message = "the outputs agree only within the reference's own rounding error",
                                      .place = {reference_file_},
                                      .hint = "accumulate in double in the reference"});
      }
    }
    if (result.tolerances.empty()) result.tolerances = std::move(judgement.tolerances);
    add_new(findings, judgement.findings);
  } catch (const ReferenceFailure& failure) {
    findings.push_back({.kind = "reference-failed", .message = failure.what(), .place = failure.place});
  }
  return findings;
}

const Trial* KernelTest::attempt(const std::vector<Trial>& trials, TestResult& result) {
  protocol::Plan plan{subject_.symbol, subject_.recipe.cooperative};
  for (const Trial& trial : trials) plan.cases.push_back(trial.plan);
  const auto start = std::chrono::steady_clock::now();
  outcome_ = call_runner(session_, *subject_.module, plan, subject_.settings, time_left_);
  time_left_ -= std::chrono::steady_clock::now() - start;

  add_new(result.findings, outcome_.findings);
  // After a fault the outputs mean nothing.
  const bool faulted = has_error(outcome_.findings);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    result.cases.push_back(trials[i].summary);
    if (faulted && i == outcome_.last_case) return &trials[i];
    if (faulted) continue;
    std::vector<Finding> findings = assess(trials[i], outcome_.launches[i], result);
    // The first trial is the telling one. A tiny one may well have a dull output.
    if (i > 0) std::erase_if(findings, [](const Finding& finding) { return finding.kind == "weak-check"; });
    add_new(result.findings, findings);
    if (has_error(result.findings)) return &trials[i];
  }
  return nullptr;
}

void KernelTest::time(TestResult& result) {
  const std::vector<Trial> trials = {*timed_};
  if (attempt(trials, result) != nullptr) {
    for (Finding& finding : result.findings) {
      if (finding.severity == Severity::error) finding.message = "in a timed launch, " + finding.message;
    }
    return explain_guesses(*timed_, result);
  }
  read_timing(*outcome_.timing, result);
  if (result.timing) result.timing->buffer_bytes = bytes_moved(*timed_, subject_.recipe);
  // The driver may have built the kernel anew, from its PTX.
  result.resources->registers = static_cast<int>(outcome_.resources->count("registers"));
  result.resources->occupancy = outcome_.resources->number("occupancy");
}

void KernelTest::explain_guesses(const Trial& failed, TestResult& result) {
  std::vector<std::string> guessed;
  for (const Setting& setting : result.settings) {
    if (setting.inferred)
      guessed.push_back(setting.flag == "arg" ? setting.value.substr(0, setting.value.find('='))
                                              : "the " + setting.flag);
  }
  if (guessed.empty()) return;
  const auto sizes = [&](const Trial& trial) { return describe_sizes(trial, subject_.recipe, subject_.signature()); };
  std::string note = fmt::format("{} {} guessed", join(guessed, ", "), guessed.size() == 1 ? "was" : "were");
  if (!sizes(failed).empty()) note += " (" + sizes(failed) + ")";
  note += ", so the fault may come from a guess; set them with --arg, --grid and --block";

  const bool hung =
      std::any_of(result.findings.begin(), result.findings.end(), [](auto& each) { return each.kind == "timeout"; });
  if (TestResult other;
      checks_.size() > 1 && &failed == checks_.data() && !hung && attempt({checks_[1]}, other) == nullptr) {
    note += fmt::format(". It passes at {}: it may handle only whole blocks", sizes(checks_[1]));
  }
  const std::set<std::string> independent = {"input-modified", "unsupported", "target-failed", "program-failed"};
  for (Finding& finding : result.findings) {
    if (finding.severity == Severity::error && !independent.contains(finding.kind)) finding.guess_note = note;
  }
}

TestResult KernelTest::run(TestResult result) {
  time_left_ = subject_.settings.timeout();
  result.kernel = kernel_display_name(subject_.symbol);
  result.build = subject_.module->summary;
  result.settings = subject_.recipe.settings(subject_.signature());
  const auto resources = subject_.module->resources.find(subject_.symbol);
  if (resources != subject_.module->resources.end()) result.resources = resources->second;
  if (reference_) result.reference = reference_file_;
  result.no_timing_reason = timed_ ? "the kernel did not pass its checks" : engine_gives_no_time;

  const Trial* failed = attempt(checks_, result);
  result.launches = outcome_.counted;
  if (failed != nullptr) {
    explain_guesses(*failed, result);
  } else if (timed_) {
    time(result);
  }
  if (!has_error(result.findings)) add_advice(result);
  tidy_places(result, subject_.place);
  return result;
}

}  // namespace warpgauge::kernel
