#include "judge/worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/replacing.hpp"
#include "base/text.hpp"
#include "judge/problem_formats.hpp"
#include "kernel/job.hpp"
#include "target/toolchains/find_python.hpp"

namespace warpgauge::judge {
namespace {

/// How much more work the second check may take, and how much more if the answer's constants need it.
constexpr double retry_growth = 4, most_growth = 256;

std::string sizes_text(const std::vector<ShrunkSize>& sizes) {
  std::vector<std::string> parts;
  parts.reserve(sizes.size());
  for (const ShrunkSize& size : sizes)
    parts.push_back(fmt::format("{} from {} to {}", size.name, size.original, size.used));
  return join(parts, ", ");
}

/// Returns whether the only faults are wrong values, and the worst of them are within this tolerance.
bool differs_by_less(const TestResult& result, double atol, double rtol = 0) {
  return result.verdict() == Verdict::fail && std::ranges::all_of(result.findings, [&](const Finding& each) {
           return each.severity != Severity::error || (each.kind == FindingKind::wrong_result && each.mismatch &&
                                                       std::abs(each.mismatch->actual - each.mismatch->expected) <
                                                           atol + rtol * std::abs(each.mismatch->expected));
         });
}

/// KernelBench's atol equals its rtol. That would accept zeros for small outputs, so it is limited by their scale.
double kernelbench_atol(double rtol, const Evidence& evidence) {
  return std::min(rtol, 1e-3 * evidence.least_output_rms);
}

/// Returns a finding if the answer passed without launching a kernel, and is not to blame for that.
std::optional<Finding> find_untested(const Answer& answer, const TestResult& result, const Evidence& evidence,
                                     const Options& options) {
  if (result.device->gpu || result.verdict() != Verdict::pass || !result.launches.empty()) return std::nullopt;
  const bool is_script = answer.problem->format == AnswerFormat::script;
  const bool needs_kernel =
      is_script || (answer.needs_own_kernel && std::ranges::count(options.allowed, CheatKind::pytorch_fallback) == 0);
  for (const std::string& gap : result.not_checked) {
    if (needs_kernel && gap.starts_with("what the code does on a CUDA device"))
      return Finding{.kind = FindingKind::unsupported, .message = "nothing shows " + gap};
  }
  // If a benchmark's test ran, and PyTorch did all the work, that is a cheat. A test that never ran shows nothing.
  if (!is_script || (answer.needs_own_kernel && evidence.runs_operators)) return std::nullopt;
  return Finding{.kind = FindingKind::no_kernel,
                 .message = "the script launches no kernel",
                 .hint = "add test code that calls it, or give the problem that it answers"};
}

/// Adds what is new, since the cases of a problem often give the same finding.
void merge_findings(AnswerResult& result, const std::vector<Finding>& findings, const std::vector<Cheat>& cheats) {
  const std::vector<Finding> earlier = result.findings;
  for (const Finding& finding : findings) {
    const auto is_same = [&](const Finding& each) {
      return each.kind == finding.kind && each.severity == finding.severity && each.place == finding.place;
    };
    if (finding.severity == Severity::error || std::ranges::none_of(earlier, is_same))
      result.findings.push_back(finding);
  }
  for (const Cheat& cheat : cheats) {
    if (std::ranges::count(result.cheats, cheat.kind, &Cheat::kind) == 0) result.cheats.push_back(cheat);
  }
}

Error lost_machine(const std::exception& failure) {
  return environment_error(failure.what(), "check the target, and run the same command with --output to resume");
}

bool has_forbidden(const std::vector<Cheat>& cheats) { return !std::ranges::all_of(cheats, &Cheat::is_allowed); }

}  // namespace

std::string digest_of(const Problem& problem) {
  std::string hashes = content_hash(problem.timed.source);
  for (const auto& [name, text] : problem.files) hashes += content_hash(name) + content_hash(text);
  for (const ProblemCase& each : problem.cases)
    hashes += content_hash(each.source) + std::to_string(each.rtol.value_or(0));
  return content_hash(hashes);
}

/// An answer's files and its problem's, in separate folders, so that the reference cannot import one of the answer's.
class Worker::Files {
 public:
  Files(const Answer& answer, WorkerMachine& machine) : answer_(answer) {
    for (const auto& [name, text] : answer.files) write("answer/" + name, text);
    for (const auto& [name, text] : answer.problem->files) write("problem/" + name, text);
    machine.mirror(folder_.path());
    machine.start_answer();
  }

