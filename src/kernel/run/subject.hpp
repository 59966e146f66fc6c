#pragma once

#include <memory>

#include "kernel/compile/compiler.hpp"
#include "kernel/infer/analysis.hpp"
#include "kernel/infer/recipe.hpp"
#include "kernel/source/comments.hpp"
#include "ptx/kernel_texts.hpp"

namespace warpgauge::kernel {

/// The kernel under test: its built module, its settings, and what is known about how to launch it.
struct Subject {
  std::shared_ptr<const BuiltModule> module;
  std::shared_ptr<const ptx::KernelTexts> texts;
  std::string symbol;
  Place place;  ///< Where the kernel is defined.
  Settings settings;
  std::vector<Dim3> launched_blocks;         ///< The constant blocks at its launch sites.
  std::shared_ptr<const Launcher> launcher;  ///< Null where the launch is given or inferred.
  std::string launcher_omission;             ///< A `not_checked` entry, if the kernel's launcher is not used.
  std::shared_ptr<const KernelAnalysis> analysis;
  std::uint64_t buffer_limit = max_buffer_bytes;  ///< That of its recipes.
  /// The places where another instance of the same template had a fault that may come from a guess, and that no
  /// alternative guess avoided.
  std::shared_ptr<std::vector<Place>> unsettled_places;

  [[nodiscard]] const Signature& signature() const { return module->signatures.at(symbol); }
  /// Returns the image that the runner loads to launch the kernel on `device`.
  [[nodiscard]] std::string image_for(const Device& device) const {
    return device.gpu ? module->fatbin : texts->with_only(symbol);
  }
};

/// The kernels of a file that were selected for testing.
struct Selection {
  std::vector<Subject> subjects;                     ///< These have not been analyzed yet.
  std::vector<KernelDefinition> templates_left_out;  ///< Templates for which no instance could be chosen.
};

/// A source file with the settings that hold for it: `defaults` from the config, then its comments, then `flags`.
class SourceFile {
 public:
  SourceFile(const std::string& path, const Settings& defaults, const Settings& flags);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Returns the settings with all of the file's comments applied, which is what a whole program uses.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] Compiler compiler(const Toolchain& toolchain, const Device& device) const;
  [[nodiscard]] Selection select_kernels(const Compiler& compiler) const;

 private:
  [[nodiscard]] const SettingComments& comments_of(const std::string& file) const;
  [[nodiscard]] Settings settings_for(const KernelDefinition& kernel) const;

  std::string path_;
  mutable std::map<std::string, SettingComments> comments_;  ///< A cache, keyed by file.
  Settings defaults_, flags_, settings_;
};

/// The input error of a kernel that cannot be launched without more flags or a main(). It does not stop the file's
/// other kernels.
class UntestableKernel : public Error {
 public:
  UntestableKernel(const std::string& message, std::string hint, Place place)
      : Error(ExitCode::bad_input, message, std::move(hint), std::move(place)) {}
};

/// Analyzes the kernel's code, and drops its launcher if the settings override the launch.
void analyze(Subject& subject);

/// For a kernel whose code cannot be analyzed, assumes that an output may be a sum over the block and over any size
/// that is not an output's length.
void assume_sums(Recipe& recipe, const Subject& subject);

}  // namespace warpgauge::kernel
