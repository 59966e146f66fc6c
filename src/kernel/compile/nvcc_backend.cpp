#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/locations.hpp"
#include "base/process/confinement.hpp"
#include "base/replacing.hpp"
#include "base/text.hpp"
#include "kernel/compile/backend.hpp"
#include "kernel/compile/dependencies.hpp"
#include "kernel/compile/diagnostics.hpp"
#include "kernel/compile/flags.hpp"
#include "kernel/compile/hip_mapping.hpp"
#include "kernel/compile/host_code.hpp"
#include "kernel/compile/libraries.hpp"
#include "kernel/compile/remote_build_dir.hpp"
#include "kernel/compile/removed_api.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::kernel {
namespace {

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
  throw not_a_kernel(name);
}

class NvccBackend : public Backend {
 public:
  explicit NvccBackend(BuildRequest request);

  [[nodiscard]] const Outline& outline() const override { return outline_; }
  [[nodiscard]] BuiltModule build_module(const std::vector<std::string>& instances,
                                         const std::vector<std::string>& launchers) const override;
  [[nodiscard]] const std::vector<fs::path>& sources() const override { return preprocessed_.sources; }
  [[nodiscard]] BuiltObject build_object() const override;
  [[nodiscard]] CachedBuild link(const std::vector<BuiltObject>& objects,
                                 const std::vector<std::string>& libraries) const override;

 private:
  [[nodiscard]] Dependencies preprocess(const fs::path& products) const;
  /// `folder` holds the PTX, if nvcc got that far.
  [[noreturn]] void fail(const std::string& output, const fs::path& folder,
                         const std::vector<std::string>& instances = {}) const;
  /// Stores the errors in the cache entry `folder` if they are certain to recur. Otherwise throws immediately.
  void keep_failure(const std::string& output, const fs::path& scratch, const fs::path& folder,
                    const std::vector<std::string>& instances = {}) const;
  void throw_kept_failure(const CachedBuild& build, const std::vector<std::string>& instances = {}) const;
  [[nodiscard]] Command nvcc(const Toolchain& toolchain, const fs::path& folder,
                             const std::vector<std::string>& arguments) const;
  [[nodiscard]] ProcessResult vetted(ProcessResult result) const;
  /// Runs nvcc with each list of arguments, here or on the target. The `products` end up in `scratch`.
  [[nodiscard]] std::vector<ProcessResult> compile(const fs::path& scratch,
                                                   const std::vector<std::vector<std::string>>& calls,
                                                   const std::vector<std::string>& products) const;
  [[nodiscard]] std::string code_flag() const;
  [[nodiscard]] BuildSummary summarize(const CachedBuild& build) const;
  [[nodiscard]] const Toolchain& local_toolchain() const;
  [[nodiscard]] std::string local_architecture() const;
  void compile_module(const fs::path& folder, const std::vector<std::string>& instances,
                      const std::vector<std::string>& launchers) const;
  void compile_object(const fs::path& folder) const;
  [[nodiscard]] std::vector<std::string> program_flags() const;

  BuildRequest request_;
  bool for_gpu_;
  bool is_mapped_;
  std::vector<std::string> flags_;
  std::string architecture_;
  CachedBuild preprocessed_;
  Outline outline_;
  std::vector<Finding> notes_;
};

NvccBackend::NvccBackend(BuildRequest request)
    : request_(std::move(request)),
      for_gpu_(request_.device.gpu),
      is_mapped_(is_hip_source(request_)),
      flags_(flags_for_nvcc(request_.flags)) {
  architecture_ = choose_architecture(request_.toolchain, request_.device, take_architecture(flags_, request_.device));
  std::vector<std::string> key = preprocessing_key(request_, flags_);
  key.insert(key.end(), {"nvcc outline with launch sites", request_.toolchain.identity(), architecture_});
  preprocessed_ = build_cached(key, [&](const fs::path& products) { return preprocess(products); });
  outline_ = parse_outline(read_file(preprocessed_.folder / "outline"));
  is_mapped_ = outline_.includes("hip/hip_runtime_api.h");
  if (is_mapped_) notes_ = parse_notes(read_file(preprocessed_.folder / "notes"));
  if (auto warning = restored_api_warning(flags_)) notes_.push_back(std::move(*warning));
}

const Toolchain& NvccBackend::local_toolchain() const {
  return request_.toolchain.ours ? *request_.toolchain.ours : request_.toolchain;
}

