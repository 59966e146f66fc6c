#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "kernel/settings.hpp"
#include "model/finding.hpp"

namespace warpgauge::kernel {

struct PythonParameter {
  std::string name;
  std::string annotation;
  bool is_option = false;  ///< It has a default, is a constexpr, or can only be named.
};

/// A function or a class at the top of a file. A class has the parameters of its forward().
struct PythonDefinition {
  std::string name;
  int line = 0;
  bool is_class = false;
  bool is_triton_kernel = false;
  std::vector<PythonParameter> parameters;
  std::vector<std::string> uses;     ///< The global names that it may depend on.
  std::optional<Settings> comments;  ///< Those right above it.
};

/// A name that is assigned at the top of a file.
struct PythonConstant {
  std::string name;
  std::optional<double> value;  ///< Where it is plain arithmetic.
  std::vector<std::string> uses;
};

/// What a Python file defines, read without running it.
struct PythonFile {
  std::string path;
  std::string hash;
  std::optional<Finding> syntax_error;
  std::vector<PythonDefinition> definitions;
  std::vector<PythonConstant> constants;
  Settings comments;  ///< Those that stand above no definition.

  /// These are null where there is none. Of two definitions, the later holds.
  [[nodiscard]] const PythonDefinition* find(const std::string& name) const;
  [[nodiscard]] const PythonConstant* constant(const std::string& name) const;
};

/// A file that cannot be read, or a comment that is wrong, is an input error.
PythonFile read_python_file(const fs::path& python, const std::string& path);

}  // namespace warpgauge::kernel
