#pragma once

#include <memory>

#include "kernel/build/compiler.hpp"
#include "kernel/infer/recipe.hpp"

namespace warpgauge::kernel {

/// One kernel, built, with the means to launch it.
struct Subject {
  std::shared_ptr<const BuiltModule> module;
  std::string symbol;
  Place place;  ///< Of its definition.
  Settings settings;
  Recipe recipe;

  [[nodiscard]] const Signature& signature() const { return module->signatures.at(symbol); }
  [[nodiscard]] protocol::Kernel plan_entry() const { return {symbol, recipe.cooperative}; }
};

/// The kernels of a file, as far as they were asked for.
struct Selection {
  std::vector<Subject> subjects;                     ///< With no recipe yet.
  std::vector<KernelDefinition> templates_left_out;  ///< Nothing says which instance to test.
};

/// A source file with the settings that hold for it: `defaults` from the config, then its comments, then `flags`.
class SourceFile {
 public:
  SourceFile(const std::string& path, const Settings& defaults, const Settings& flags);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// With every comment of the file, as a program takes them.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] Compiler compiler(const Toolchain& toolchain, const Device& device) const;
  [[nodiscard]] Selection select_kernels(const Compiler& compiler) const;

 private:
  [[nodiscard]] Settings settings_for(const KernelDefinition& kernel) const;

  std::string path_;
  Settings defaults_, flags_, settings_;
};

/// Fills in the subject's recipe.
void infer_launch(Subject& subject);

}  // namespace warpgauge::kernel