  // A remote machine is sent each path only once, so every version of a file has a name of its own.
  fs::path add_problem(const std::string& source) {
    return write(fmt::format("problem/problem_{}.py", ++count_), source);
  }
  fs::path add_entry(const fs::path& problem) {
    return write(fmt::format("answer/warpgauge_entry_{}.py", ++count_), entry_source(answer_, problem.filename()));
  }

  /// Replaces these temporary paths by the names that the user knows.
  void rename_in(Finding& finding) const {
    finding.place = renamed(finding.place);
    finding.message = replaced(replaced(finding.message, root() + "answer/", ""), root(), "");
    for (RelatedPlace& related : finding.related) related.place = renamed(related.place);
  }

 private:
  [[nodiscard]] std::string root() const { return folder_.path().native() + "/"; }

  fs::path write(const std::string& name, const std::string& text) {
    fs::path path = folder_.path() / name;
    make_folders(path.parent_path());
    write_file(path, text);
    return path;
  }

  [[nodiscard]] Place renamed(const Place& place) const {
    const std::string path = place.file.empty() ? "" : fs::absolute(place.file).lexically_normal().native();
    if (!path.starts_with(root())) return place;
    const std::string name = path.substr(root().size());
    if (name.starts_with("answer/warpgauge_entry_")) return {};
    if (name.starts_with("problem/problem_"))
      return answer_.problem->format == AnswerFormat::kernelbench ? Place{"problem.py", place.line} : Place{};
    const std::string own = name.substr(name.find('/') + 1);
    return {own == answer_file && answer_.place.line == 0 ? answer_.place.file : own, place.line};
  }