/// Returns an architecture that the local nvcc supports. The target's GPU may be known only to the target's nvcc.
std::string NvccBackend::local_architecture() const {
  const std::vector<int>& local = local_toolchain().architectures;
  const int wanted = std::atoi(architecture_.c_str()), known = std::clamp(wanted, local.front(), local.back());
  return request_.toolchain.ours && known != wanted ? std::to_string(known) : architecture_;
}

Dependencies NvccBackend::preprocess(const fs::path& products) const {
  const TemporaryFolder scratch;
  const fs::path unit = write_unit(request_, scratch.path(), ""), output = scratch.path() / "unit.ii";
  const ProcessResult result = vetted(run_compiler(
      nvcc(local_toolchain(), scratch.path(), {"-E", "-arch=compute_" + local_architecture(), unit, "-o", output})));
  if (!result.succeeded()) fail(result.err, scratch.path());
  const std::string text = replaced(read_file(output), ptx::escaped_quote, "\\\"");
  const Outline outline = scan_preprocessed(text);
  write_file(products / "outline", write_outline(outline));
  Dependencies dependencies =
      preprocessing_dependencies(outline.files, unit, flags_, request_.toolchain.include_folder);
  if (outline.includes("hip/hip_runtime_api.h"))
    write_file(products / "notes", write_notes(check_mapped_hip(text, dependencies.sources)));
  return dependencies;
}

void NvccBackend::fail(const std::string& output, const fs::path& folder,
                       const std::vector<std::string>& instances) const {
  const std::optional<ptx::Module> module = parse_if_possible(folder / "unit.ptx");
  std::vector<Finding> errors = read_compile_errors(output, request_.source, module ? &*module : nullptr);
  check_instances(errors, instances, request_.source);
  throw CompileFailure(is_mapped_ ? mark_mapping_errors(std::move(errors), request_) : std::move(errors), output);
}

// A file that needs a flag fails first without it, on every run. Keeping that failure makes later runs quick.
void NvccBackend::keep_failure(const std::string& output, const fs::path& scratch, const fs::path& folder,
                               const std::vector<std::string>& instances) const {
  const Finding first = read_compile_errors(output, request_.source).front();
  const bool will_recur = (first.place.line != 0 && !contains(first.message, "open")) ||
                          !undefined_symbols(output).empty() || contains(first.message, ".target");
  if (!will_recur) fail(output, scratch, instances);
  write_file(folder / "errors", output);
  if (fs::exists(scratch / "unit.ptx")) write_file(folder / "unit.ptx", read_file(scratch / "unit.ptx"));
}

void NvccBackend::throw_kept_failure(const CachedBuild& build, const std::vector<std::string>& instances) const {
  if (fs::exists(build.folder / "errors")) fail(read_file(build.folder / "errors"), build.folder, instances);
}

Command NvccBackend::nvcc(const Toolchain& toolchain, const fs::path& folder,
                          const std::vector<std::string>& arguments) const {
  Command command{.arguments = {toolchain.nvcc}, .environment = {{"TMPDIR", folder}, {"LC_ALL", "C"}}};
  add_hip_headers(command, flags_);
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  const std::vector<std::string> flags = shell_safe_flags(flags_, folder, Dialect::nvcc);
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  return command;
}

std::vector<ProcessResult> NvccBackend::compile(const fs::path& scratch,
                                                const std::vector<std::vector<std::string>>& calls,
                                                const std::vector<std::string>& products) const {
  std::vector<Command> commands;
  commands.reserve(calls.size());
  for (const auto& arguments : calls) commands.push_back(nvcc(request_.toolchain, scratch, arguments));
  std::vector<ProcessResult> results;
  if (target::Machine* machine = request_.toolchain.machine) {
    results = RemoteBuildDir(*machine, sources(), scratch).run(commands, products);
  } else {
    std::vector<std::future<ProcessResult>> running;
    running.reserve(commands.size());
    for (const Command& command : commands) running.push_back(std::async(std::launch::async, run_compiler, command));
    for (auto& each : running) results.push_back(each.get());
  }
  for (ProcessResult& result : results) result = vetted(std::move(result));
  return results;
}

ProcessResult NvccBackend::vetted(ProcessResult result) const {
  result.err = replaced(result.err + result.out, ptx::escaped_quote, "\"");
  if (result.ending != ProcessResult::Ending::exited) result.err += "\nnvcc " + result.describe_ending();
  if (contains(result.err, "nvcc fatal") && !result.succeeded()) {
    const std::string words(trim(result.err));
    if (flags_.empty()) throw environment_error(words, "check the architecture, and that gcc is installed");
    throw input_error(words, "check the flags for nvcc: " + join(flags_, " "));
  }
  return result;
}

