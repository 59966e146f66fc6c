#include "kernel/build/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/locations.hpp"
#include "base/text.hpp"
#include "kernel/build/diagnostics.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::kernel {
namespace {

constexpr const char* instance_variable = "warpgauge_instance_";
constexpr const char* instance_file = "warpgauge-kernel-flag";

/// gpuci's configs put several flags in one entry: "-arch sm_80".
std::vector<std::string> separate(const std::vector<std::string>& flags) {
  std::vector<std::string> words;
  for (const std::string& flag : flags) {
    const std::string_view first = std::string_view(flag).substr(0, flag.find(' '));
    const bool has_value = contains(first, "=") || contains(first, "/") || first.starts_with("-I");
    const auto parts = flag.starts_with('-') && (!has_value || contains(flag, " -")) ? split_words(flag) : std::nullopt;
    for (const std::string& part : parts.value_or(std::vector{flag})) words.push_back(part);
  }
  return words;
}

std::optional<ptx::Module> parse_if_possible(const fs::path& path) try {
  return ptx::parse(read_file(path));
} catch (const Error&) {
  return std::nullopt;
}

std::string instance_symbol(const ptx::Module& module, std::size_t index, const std::string& name) {
  for (const ptx::Variable& variable : module.variables) {
    if (variable.name != instance_variable + std::to_string(index) || variable.relocations.empty()) continue;
    const ptx::Function* function = module.find_function(variable.relocations[0].symbol);
    if (function != nullptr && function->is_kernel) return function->name;
  }
  throw input_error("\"" + name + "\" is not a kernel", "--kernel takes a __global__ function");
}

}  // namespace

std::string include_line(const fs::path& path) {
  const std::string& text = path.native();
  const bool quoted = !contains(text, "\"");
  if (contains(text, "\n") || (!quoted && contains(text, ">"))) {
    throw input_error("has a name that C++ cannot include", "rename it", {text});
  }
  return quoted ? "#include \"" + text + "\"\n" : "#include <" + text + ">\n";
}

Dependencies dependencies_of(const Outline& outline, const fs::path& generated) {
  Dependencies dependencies;
  for (const std::string& file : outline.files) {
    if (file == generated) continue;
    (ptx::is_toolkit_file(file) ? dependencies.system : dependencies.sources).push_back(fs::absolute(file));
  }
  return dependencies;
}

Compiler::Compiler(Toolchain toolchain, const Device& device, const fs::path& source,
                   const std::vector<std::string>& flags)
    : toolchain_(std::move(toolchain)), for_gpu_(device.gpu), source_(fs::absolute(source)), flags_(separate(flags)) {
  architecture_ = choose_architecture(toolchain_, device, take_architecture(flags_, device));
  // Flags may hold paths that are relative to the working folder.
  const std::string folder = flags_.empty() ? "" : fs::current_path();
  const std::vector<std::string> key = {"outline", toolchain_.identity(), source_, architecture_,
                                        folder,    join(flags_, "\n")};
  preprocessed_ = build_cached(key, [&](const fs::path& products) {
    const TemporaryFolder scratch;
    const fs::path unit = write_unit(scratch.path(), ""), text = scratch.path() / "unit.ii";
    const ProcessResult result = nvcc(scratch.path(), {"-E", "-arch=compute_" + architecture_, unit, "-o", text});
    if (!result.succeeded()) throw CompileFailure(read_compile_errors(result.err, source_));
    const Outline outline = scan_preprocessed(read_file(text));
    write_file(products / "outline", write_outline(outline));
    return dependencies_of(outline, unit);
  });
  outline_ = parse_outline(read_file(preprocessed_.folder / "outline"));
}

/// nvcc passes file names through a shell, so it is given a file of ours that includes the user's.
fs::path Compiler::write_unit(const fs::path& folder, const std::string& ending) const {
  write_file(folder / "unit.cu", include_line(source_) + ending);
  return folder / "unit.cu";
}

