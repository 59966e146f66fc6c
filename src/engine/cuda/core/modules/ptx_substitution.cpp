#include "engine/cuda/core/modules/ptx_substitution.hpp"

#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/locations.hpp"
#include "model/diagnosis_variables.hpp"

namespace warpgauge::cuda {
namespace {

struct PtxSubstitution {
  std::string folder;
  std::size_t saved = 0;
  std::map<std::string, std::string> replacements;
};

PtxSubstitution substitution_from_environment() {
  PtxSubstitution state{environment_variable(mutation_variable::saved_ptx_folder).value_or("")};
  const auto original = environment_variable(mutation_variable::original_ptx);
  const auto mutant = environment_variable(mutation_variable::mutant_ptx);
  if (original && mutant) state.replacements[read_file(*original)] = read_file(*mutant);
  return state;
}

PtxSubstitution& ptx_substitution() {
  static PtxSubstitution instance = substitution_from_environment();
  return instance;
}

}  // namespace

void save_loaded_ptx_in(std::string folder) { ptx_substitution().folder = std::move(folder); }

void replace_ptx(std::string original, std::string replacement) {
  ptx_substitution().replacements[std::move(original)] = std::move(replacement);
}

const std::string& ptx_to_load(const std::string& text) {
  PtxSubstitution& state = ptx_substitution();
  if (!state.folder.empty()) write_file(fs::path(state.folder) / (std::to_string(state.saved++) + ".ptx"), text);
  const auto replacement = state.replacements.find(text);
  return replacement != state.replacements.end() ? replacement->second : text;
}

}  // namespace warpgauge::cuda