std::string NvccBackend::code_flag() const {
  return fmt::format("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", architecture_);
}

BuildSummary NvccBackend::summarize(const CachedBuild& build) const {
  return {.compiler = "nvcc " + request_.toolchain.version,
          .on_target = request_.toolchain.machine != nullptr,
          .architecture = "sm_" + architecture_,
          .flags = flags_,
          .source_hash = preprocessed_.source_hash,
          .compile_ns = preprocessed_.build_ns + build.build_ns,
          .cached = build.was_cached,
          .is_mapped_hip = is_mapped_,
          .wave_size = 32,
          .findings = notes_};
}

void NvccBackend::compile_module(const fs::path& folder, const std::vector<std::string>& instances,
                                 const std::vector<std::string>& launchers) const {
  const TemporaryFolder scratch, host_scratch;
  const std::string ending = launcher_lines(outline_, launchers) + instance_lines(instances);
  const fs::path unit = write_unit(request_, scratch.path(), ending);
  const bool is_remote = request_.toolchain.machine != nullptr;
  std::future<ProcessResult> host_build;
  if (!outline_.launchers.empty() && !request_.only_describes) {
    // A remote build rewrites its unit's include paths, so the local host build needs its own copy.
    const fs::path host_unit = is_remote ? write_unit(request_, host_scratch.path(), ending) : unit;
    const auto arguments = host_library_arguments(host_unit, host_scratch.path(), local_architecture());
    host_build = std::async(std::launch::async, run, nvcc(local_toolchain(), host_scratch.path(), arguments));
  }
  // Only a debug build tells the parameters' names and types. Its code is not used.
  const std::vector<std::string> products = {"unit.ptx", "debug.ptx", "fatbin"};
  const std::vector<std::string> debug_call = {
      "-ptx", "-G", "-w", "-arch=compute_" + architecture_, unit, "-o", scratch.path() / "debug.ptx"};
  std::vector<std::vector<std::string>> calls = {{"-fatbin", "-lineinfo", code_flag(), "-Xptxas=-v", "--keep",
                                                  "--keep-dir", scratch.path(), unit, "-o", scratch.path() / "fatbin"}};
  if (!host_build.valid() || is_remote) calls.push_back(debug_call);
  std::vector<ProcessResult> results = compile(scratch.path(), calls, products);
  if (host_build.valid()) {
    const ProcessResult host = host_build.get();
    if (results[0].succeeded()) keep_host_code(host, host_scratch.path(), outline_, folder);
    if (!is_remote && host.succeeded()) fs::rename(host_scratch.path() / "unit.ptx", scratch.path() / "debug.ptx");
    if (!is_remote)
      results.push_back(
          host.succeeded() || !results[0].succeeded() ? host : compile(scratch.path(), {debug_call}, products).front());
  }
  const ProcessResult &built = results[0], &debug = results[1];
  if (!built.succeeded() || !debug.succeeded())
    return keep_failure(built.succeeded() ? debug.err : built.err, scratch.path(), folder, instances);
  for (const std::string& product : products) write_file(folder / product, read_file(scratch.path() / product));
  write_file(folder / "log", built.err);
}

BuiltModule NvccBackend::build_module(const std::vector<std::string>& instances,
                                      const std::vector<std::string>& launchers) const {
  const CachedBuild build =
      build_cached({"module with host code", preprocessed_.inputs_hash, join(instances, "\n"), join(launchers, "\n")},
                   [&](const fs::path& folder) {
                     compile_module(folder, instances, launchers);
                     return Dependencies{sources()};
                   });
  throw_kept_failure(build, instances);
  const std::string debug_ptx = read_file(build.folder / "debug.ptx");
  BuiltModule module{.ptx_text = read_file(build.folder / "unit.ptx"),
                     .debug_ptx_text = debug_ptx,
                     .fatbin = read_file(build.folder / "fatbin"),
                     .signatures = read_signatures(debug_ptx),
                     .resources = read_resources(read_file(build.folder / "log")),
                     .summary = summarize(build),
                     .host_code = read_host_code(build.folder, local_toolchain().major)};
  try {
    module.ptx = ptx::parse(module.ptx_text, "nvcc's PTX");
  } catch (const Error& error) {
    throw environment_error(error.what(), "warpgauge cannot read this form of PTX; please report it");
  }
  // With these comments, the engine need not run ptxas again to check a launch against the kernel's registers.
  std::string counts;
  for (const auto& [kernel, resources] : module.resources)
    counts += register_count_comment(kernel) + register_use_text({static_cast<std::uint32_t>(resources.registers),
                                                                  static_cast<std::uint32_t>(resources.stack_bytes)});
  module.ptx_text += counts;
  module.debug_ptx_text += counts;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    module.instances.push_back(instance_symbol(module.ptx, i, instances[i]));
  }
  return module;
}

