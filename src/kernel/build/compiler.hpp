#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "kernel/build/cache.hpp"
#include "kernel/build/toolchain.hpp"
#include "kernel/source/outline.hpp"
#include "kernel/source/signature.hpp"
#include "model/test_result.hpp"
#include "ptx/module.hpp"

namespace warpgauge::kernel {

/// The kernels of a file, built for one architecture.
struct BuiltModule {
  std::string ptx_text;
  std::string fatbin;  ///< Machine code, with the PTX beside it for a newer GPU.
  ptx::Module ptx;
  std::map<std::string, Signature> signatures;  ///< By symbol, as are the resources.
  std::map<std::string, Resources> resources;
  std::vector<std::string> instances;  ///< The symbol of each template instance that was asked for.
  BuildSummary summary;
};

struct BuiltProgram {
  fs::path executable;
  BuildSummary summary;
};

/// Builds one source file for one device, through the cache. Code that does not build throws a CompileFailure.
class Compiler {
 public:
  /// Preprocesses the file.
  Compiler(Toolchain toolchain, const Device& device, const fs::path& source, const std::vector<std::string>& flags);

  [[nodiscard]] const Outline& outline() const { return outline_; }
  [[nodiscard]] const Toolchain& toolchain() const { return toolchain_; }

  /// `instances` are C++ names such as "gemm<16>". One that does not compile is an input error.
  [[nodiscard]] BuiltModule build_module(const std::vector<std::string>& instances) const;
  [[nodiscard]] BuiltProgram build_program() const;

 private:
  [[nodiscard]] ProcessResult nvcc(const fs::path& folder, const std::vector<std::string>& arguments) const;
  [[nodiscard]] fs::path write_unit(const fs::path& folder, const std::string& ending) const;
  [[nodiscard]] std::string code_flag() const;
  [[nodiscard]] BuildSummary summarize(const CachedBuild& build) const;
  void compile_module(const fs::path& folder, const std::vector<std::string>& instances) const;
  void link_program(const fs::path& folder) const;

  Toolchain toolchain_;
  bool for_gpu_;
  fs::path source_;
  std::vector<std::string> flags_;
  std::string architecture_;
  CachedBuild preprocessed_;
  Outline outline_;
};

/// `#include "path"`, for any path that C++ can name.
std::string include_line(const fs::path& path);

/// The files of an outline, sorted into the user's and the system's.
Dependencies dependencies_of(const Outline& outline, const fs::path& generated);

}  // namespace warpgauge::kernel
