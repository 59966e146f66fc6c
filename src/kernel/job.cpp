#include "kernel/job.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/process/runnable.hpp"
#include "base/text.hpp"
#include "kernel/compare/gate.hpp"
#include "kernel/compare/interleaving.hpp"
#include "kernel/modelled_gpu.hpp"
#include "kernel/run/program_execution.hpp"
#include "target/commands.hpp"

namespace warpgauge::kernel {
namespace {

using CandidateGroup = std::vector<const CandidateEntry*>;

const std::string& kernel_of(const CandidateEntry& entry) { return entry.candidate->result().kernel; }

/// Groups the candidates by key, in the order of each key's first appearance.
std::vector<CandidateGroup> group_by(const std::vector<CandidateEntry>& entries,
                                     const std::function<std::string(const CandidateEntry&)>& key) {
  std::vector<CandidateGroup> groups;
  std::map<std::string, std::size_t> positions;
  for (const CandidateEntry& entry : entries) {
    const auto [position, is_new] = positions.emplace(key(entry), groups.size());
    (is_new ? groups.emplace_back() : groups[position->second]).push_back(&entry);
  }
  return groups;
}

void measure_alone(Candidate& candidate, const TestRequest& request) {
  const bool on_gpu = candidate.result().device->gpu.has_value();
  if (on_gpu && candidate.passes()) candidate.time();
  if (on_gpu && candidate.passes() && request.profile) candidate.profile();
}

void test_alone(Candidate& candidate, const TestRequest& request) {
  request.progress("testing " + candidate.result().label());
  candidate.check();
  measure_alone(candidate, request);
}

void collect(const std::vector<CandidateEntry>& entries, const TestRequest& request, KernelReport& report) {
  for (const auto& [candidate, file] : entries) {
    if (request.mutate && candidate->passes()) {
      request.progress("mutating " + candidate->result().label());
      if (!candidate->mutate()) {
        candidate->result().findings.push_back({FindingKind::not_mutated,
                                                Severity::warning,
                                                "bugs can be injected only into the PTX of a kernel that is tested "
                                                "alone, or of a program on the CPU engine",
                                                {file->path},
                                                "add --target cpu; or for a file with a main(), add --kernel NAME"});
      }
    }
    for (TestResult& result : candidate->results()) report.results.push_back(std::move(result));
  }
}

/// Several versions of one file, each with the same several kernels, are compared kernel by kernel.
bool have_same_kernels(const std::vector<CandidateEntry>& entries) {
  std::map<const FileRequest*, std::set<std::string>> names;
  for (const CandidateEntry& entry : entries) {
    if (!kernel_of(entry).empty()) names[entry.request].insert(kernel_of(entry));
  }
  return entries.back().request->origin != 0 && names.size() > 1 &&
         std::all_of(names.begin(), names.end(),
                     [&](auto& each) { return each.second.size() > 1 && each.second == names.begin()->second; });
}

/// A file's instances for float, half and double do different work, so each precision gets a ranking of its own.
bool has_several_precisions(const std::vector<CandidateEntry>& entries) {
  std::map<const FileRequest*, std::set<std::string>> precisions;
  for (const auto& [candidate, file] : entries) {
    if (!candidate->precision().empty()) precisions[file].insert(candidate->precision());
  }
  return std::ranges::any_of(precisions, [](const auto& each) { return each.second.size() > 1; });
}

std::string template_of(const CandidateEntry& entry) { return kernel_of(entry).substr(0, kernel_of(entry).find('<')); }

/// If a ranking of one file's kernels does not include the chosen baseline, another instance of its template is used.
std::size_t position_of_baseline(const CandidateGroup& group, const CandidateEntry& chosen, bool is_one_file) {
  const auto similarity = [&](const CandidateEntry* each) {
    if (!is_one_file) return std::tuple(each->request->origin == chosen.request->origin, false, false);
    return std::tuple(template_of(*each) == template_of(chosen), kernel_of(*each) == kernel_of(chosen),
                      each->request->tuning == chosen.request->tuning);
  };
  return std::ranges::max_element(group, {}, similarity) - group.begin();
}

std::vector<const TestResult*> results_of(const CandidateGroup& group) {
  std::vector<const TestResult*> results;
  for (const CandidateEntry* entry : group) results.push_back(&entry->candidate->result());
  return results;
}

void gate_one(Candidate& newer, Candidate& older, const TestRequest& request, const Limits& limits,
              KernelReport& report) {
  const bool follows = older.follow(newer);
  // The kernel's output may have changed on purpose, so the older version is not checked against the reference.
  older.drop_reference();
  older.check();
  std::vector<Score> scores;
  const Basis basis = time_interleaved({&older, &newer}, request, scores);
  TestResult& named = scores[0].standing.result;
  named.file = newer.result().file;
  scores[0].standing.name = named.label();
  if (!follows && !named.cases.empty())
    scores[1].standing.differences.emplace_back("the kernel's parameters or sizes changed");
  apply_gate(report.rankings.emplace_back(rank(std::move(scores), 0, basis, Pairing::in_rounds)), limits,
             newer.result());
}

}  // namespace

KernelReport test_files(const TestRequest& request, const std::string& target_name, target::Session& session) {
  const std::vector<CandidateEntry> entries = prepare(request, Purpose::test, target_name, session);
  const auto series_of = [](const CandidateEntry& each) {
    return std::to_string(each.request->origin) + " " + kernel_of(each);
  };
  KernelReport report;
  for (const CandidateGroup& group :
       group_by(entries, [&](auto& each) { return each.request->ranking_key() + series_of(each); })) {
    if (group.size() == 1 || group[0]->request->tuning.empty()) {
      for (const CandidateEntry* entry : group) test_alone(*entry->candidate, request);
    } else {
      report.rankings.emplace_back(check_and_rank(group, 0, request)).series = series_of(*group[0]);
    }
  }
  mark_changes_of_winner(report.rankings);
  collect(entries, request, report);
  return report;
}

KernelReport compare_files(const TestRequest& request, std::size_t baseline, const std::string& target_name,
                           target::Session& session) {
  const std::size_t files = request.files.back().origin + 1;
  const auto check_baseline = [&](std::size_t count) {
    if (baseline < count) return;
    throw input_error("there is no baseline " + std::to_string(baseline),
                      "--baseline counts from 0 to " + std::to_string(count - 1));
  };
  if (files > 1) check_baseline(files);
  const std::vector<CandidateEntry> entries = prepare(request, Purpose::compare, target_name, session);
  const bool by_kernel = have_same_kernels(entries);
  const bool by_precision = !by_kernel && has_several_precisions(entries);
  const auto series_of = [&](const CandidateEntry& each) {
    return by_kernel ? kernel_of(each) : by_precision ? each.candidate->precision() : "";
  };
  const CandidateGroup first_problem =
      group_by(entries, [](auto& each) { return each.request->ranking_key(); }).front();
  if (files == 1 && first_problem.size() == 1 && first_problem[0]->candidate->passes()) {
    throw input_error("has one kernel, and nothing to compare it with",
                      "name another file, sweep with --blocks or -D, or use `warpgauge test`", {request.files[0].path});
  }
  if (files == 1) check_baseline(first_problem.size());
  const auto of_baseline_file = std::ranges::find(entries, baseline, [](auto& each) { return each.request->origin; });
  const CandidateEntry& chosen = files == 1                          ? *first_problem[baseline]
                                 : of_baseline_file == entries.end() ? entries.front()
                                                                     : *of_baseline_file;
  KernelReport report;
  for (const CandidateGroup& group :
       group_by(entries, [&](auto& each) { return each.request->ranking_key() + series_of(each); })) {
    Ranking& ranking =
        report.rankings.emplace_back(check_and_rank(group, position_of_baseline(group, chosen, files == 1), request));
    ranking.series = series_of(*group[0]);
    if (by_precision && !ranking.series.empty()) ranking.problem = trim(ranking.problem + " type=" + ranking.series);
  }
  mark_changes_of_winner(report.rankings);
  collect(entries, request, report);
  return report;
}

KernelReport gate_files(const TestRequest& request, const GitVersion& older, const Limits& limits,
                        const std::string& target_name, target::Session& session) {
  for (const FileRequest& file : request.files) {
    if (!file.commands) continue;
    throw input_error("a kernel with its own commands cannot be gated against a git ref",
                      "gate it against a stored run", file.commands->place);
  }
  const std::vector<CandidateEntry> entries = prepare(request, Purpose::test, target_name, session);
  KernelReport report;
  const auto file_of = [&](const CandidateEntry& each) { return std::to_string(each.request - request.files.data()); };
  for (const CandidateGroup& group : group_by(entries, file_of)) {
    TestRequest recalled{.progress = request.progress};
    std::vector<CandidateEntry> versions;
    std::string why_none = older.ref() + " does not have it";
    if (std::optional<FileRequest> file = older.older_request(*group[0]->request, results_of(group))) {
      file->tuning = trim(file->tuning + " " + older.ref());
      recalled.files = {*file};
      try {
        versions = prepare(recalled, Purpose::older_version, target_name, session);
      } catch (const Error& error) {
        if (error.code() != ExitCode::bad_input) throw;
        why_none = "in " + older.ref() + ", " + error.message();
      }
    }
    for (const CandidateEntry* entry : group) {
      Candidate& newer = *entry->candidate;
      // A program has no name before it runs, nor has a file that does not compile. A file's only kernel may be
      // renamed.
      const auto version = std::find_if(versions.begin(), versions.end(), [&](const CandidateEntry& each) {
        return kernel_of(each) == kernel_of(*entry) || kernel_of(each).empty() ||
               (versions.size() == 1 && group.size() == 1);
      });
      request.progress("testing " + newer.result().label());
      newer.check();
      if (newer.passes() && version != versions.end()) {
        gate_one(newer, *version->candidate, request, limits, report);
      } else if (newer.passes()) {
        measure_alone(newer, request);
        note_no_baseline(newer.result(), why_none);
      }
    }
  }
  collect(entries, request, report);
  return report;
}

TestResult execute(const std::vector<std::string>& arguments, Output output, const Settings& settings) {
  const std::string& program = arguments.at(0);
  require_runnable(program);
  const target::Target cpu = target::built_in_targets().front();
  target::Session engine = target::open_engine();
  TestResult blank{.file = program, .target = cpu.name};
  target::Session& session = session_for(settings, engine, blank);
  return run_program({.arguments = arguments, .output = output}, session, settings, blank,
                     {.is_project_command = true, .may_only_build = true})
      .front();
}

}  // namespace warpgauge::kernel
