#include "kernel/run/subject.hpp"

#include <algorithm>

#include "base/symbols/demangle.hpp"
#include "base/text.hpp"
#include "kernel/compile/diagnostics.hpp"
#include "kernel/infer/expression.hpp"
#include "kernel/launcher/launcher_finder.hpp"
#include "kernel/source/call_graph.hpp"

namespace warpgauge::kernel {
namespace {

constexpr std::uintmax_t max_source_bytes = 16 << 20;

std::string without_arguments(std::string_view name) { return std::string(trim(name.substr(0, name.find('<')))); }

/// A kernel may be named with or without its namespaces.
bool is_named(const KernelDefinition& kernel, std::string_view name) {
  return ("::" + kernel.name).ends_with("::" + without_arguments(name));
}

/// A request to test every built kernel of a definition, or one instance of a template.
struct InstanceRequest {
  const KernelDefinition* definition;
  std::string instance;
  Settings settings;
};

using SymbolsByDefinition = std::map<const KernelDefinition*, std::vector<std::string>>;

/// If a kernel is overloaded, each built symbol belongs to the definition nearest above its code.
SymbolsByDefinition symbols_by_definition(const Outline& outline, const BuiltModule& module) {
  const auto last_name = [](const std::string& name) { return name.substr(name.rfind(':') + 1); };
  std::multimap<std::string, const KernelDefinition*> definitions;
  for (const KernelDefinition& each : outline.kernels) definitions.emplace(last_name(each.name), &each);
  SymbolsByDefinition symbols;
  for (const ptx::Function& kernel : module.ptx.functions) {
    if (!kernel.is_kernel || !kernel.is_defined) continue;
    const std::string name = without_arguments(kernel_display_name(kernel.name));
    const int line = kernel.locations.empty() ? 0 : kernel.locations.front().line;
    const KernelDefinition* found = nullptr;
    for (auto [entry, end] = definitions.equal_range(last_name(name)); entry != end; ++entry) {
      const KernelDefinition& each = *entry->second;
      if (is_named(each, name) &&
          (found == nullptr || (each.name == name && (found->name != name || each.place.line <= line))))
        found = &each;
    }
    symbols[found].push_back(kernel.name);
  }
  return symbols;
}

void check_names(const Outline& outline, const std::vector<Given>& names, const std::string& file) {
  std::vector<std::string> known;
  known.reserve(outline.kernels.size());
  for (const KernelDefinition& kernel : outline.kernels) known.push_back(kernel.name);
  for (const Given& name : names) {
    if (std::any_of(outline.kernels.begin(), outline.kernels.end(),
                    [&](auto& kernel) { return is_named(kernel, name.text); }))
      continue;
    throw input_error("there is no kernel \"" + name.text + "\"",
                      suggest(without_arguments(name.text), known, "Kernels"),
                      name.place.file.empty() ? Place{file} : name.place);
  }
}

/// Adds a request for each `--kernel` name in `settings` that refers to this kernel.
void add_named_requests(const KernelDefinition& kernel, const Settings& settings,
                        std::vector<InstanceRequest>& requests) {
  for (const Given& name : settings.kernels) {
    const std::size_t arguments = name.text.find('<');
    if (!is_named(kernel, name.text)) continue;
    if (arguments != std::string::npos && !kernel.is_template) {
      throw input_error(kernel.name + " is not a template", "write --kernel " + kernel.name, name.place);
    }
    requests.push_back(
        {&kernel, arguments == std::string::npos ? "" : kernel.name + name.text.substr(arguments), settings});
  }
}

std::shared_ptr<const BuiltModule> build(const Compiler& compiler, const std::vector<InstanceRequest>& requests,
                                         const std::vector<std::string>& launchers) {
  std::vector<std::string> instances;
  for (const InstanceRequest& wanted : requests) {
    if (!wanted.instance.empty()) instances.push_back(wanted.instance);
  }
  return std::make_shared<const BuiltModule>(compiler.build_module(instances, launchers));
}

/// Returns the requests for templates that the file does not instantiate.
std::vector<InstanceRequest*> requests_with_no_instance(std::vector<InstanceRequest>& requests, const Outline& outline,
                                                        const BuiltModule& module) {
  const SymbolsByDefinition symbols = symbols_by_definition(outline, module);
  std::vector<InstanceRequest*> found;
  for (InstanceRequest& wanted : requests) {
    if (wanted.instance.empty() && wanted.definition->is_template && !symbols.contains(wanted.definition))
      found.push_back(&wanted);
  }
  return found;
}

/// A launcher that is a template over types makes the instance of its kernel that the author meant.
std::vector<std::string> default_launcher_instances(std::vector<InstanceRequest>& requests, const Outline& outline,
                                                    const BuiltModule& module) {
  std::set<std::string> instances;
  for (const InstanceRequest* wanted : requests_with_no_instance(requests, outline, module)) {
    for (const LauncherDefinition& launcher : outline.launchers) {
      const auto is_wished = [&](const std::string& kernel) { return is_named(*wanted->definition, kernel); };
      if (launcher.is_template && launcher.default_arguments != "?" && std::ranges::any_of(launcher.kernels, is_wished))
        instances.insert(launcher.name + "<" + launcher.default_arguments + ">");
    }
  }
  return {instances.begin(), instances.end()};
}

/// Returns whether any instances were added.
bool add_default_instances(std::vector<InstanceRequest>& requests, const Outline& outline, const BuiltModule& module) {
  bool added = false;
  for (InstanceRequest* wanted : requests_with_no_instance(requests, outline, module)) {
    const KernelDefinition& kernel = *wanted->definition;
    if (kernel.default_arguments == "?") continue;
    wanted->instance = kernel.name + "<" + kernel.default_arguments + ">";
    added = true;
  }
  return added;
}

Selection grant(const std::vector<InstanceRequest>& requests, const Outline& outline,
                const std::shared_ptr<const BuiltModule>& module) {
  Selection selection;
  SymbolsByDefinition built = symbols_by_definition(outline, *module);
  const auto texts = std::make_shared<const ptx::KernelTexts>(module->ptx_text, module->ptx);
  auto instance = module->instances.begin();
  std::set<std::string> all;
  for (const InstanceRequest& wanted : requests) {
    const auto symbols = wanted.instance.empty() ? built[wanted.definition] : std::vector{*instance++};
    if (symbols.empty() && wanted.definition->is_template) selection.templates_left_out.push_back(*wanted.definition);
    const Place place{display_path(wanted.definition->place.file), wanted.definition->place.line};
    const auto unsettled = std::make_shared<std::vector<Place>>();
    for (const std::string& symbol : symbols)
      selection.subjects.push_back({.module = module,
                                    .texts = texts,
                                    .symbol = symbol,
                                    .place = place,
                                    .settings = wanted.settings,
                                    .launched_blocks = wanted.definition->blocks,
                                    .unsettled_places = unsettled});
    all.insert(symbols.begin(), symbols.end());
  }
  std::map<std::string, FoundLauncher> launchers = find_launchers(module, outline, all);
  for (Subject& subject : selection.subjects) {
    subject.launcher = launchers[subject.symbol].launcher;
    subject.launcher_omission = launchers[subject.symbol].omission;
  }
  return selection;
}

/// If the code cannot be analyzed, guesses would be arbitrary, so the user must give the whole launch.
void require_whole_launch(const Subject& subject, const std::string& reason) {
  const Settings& settings = subject.settings;
  std::vector<std::string> missing;
  for (const Slot& slot : subject.signature().slots) {
    const bool given = std::any_of(settings.arguments.begin(), settings.arguments.end(),
                                   [&](const Given& argument) { return argument_name(argument) == slot.name; });
    if (!given && slot.is_pointer) missing.push_back("--arg '" + slot.name + "=[COUNT]'");
    if (!given && !slot.is_pointer && !is_float(slot.scalar())) missing.push_back("--arg " + slot.name + "=VALUE");
  }
  if (!settings.block) missing.emplace_back("--block X");
  if (!settings.grid) missing.emplace_back("--grid X");
  if (missing.empty()) return;
  throw UntestableKernel("the launch of " + kernel_display_name(subject.symbol) + " cannot be inferred: " + reason,
                         "add " + join(missing, " ") + ", as flags or in a `// warpgauge:` comment above the kernel",
                         subject.place);
}

/// Flags take priority over the launcher, which cannot be given a grid, a block or an integer that it computes itself.
void drop_overridden_launcher(Subject& subject) {
  if (!subject.launcher) return;
  const std::vector<Slot>& slots = subject.signature().slots;
  std::string given = subject.settings.grid ? "--grid" : subject.settings.block ? "--block" : "";
  for (const Given& argument : subject.settings.arguments) {
    const auto slot = std::ranges::find(slots, argument_name(argument), &Slot::name);
    if (slot == slots.end() || slot->is_pointer || is_float(slot->scalar())) continue;
    const auto is_passed = [&](const Launcher::Scalar& scalar) { return scalar.passed_to == slot - slots.begin(); };
    if (std::ranges::none_of(subject.launcher->scalars, is_passed)) given = "--arg " + slot->name;
  }
  if (given.empty()) return;
  subject.launcher_omission = "the launch in " + subject.launcher->name + "(): " + given + " takes its place";
  subject.launcher.reset();
}

/// Refuses a kernel that would fail only because it lacks something that its host code provides.
void require_host_setup(const Subject& subject, const ptx::Function& kernel) {
  bool copies_tensors = false, builds_maps = false, reaches_peers = kernel.directives.contains("explicitcluster");
  for (const ptx::Function* function : reachable_from(subject.module->ptx, kernel)) {
    for (const ptx::Instruction& instruction : function->body) {
      copies_tensors |= instruction.opcode == "cp" && instruction.has("tensor");
      builds_maps |= instruction.opcode == "tensormap" && instruction.has("rank");
      reaches_peers |=
          instruction.opcode == "mapa" || instruction.has("multicast::cluster") || instruction.has("cta_group::2");
    }
  }
  const std::string name = kernel_display_name(subject.symbol);
  if (copies_tensors && !builds_maps) {
    throw UntestableKernel(
        "no arguments can be made for " + name + ": it uses a tensor map, which only host code can encode",
        "call it from a main() of your own", subject.place);
  }
  if (reaches_peers && !subject.launcher && !kernel.directives.contains("reqnctapercluster")) {
    throw UntestableKernel("the cluster size of " + name + " cannot be inferred",
                           "add __cluster_dims__ to it, or a host function that launches it with cudaLaunchKernelEx",
                           subject.place);
  }
}

}  // namespace

SourceFile::SourceFile(const std::string& path, const Settings& defaults, const Settings& flags)
    : path_(path),
      defaults_(defaults),
      flags_(flags),
      settings_(defaults.overridden_by(comments_of(path).all()).overridden_by(flags)) {}

const SettingComments& SourceFile::comments_of(const std::string& file) const {
  const auto known = comments_.find(file);
  if (known != comments_.end()) return known->second;
  return comments_.try_emplace(file, read_user_text(file, max_source_bytes), display_path(file)).first->second;
}

Compiler SourceFile::compiler(const Toolchain& toolchain, const Device& device) const {
  std::vector<std::string> flags;
  flags.reserve(settings_.nvcc_flags.size());
  for (const Given& flag : settings_.nvcc_flags) flags.push_back(flag.text);
  return {toolchain, device, path_, flags, settings_.is_hip(path_)};
}

Settings SourceFile::settings_for(const KernelDefinition& kernel) const {
  // A #line directive may name a file that is not there.
  if (!fs::is_regular_file(kernel.place.file)) return defaults_.overridden_by(flags_);
  const Settings commented = comments_of(kernel.place.file).above(kernel.place.line);
  for (const Given& flag : commented.nvcc_flags) {
    // The header was found only by building the file, so its flags come too late.
    if (std::ranges::find(settings_.nvcc_flags, flag.text, &Given::text) != settings_.nvcc_flags.end()) continue;
    throw input_error("--nvcc-flag has no effect in an included file",
                      "move it to " + path_ + ", the config or the command line", flag.place);
  }
  if (commented.gpu && !flags_.gpu && (!settings_.gpu || settings_.gpu->text != commented.gpu->text)) {
    throw input_error("all kernels of " + path_ + " are built together, so they cannot have different GPUs",
                      "give --gpu once, in that file, in the config or on the command line", commented.gpu->place);
  }
  return defaults_.overridden_by(commented).overridden_by(flags_);
}

Selection SourceFile::select_kernels(const Compiler& compiler) const {
  const Outline& outline = compiler.outline();
  const std::vector<Given> chosen = defaults_.overridden_by(flags_).kernels;
  const auto is_own = [&](const KernelDefinition& kernel) { return kernel.place.file == fs::absolute(path_); };
  const auto last_own = std::find_if(outline.kernels.rbegin(), outline.kernels.rend(), is_own);
  const bool has_own = last_own != outline.kernels.rend();
  std::vector<InstanceRequest> requests;
  for (const KernelDefinition& kernel : outline.kernels) {
    const Settings settings = settings_for(kernel);
    if (chosen.empty()) check_names({.kernels = {kernel}}, settings.kernels, path_);
    // Templates in a header are treated as a library and are not tested, unless the file has no kernels of its own.
    if (settings.kernels.empty() && (!kernel.is_template || is_own(kernel) || !has_own))
      requests.push_back({&kernel, "", settings});
    add_named_requests(kernel, settings, requests);
  }
  // Build first, so that compile errors are reported before any error about kernel names.
  std::shared_ptr<const BuiltModule> module = build(compiler, requests, {});
  // A build that had to add a macro, or the context of a fragment, may have found other kernels and launchers.
  if (&compiler.outline() != &outline) return select_kernels(compiler);
  check_names(outline, chosen, path_);
  if (const auto stray = has_own ? comments_of(path_).stray(last_own->place.line) : std::nullopt) {
    throw input_error("no kernel follows this comment", "move it above its kernel", *stray);
  }
  std::vector<std::string> launchers = default_launcher_instances(requests, outline, *module);
  try {
    if (!launchers.empty()) module = build(compiler, requests, launchers);
  } catch (const CompileFailure&) {
    // The launcher template may not compile for float.
    launchers.clear();
  }
  if (add_default_instances(requests, outline, *module)) module = build(compiler, requests, launchers);
  return &compiler.outline() == &outline ? grant(requests, outline, module) : select_kernels(compiler);
}

void assume_sums(Recipe& recipe, const Subject& subject) {
  if (!subject.module->opaque.contains(subject.symbol)) return;
  recipe.mixes_threads = true;
  for (long i = 0; i < std::ssize(recipe.slots); ++i) {
    const Slot& slot = subject.signature().slots[i];
    const auto is_whole_count = [&](const SlotRecipe& other) {
      return other.use.writes && other.choice.expression.text == slot.name;
    };
    const auto sizes_an_input = [&](const SlotRecipe& other) {
      const auto names = names_in(other.choice.expression.text);
      return other.use.reads && std::find(names.begin(), names.end(), slot.name) != names.end();
    };
    if (!slot.is_pointer && std::any_of(recipe.slots.begin(), recipe.slots.end(), sizes_an_input) &&
        std::none_of(recipe.slots.begin(), recipe.slots.end(), is_whole_count))
      recipe.summed_over.push_back(i);
  }
}

void analyze(Subject& subject) {
  const std::string name = kernel_display_name(subject.symbol);
  const ptx::Function& kernel = *subject.module->ptx.find_function(subject.symbol);
  const auto signature = subject.module->signatures.find(subject.symbol);
  if (signature != subject.module->signatures.end() && !signature->second.problem.empty()) {
    throw UntestableKernel("no arguments can be made for " + name + ": " + signature->second.problem,
                           "call it from a main() of your own, or test another kernel with --kernel", subject.place);
  }
  if (signature == subject.module->signatures.end() ||
      signature->second.parameters.size() != kernel.parameters.size()) {
    throw environment_error("the compiler did not describe the parameters of " + name,
                            "call it from a main() of your own", subject.place);
  }
  if (const Slot* table = signature->second.buffer_of_pointers(); table != nullptr && subject.settings.reference) {
    throw UntestableKernel(
        name + " cannot be compared with a reference: its parameter " + table->name + " points to pointers",
        "check its values in a main() of your own", subject.place);
  }
  const auto opaque = subject.module->opaque.find(subject.symbol);
  if (opaque != subject.module->opaque.end()) require_whole_launch(subject, opaque->second);
  const auto resources = subject.module->resources.find(subject.symbol);
  const bool has_nvidia_registers = resources != subject.module->resources.end() && !subject.module->ptx_text.empty();
  const std::uint32_t register_limit = threads_within_registers(has_nvidia_registers ? resources->second.registers : 0);
  subject.analysis = std::make_shared<const KernelAnalysis>(subject.module->ptx, kernel, signature->second,
                                                            subject.module->summary.wave_size.value_or(32),
                                                            subject.launched_blocks, register_limit);
  drop_overridden_launcher(subject);
  require_host_setup(subject, kernel);
}

}  // namespace warpgauge::kernel
