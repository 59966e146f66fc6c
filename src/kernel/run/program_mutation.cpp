#include "kernel/run/program_mutation.hpp"

#include <algorithm>
#include <chrono>

#include "kernel/mutate/mutations.hpp"
#include "model/diagnosis_variables.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::kernel {
namespace {

/// The engine numbers its files from 0. Each is emptied, so that the next program's list ends where its own files do.
std::vector<std::string> take_saved_ptx(target::Machine& machine) {
  std::vector<std::string> texts;
  for (;;) {
    const std::string name = std::to_string(texts.size()) + ".ptx";
    std::string text = machine.get(name).value_or("");
    if (text.empty()) return texts;
    texts.push_back(std::move(text));
    machine.put(name, "");
  }
}

}  // namespace

void mutate_program(const ProgramRunner& run, target::Machine& machine, TestResult& result) {
  const auto start = std::chrono::steady_clock::now();
  run({{mutation_variable::saved_ptx_folder, machine.folder()}}, std::nullopt);
  // A mutant may hang. One that takes this much longer than the original counts as detected.
  const Seconds time_limit = Seconds(3) + 10 * (std::chrono::steady_clock::now() - start);
  const std::map<std::string, std::string> environment = {
      {mutation_variable::original_ptx, machine.folder() + "/original.ptx"},
      {mutation_variable::mutant_ptx, machine.folder() + "/mutant.ptx"}};
  result.mutants.emplace();
  for (const std::string& text : take_saved_ptx(machine)) {
    const ptx::Module module = ptx::parse(text);
    machine.put("original.ptx", text);
    for (const ptx::Function& function : module.functions) {
      if (std::ranges::count(result.launches, function.name, &LaunchRecord::kernel) == 0) continue;
      for (Mutation& mutation : find_mutations(text, module, function)) {
        if (result.mutants->size() == max_mutations) return;
        machine.put("mutant.ptx", mutation.applied_to(text));
        add_mutant_outcome(std::move(mutation.mutant), run(environment, time_limit), result, Tested::program);
      }
    }
  }
}

}  // namespace warpgauge::kernel