ProcessResult Compiler::nvcc(const fs::path& folder, const std::vector<std::string>& arguments) const {
  Command command{.arguments = {toolchain_.nvcc}, .environment = {{"TMPDIR", folder}, {"LC_ALL", "C"}}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
  ProcessResult result = run(command);
  result.err += result.out;
  if (result.ending != ProcessResult::Ending::exited) result.err += "\nnvcc " + result.describe_ending();
  if (contains(result.err, "nvcc fatal") && !result.succeeded()) {
    const std::string words(trim(result.err));
    if (flags_.empty()) throw environment_error(words, "check the architecture, and that gcc is installed");
    throw input_error(words, "check the flags for nvcc: " + join(flags_, " "));
  }
  return result;
}

std::string Compiler::code_flag() const {
  return fmt::format("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", architecture_);
}

BuildSummary Compiler::summarize(const CachedBuild& build) const {
  return {"nvcc " + toolchain_.version,
          "sm_" + architecture_,
          flags_,
          preprocessed_.source_hash,
          preprocessed_.build_ns + build.build_ns,
          build.was_cached};
}

void Compiler::compile_module(const fs::path& folder, const std::vector<std::string>& instances) const {
  const TemporaryFolder scratch;
  std::string ending = fmt::format("#line 1 \"{}\"\n", instance_file);
  for (std::size_t i = 0; i < instances.size(); ++i) {
    ending += fmt::format("__device__ void* {}{} = (void*)({});\n", instance_variable, i, instances[i]);
  }
  const fs::path unit = write_unit(scratch.path(), ending);
  // Only a debug build tells the parameters' names and types. Its code is not used.
  auto described = std::async(std::launch::async, [&] {
    return nvcc(scratch.path(),
                {"-ptx", "-G", "-w", "-arch=compute_" + architecture_, unit, "-o", folder / "debug.ptx"});
  });
  const ProcessResult built = nvcc(scratch.path(), {"-fatbin", "-lineinfo", code_flag(), "-Xptxas=-v", "--keep",
                                                    "--keep-dir", scratch.path(), unit, "-o", folder / "fatbin"});
  const ProcessResult debug = described.get();
  if (!built.succeeded() || !debug.succeeded()) {
    const std::optional<ptx::Module> module = parse_if_possible(scratch.path() / "unit.ptx");
    std::vector<Finding> errors =
        read_compile_errors(built.succeeded() ? debug.err : built.err, source_, module ? &*module : nullptr);
    if (const Finding& first = errors[0]; first.place.file == instance_file) {
      throw input_error("--kernel " + instances.at(first.place.line - 1) + " does not compile: " + first.message,
                        "give the template's arguments as C++ would", {display_path(source_)});
    }
    throw CompileFailure(std::move(errors));
  }
  write_file(folder / "unit.ptx", read_file(scratch.path() / "unit.ptx"));
  write_file(folder / "log", built.err);
}

BuiltModule Compiler::build_module(const std::vector<std::string>& instances) const {
  const CachedBuild build =
      build_cached({"module", preprocessed_.inputs_hash, join(instances, "\n")}, [&](const fs::path& folder) {
        compile_module(folder, instances);
        return dependencies_of(outline_, "");
      });
  BuiltModule module{.ptx_text = read_file(build.folder / "unit.ptx"),
                     .fatbin = read_file(build.folder / "fatbin"),
                     .signatures = read_signatures(read_file(build.folder / "debug.ptx")),
                     .resources = read_resources(read_file(build.folder / "log")),
                     .summary = summarize(build)};
  try {
    module.ptx = ptx::parse(module.ptx_text, "nvcc's PTX");
  } catch (const Error& error) {
    throw environment_error(error.what(), "warpgauge cannot read this form of PTX; please report it");
  }
  for (std::size_t i = 0; i < instances.size(); ++i) {
    module.instances.push_back(instance_symbol(module.ptx, i, instances[i]));
  }
  return module;
}

void Compiler::link_program(const fs::path& folder) const {
  const TemporaryFolder scratch;
  const fs::path runtime = runtime_folder();
  const fs::path libraries = for_gpu_ ? toolchain_.library_folder : runtime / "engine";
  // The linker looks for names with no version, which NVIDIA's wheels lack.
  const auto offer = [&](const std::string& name, const fs::path& file) {
    if (fs::exists(file)) fs::create_symlink(file, scratch.path() / name);
  };
  offer("libcudart.so", libraries / fmt::format("libcudart.so.{}", toolchain_.major));
  offer("libcublas.so", libraries / fmt::format("libcublas.so.{}", toolchain_.major));
  offer("libcuda.so", libraries / "libcuda.so.1");
  offer("libwarpgauge_engine.so", runtime / "engine/libwarpgauge_engine.so");
  offer("libwarpgauge_sections.so", runtime / "libwarpgauge_sections.so");
  offer("gpuci_macros.h", runtime / "gpuci_macros.h");

  std::vector<std::string> arguments = {
      write_unit(scratch.path(), ""),
      "-o",
      folder / "program",
      "-lineinfo",
      "-cudart=shared",
      "-Xcompiler=-g1",
      for_gpu_ ? code_flag() : fmt::format("-gencode=arch=compute_{0},code=compute_{0}", architecture_),
      "-include",
      scratch.path() / "gpuci_macros.h",
      "-L",
      scratch.path(),
      "-Xlinker=-rpath-link=" + scratch.path().native(),
      "-lwarpgauge_sections"};
  if (outline_.includes("cublas_v2.h")) arguments.emplace_back("-lcublas");
  if (outline_.includes("cuda.h") && !for_gpu_) arguments.emplace_back("-lcuda");
  const ProcessResult result = nvcc(scratch.path(), arguments);
  if (!result.succeeded()) throw CompileFailure(read_compile_errors(result.err, source_));
}

BuiltProgram Compiler::build_program() const {
  const std::vector<std::string> key = {"program", preprocessed_.inputs_hash, for_gpu_ ? "gpu" : "cpu",
                                        read_file(runtime_folder() / "gpuci_macros.h")};
  const CachedBuild build = build_cached(key, [&](const fs::path& folder) {
    link_program(folder);
    Dependencies dependencies = dependencies_of(outline_, "");
    // Other sources and libraries may be named among the flags.
    std::copy_if(flags_.begin(), flags_.end(), std::back_inserter(dependencies.sources),
                 [](const std::string& flag) { return fs::is_regular_file(flag); });
    return dependencies;
  });
  return {build.folder / "program", summarize(build)};
}

}  // namespace warpgauge::kernel