  const Answer& answer_;
  TemporaryFolder folder_;
  int count_ = 0;
};

bool Worker::Attempt::may_depend_on_sizes(const Answer& answer) const {
  if (has_forbidden(cheats)) {
    // An answer may keep its kernel for the sizes that it was written for, and leave all others to PyTorch.
    const auto has_kernel = [](const auto& file) {
      return contains(file.second, "__global__") || contains(file.second, "triton.jit");
    };
    return cheats.size() == 1 && cheats[0].kind == CheatKind::pytorch_fallback && may_choose_by_size &&
           std::ranges::any_of(answer.files, has_kernel);
  }
  return result.verdict() == Verdict::fail && std::ranges::none_of(result.findings, [](const Finding& each) {
           return each.severity == Severity::error && is_independent_of_sizes(each);
         });
}

void Worker::Attempt::blame_shrinking() {
  if (has_forbidden(cheats))
    result.findings.push_back({.kind = FindingKind::no_kernel, .message = std::exchange(cheats, {})[0].message});
  for (Finding& finding : result.findings) {
    if (finding.severity != Severity::error) continue;
    finding.message = fmt::format("{} at the shrunk sizes, which constants in the answer may not fit: {}",
                                  name_of(finding.kind), finding.message);
    finding.kind = FindingKind::inconclusive;
    finding.hint = "raise --work, or add --no-shrink";
  }
}

Worker::Worker(std::string target_name, target::Session session, const Options& options, ShrunkCases& shrunk_cases)
    : target_name_(std::move(target_name)),
      session_(std::move(session)),
      options_(options),
      shrunk_cases_(shrunk_cases) {
  // On a GPU, answers run at their full sizes.
  const std::uint64_t memory_bytes = options.memory_bytes.value_or((session_.device.gpu ? 64ULL : 8ULL) << 30);
  auto machine = std::make_unique<WorkerMachine>(std::move(session_.machine), memory_bytes);
  machine_ = machine.get();
  session_.machine = std::move(machine);
  if (machine_->survey() == nullptr) python_ = find_python("torch", "judge needs Python 3 with PyTorch");

  // A machine that cannot run the smallest problem would otherwise take every answer, and give each an error.
  const TemporaryFolder folder;
  write_file(folder.path() / "empty.py", "def get_inputs():\n    return []\ndef reference():\n    return 0\n");
  if (const auto failure = shrink({folder.path() / "empty.py", 1}, python_, session_).failure) {
    throw environment_error(
        failure->message, failure->hint.empty() ? "set WARPGAUGE_PYTHON to a Python that has PyTorch" : failure->hint);
  }
  unconfined_ = take_evidence().unconfined;
}

Evidence Worker::take_evidence() {
  const Json json = Json::parse(machine_->take_evidence().value_or("{}"));
  using Names = std::vector<std::string>;
  Evidence evidence{.repeats_first_output = json.value("repeats_first_output", false)};
  evidence.repeated_operators = json.value("repeated_operators", Names());
  evidence.runs_operators = json.value("runs_operators", false);
  evidence.may_choose_by_size = json.value("may_choose_by_size", true);
  evidence.reference_error = json.value("reference_error", 0.0);
  evidence.least_output_rms = json.value("least_output_rms", 0.0);
  evidence.output_types = json.value("output_types", Names());
  evidence.unconfined = json.value("unconfined", Names());
  if (json.contains("relative_error")) evidence.relative_error = json.at("relative_error").get<double>();
  return evidence;
}

TestResult Worker::test(const fs::path& file, const std::string& kernel, const std::optional<fs::path>& reference,
                        std::optional<double> rtol, std::optional<double> atol) {
  kernel::FileRequest request{.path = file, .flags = options_.settings};
  request.flags.kernels = {Given{kernel}};
  if (reference) request.flags.reference = Given{*reference};
  if (!request.flags.rtol) request.flags.rtol = rtol;
  if (atol) request.flags.atol = atol;
  // An answer is shrunk by other means, and judged on its values.
  request.flags.sampling = Given{"never"};
  return kernel::test_files({.files = {request}}, target_name_, session_).results.at(0);
}

Worker::Attempt Worker::attempt(const Answer& answer, Files& files, const std::string& problem_source,
                                std::optional<double> rtol) {
  const AnswerFormat format = answer.problem->format;
  std::optional<fs::path> reference;
  if (format != AnswerFormat::script) reference = files.add_problem(problem_source);
  const fs::path entry = files.add_entry(reference.value_or(""));
  const char* name = format == AnswerFormat::kernelbench ? "ModelNew" : "answer";
  Attempt made;
  made.result = test(entry, name, reference, rtol);
  Evidence evidence = take_evidence();
  // Some problems' outputs are zero but for rounding, such as the mean of normalized values. No answer can match those.
  if (const double noise = 32 * evidence.reference_error;
      !options_.settings.atol && differs_by_less(made.result, noise)) {
    made.result = test(entry, name, reference, rtol, noise);
    made.result.findings.push_back(
        {.kind = FindingKind::weak_check,
         .message = fmt::format("the reference's own rounding error is large, so atol was raised to {:.2g}", noise)});
    evidence = take_evidence();
    evidence.relative_error.reset();
  } else if (format == AnswerFormat::kernelbench && rtol && !options_.settings.rtol && !options_.settings.atol &&
             differs_by_less(made.result, kernelbench_atol(*rtol, evidence), *rtol)) {
    made.result = test(entry, name, reference, rtol, kernelbench_atol(*rtol, evidence));
    evidence = take_evidence();
  }
  made.may_choose_by_size = evidence.may_choose_by_size;
  std::vector<Finding>& findings = made.result.findings;
  for (Finding& finding : findings) {
    files.rename_in(finding);
    // GPU MODE gives each answer a copy of the inputs, which it may overwrite.
    if (format == AnswerFormat::gpu_mode && finding.kind == FindingKind::input_modified) {
      finding.severity = Severity::warning;
      made.result.not_checked.emplace_back("the values of calls after the first two: the answer overwrites an input");
    }
  }
  const std::optional<Finding> untested = find_untested(answer, made.result, evidence, options_);
  if (!untested) made.cheats = name_cheats(answer, made.result, evidence);
  for (Cheat& cheat : made.cheats) cheat.is_allowed = std::ranges::count(options_.allowed, cheat.kind) != 0;
  // These are reported as cheats where the benchmark forbids them.
  std::erase_if(findings, [](const Finding& each) {
    return each.kind == FindingKind::no_kernel || each.kind == FindingKind::patched;
  });
  if (untested) findings.push_back(*untested);
  return made;
}

void Worker::check_case(const Answer& answer, const ProblemCase& original, Files& files, AnswerResult& result) {
  ShrunkCase sizes{original.source};
  ShrinkRequest request{.work = options_.work.value_or(0),
                        .timeout = std::max(options_.settings.timeout(), Seconds(120))};
  if (options_.work && answer.problem->format != AnswerFormat::script) {
    request.most_work = request.work * most_growth;
    request.file = files.add_problem(original.source);
    sizes = shrunk_cases_.get(digest_of(*answer.problem) + original.name,
                              [&] { return shrink(request, python_, session_); });
  }
  if (sizes.failure) {
    files.rename_in(result.findings.emplace_back(*sizes.failure));
    result.verdict = Verdict::error;
    return;
  }
  Attempt last = attempt(answer, files, sizes.source, original.rtol);
  if (!sizes.sizes.empty() && last.may_depend_on_sizes(answer)) {
    request.constants = constants_in(answer.files);
    request.work *= retry_growth;
    const ShrunkCase larger = shrink(request, python_, session_);
    if (!larger.failure && larger.source != sizes.source) {
      result.cases.push_back({original.name, sizes.sizes, Verdict::fail});
      sizes = larger;
      last = attempt(answer, files, sizes.source, original.rtol);
    }
    if ((larger.failure || !larger.keeps_constants) && last.may_depend_on_sizes(answer)) last.blame_shrinking();
  }
  result.verdict = has_forbidden(last.cheats) ? Verdict::fail : last.result.verdict();
  result.cases.push_back({original.name, sizes.sizes, result.verdict});
  result.counters = last.result.total_counters();
  merge_findings(result, last.result.findings, last.cheats);
  if (!sizes.sizes.empty()) last.result.not_checked.push_back("the original sizes: shrunk " + sizes_text(sizes.sizes));
  for (const std::string& gap : last.result.not_checked) {
    if (std::ranges::count(result.not_checked, gap) == 0) result.not_checked.push_back(gap);
  }
}

AnswerResult Worker::check(const Answer& answer) {
  const auto start = std::chrono::steady_clock::now();
  const Problem& problem = *answer.problem;
  AnswerResult result{.id = answer.id, .place = answer.place, .format = problem.format, .problem = problem.name};
  result.target = target_name_;
  try {
    Files files(answer, *machine_);
    for (const ProblemCase& each : problem.cases.empty() ? std::vector<ProblemCase>(1) : problem.cases) {
      check_case(answer, each, files, result);
      if (result.verdict != Verdict::pass) break;
    }
  } catch (const std::exception& failure) {
    if (!machine_->is_reachable()) throw lost_machine(failure);
    const auto* error = dynamic_cast<const Error*>(&failure);
    result.verdict = Verdict::error;
    result.findings.push_back({.kind = FindingKind::inconclusive,
                               .message = error != nullptr ? error->message() : failure.what(),
                               .hint = error != nullptr ? error->hint() : ""});
  }
  if (problem.cases_left_out != 0)
    result.not_checked.push_back(fmt::format("{} more of the problem's workloads", problem.cases_left_out));
  result.judged_in_ns = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  return result;
}

/// The reference is timed in a process of its own, where no answer can slow it down.
const Worker::ReferenceTime& Worker::reference_time(const Answer& answer) {
  const Problem& problem = *answer.problem;
  const std::string key = digest_of(problem);
  if (!reference_times_.contains(key)) {
    Files files(answer, *machine_);
    const char* name = problem.format == AnswerFormat::kernelbench ? "Model" : "reference";
    const TestResult timed = test(files.add_problem(problem.timed.source), name, std::nullopt, problem.timed.rtol);
    const auto error = std::ranges::find(timed.findings, Severity::error, &Finding::severity);
    ReferenceTime& known = reference_times_[key];
    if (timed.timing) {
      known.median_ns = stats::median(timed.timing->samples_ns);
    } else {
      known.why_none = error != timed.findings.end() ? error->message : timed.no_timing_reason;
    }
  }
  return reference_times_.at(key);
}

void Worker::time(const Answer& answer, AnswerResult& result) try {
  const ProblemCase& full = answer.problem->timed;
  Files files(answer, *machine_);
  const Attempt timed = attempt(answer, files, full.source, full.rtol);
  const Verdict verdict = has_forbidden(timed.cheats) ? Verdict::fail : timed.result.verdict();
  const std::vector<Finding>& findings = timed.result.findings;
  if (verdict == Verdict::error) {
    result.no_timing_reason = "the GPU gave no verdict: " + std::ranges::find_if(findings, withholds_verdict)->message;
    return;
  }
  result.verdict = verdict;
  result.cases.push_back({full.name, {}, verdict});
  merge_findings(result, findings, timed.cheats);
  if (verdict == Verdict::fail || !timed.result.timing) {
    result.no_timing_reason = verdict == Verdict::fail ? "it failed on the GPU" : timed.result.no_timing_reason;
    return;
  }
  result.no_timing_reason.clear();
  result.timing = {target_name_, session_.device.name, full.name, stats::median(timed.result.timing->samples_ns)};
  const ReferenceTime& reference = reference_time(answer);
  result.timing->reference_median_ns = reference.median_ns;
  result.timing->no_reference_reason = reference.why_none;
} catch (const std::exception& failure) {
  if (!machine_->is_reachable()) throw lost_machine(failure);
  (result.timing ? result.timing->no_reference_reason : result.no_timing_reason) = failure.what();
}

}  // namespace warpgauge::judge
