#pragma once

#include <memory>

#include "kernel/python/python_file.hpp"

namespace warpgauge::kernel {

/// A function or a class, in its file.
struct PythonCode {
  std::shared_ptr<const PythonFile> file;
  const PythonDefinition* definition = nullptr;

  [[nodiscard]] Place place() const { return {file->path, definition->line}; }
};

/// What is to be tested, against what, and on whose inputs.
struct PythonSubject {
  PythonCode code;
  std::optional<PythonCode> reference;
  std::optional<PythonCode> maker;  ///< get_inputs(), or else get_init_inputs().
  Settings settings;
};

/// The functions or the model of a file that parses, as far as they were asked for. Wrong names are input errors.
std::vector<PythonSubject> select_python_subjects(const fs::path& python, const std::shared_ptr<const PythonFile>& file,
                                                  const Settings& defaults, const Settings& flags);

}  // namespace warpgauge::kernel