std::vector<std::string> NvccBackend::program_flags() const {
  return {"-lineinfo", "-Xcompiler=-g1",
          for_gpu_ ? code_flag() : fmt::format("-gencode=arch=compute_{0},code=compute_{0}", architecture_)};
}

void NvccBackend::compile_object(const fs::path& folder) const {
  const TemporaryFolder scratch;
  std::vector<std::string> arguments = program_flags();
  arguments.insert(arguments.end(), {"-c", write_unit(request_, scratch.path(), ""), "-o", scratch.path() / "object"});
  if (request_.language == Language::c) {
    // Older C code defines its globals in headers, which GCC allowed by default until version 10.
    arguments.emplace_back("-Xcompiler=-fcommon");
  } else {
    write_file(scratch.path() / "gpuci_macros.h", read_file(runtime_folder() / "gpuci_macros.h"));
    arguments.insert(arguments.end(), {"-include", scratch.path() / "gpuci_macros.h"});
  }
  const ProcessResult result = compile(scratch.path(), {arguments}, {"object"}).front();
  if (!result.succeeded()) return keep_failure(result.err, scratch.path(), folder);
  write_file(folder / "object", read_file(scratch.path() / "object"));
  write_file(folder / "log", result.err);
}

BuiltObject NvccBackend::build_object() const {
  const std::vector<std::string> key = {"object", preprocessed_.inputs_hash, for_gpu_ ? "gpu" : "cpu",
                                        read_file(runtime_folder() / "gpuci_macros.h")};
  const CachedBuild build = build_cached(key, [&](const fs::path& folder) {
    compile_object(folder);
    return Dependencies{sources()};
  });
  throw_kept_failure(build);
  return {build.folder / "object", build.inputs_hash, external_device_symbols(read_file(build.folder / "log")),
          summarize(build)};
}

CachedBuild NvccBackend::link(const std::vector<BuiltObject>& objects,
                              const std::vector<std::string>& libraries) const {
  const LinkLibraries found(request_, libraries);
  std::vector<std::string> key = {"program", found.identity()};
  for (const BuiltObject& object : objects) key.push_back(object.inputs_hash);
  CachedBuild build = build_cached(key, [&](const fs::path& folder) {
    const TemporaryFolder scratch;
    std::vector<std::string> inputs = stage_objects(objects, scratch.path());
    for (const std::string& flag : found.link_into(scratch.path())) inputs.push_back(flag);
    std::vector<std::vector<std::string>> calls = {program_flags()};
    calls[0].insert(calls[0].end(), {"-o", scratch.path() / "program", "-cudart=shared"});
    // The engine links PTX only when the program runs, so nvlink is asked now which device symbols are undefined.
    if (!for_gpu_ && value_of(parse_flags(flags_), "-rdc") == "true")
      calls.push_back({"-dlink", "-arch=sm_" + architecture_, "-o", scratch.path() / "device.o"});
    for (std::vector<std::string>& call : calls) call.insert(call.end(), inputs.begin(), inputs.end());
    const std::vector<ProcessResult> results = compile(scratch.path(), calls, {"program"});
    const ProcessResult& result =
        results[0].succeeded() && !undefined_symbols(results.back().err).empty() ? results.back() : results[0];
    if (result.succeeded()) {
      write_file(folder / "program", read_file(scratch.path() / "program"));
      fs::permissions(folder / "program", fs::perms::owner_exec, fs::perm_options::add);
    } else {
      keep_failure(result.err, scratch.path(), folder);
    }
    return found.dependencies();
  });
  throw_kept_failure(build);
  return build;
}

}  // namespace

std::shared_ptr<const Backend> make_nvcc_backend(const BuildRequest& request) {
  return std::make_shared<NvccBackend>(request);
}

}  // namespace warpgauge::kernel
