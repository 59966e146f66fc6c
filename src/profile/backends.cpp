#include "profile/backends.hpp"

#include <algorithm>

#include "base/locations.hpp"
#include "base/text.hpp"
#include "target/commands.hpp"
#include "target/toolchains/toolchain.hpp"

namespace warpgauge::profile {
namespace {

constexpr u32 all_features = ~0U;
constexpr const char* sanitizer_variable = "WARPGAUGE_SANITIZER_LIBRARY";
constexpr const char* cupti_variable = "WARPGAUGE_CUPTI_LIBRARY";

fs::path agent_library(const std::string& agent) {
  return runtime_folder() / "profile" / ("libwarpgauge_agent_" + agent + ".so");
}

void prepare_engine(Command& command, target::Session& session) {
  // Probes write their marks with no atomics, which the other checks would report.
  target::direct_to_engine(command, *session.machine, "bounds", 0);
  target::adapt_project_to_engine(command, *session.machine);
}

void prepare_nothing(Command& /*command*/, target::Session& /*session*/) {}

void prepare_ptx_or_sanitizer(Command& command, target::Session& session) {
  command.environment[agent::variable::architecture] = std::to_string(session.device.gpu->compute_capability);
  command.environment[agent::variable::library] = find_vendor_library(sanitizer_variable, {"libsanitizer-public.so"});
}

void prepare_sanitizer(Command& command, target::Session& session) {
  prepare_ptx_or_sanitizer(command, session);
  if (!command.environment[agent::variable::library]) {
    throw environment_error(
        "the Sanitizer API's libsanitizer-public.so is not found",
        std::string("install the CUDA toolkit or the wheel nvidia-cuda-sanitizer-api, or set ") + sanitizer_variable);
  }
}

void prepare_cupti(Command& command, target::Session& session) {
  // A driver runs the CUPTI of its own major release, and older ones.
  std::vector<std::string> names = {"libcupti.so.13", "libcupti.so.12"};
  if (session.device.gpu->cuda_version < 13000) names.erase(names.begin());
  const auto library = find_vendor_library(cupti_variable, names);
  if (!library) {
    throw environment_error(
        "CUPTI's " + names[0] + " is not found",
        std::string("install the CUDA toolkit or the wheel nvidia-cuda-cupti, or set ") + cupti_variable);
  }
  command.environment[agent::variable::library] = *library;
  command.environment["CUDA_INJECTION64_PATH"] = agent_library("cupti");
}

void prepare_nvbit(Command& command, target::Session& /*session*/) {
  for (const char* program : {"nvdisasm", "cuobjdump"}) {
    if (!find_on_path(program))
      throw environment_error(std::string("NVBit needs ") + program + " on PATH", "it comes with the CUDA toolkit");
  }
  // Without these, NVBit prints to the program's output.
  command.environment["NOBANNER"] = "1";
  command.environment["ACK_CTX_INIT_LIMITATION"] = "1";
}

/// The first back end of each kind is its vendor's default.
const std::vector<Backend>& all_backends() {
  static const std::vector<Backend> all = {
      {"engine", {"cpu"}, std::nullopt, all_features, false, "engine", prepare_engine},
      {"auto", {}, Vendor::nvidia, all_features, false, "cuda", prepare_ptx_or_sanitizer},
      {"ptx", {}, Vendor::nvidia, all_features, false, "cuda", prepare_nothing},
      {"sanitizer", {"nvc"}, Vendor::nvidia, ~probes::feature::arithmetic, false, "cuda", prepare_sanitizer},
      {"cupti", {}, Vendor::nvidia, 0, true, "cupti", prepare_cupti},
      {"nvbit",
       {},
       Vendor::nvidia,
       ~probes::feature::arithmetic,
       false,
       "nvbit",
       prepare_nvbit,
       "unpack a release of NVBit, and build warpgauge with `cmake --preset release -DWARPGAUGE_NVBIT=FOLDER && make "
       "build`"},
      {"rocm",
       {},
       Vendor::amd,
       0,
       true,
       "rocm",
       prepare_nothing,
       "install ROCm's rocprofiler-sdk, and build warpgauge with `cmake --preset release -DWARPGAUGE_ROCM=/opt/rocm && "
       "make build`"},
  };
  return all;
}

std::optional<Vendor> vendor_of(const Device& device) {
  return device.gpu ? std::optional(device.gpu->vendor) : std::nullopt;
}

std::vector<fs::path> vendor_folders() {
  std::vector<fs::path> homes, folders;
  if (const auto nvcc = find_nvcc()) homes.push_back(fs::weakly_canonical(*nvcc).parent_path().parent_path());
  homes.insert(homes.end(), {"/usr/local/cuda", runtime_folder() / "cuda", runtime_folder() / "../../../.deps/cuda"});
  for (const fs::path& home : homes) {
    for (const char* part : {"lib64", "lib", "extras/CUPTI/lib64", "compute-sanitizer"}) folders.push_back(home / part);
  }
  const std::string search_path = environment_variable("LD_LIBRARY_PATH").value_or("");
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  return folders;
}

}  // namespace

void Backend::inject(Command& command, target::Session& session) const {
  const fs::path library = built_agent(*this);
  prepare(command, session);
  target::adapt_python_programs(command, *session.machine);
  // LD_PRELOAD is split at spaces, and the search path is not.
  const bool has_space = contains(library.string(), " ");
  if (has_space) target::add_library_folder(command, *session.machine, library.parent_path(), false);
  const auto others = environment_variable("LD_PRELOAD");
  command.environment["LD_PRELOAD"] =
      (others ? *others + ":" : "") + (has_space ? library.filename() : library).string();
  // A program built with ASan would otherwise refuse to start behind a preloaded library.
  command.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + environment_variable("ASAN_OPTIONS").value_or("");
  command.environment["NVTX_INJECTION64_PATH"] = library;
  command.environment[agent::variable::backend] = name;
}

fs::path built_agent(const Backend& backend) {
  fs::path library = agent_library(backend.agent);
  if (fs::exists(library)) return library;
  if (backend.how_to_build != nullptr)
    throw environment_error("this warpgauge was built without the back end " + backend.name, backend.how_to_build);
  throw environment_error("is missing, so the back end " + backend.name + " cannot run",
                          "build or install warpgauge again", {library});
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const Backend& backend : all_backends()) names.push_back(backend.name);
  return names;
}

const Backend& backend_named(const std::string& name) {
  const std::string wanted = lowercase(name);
  for (const Backend& backend : all_backends()) {
    if (backend.name == wanted || std::ranges::count(backend.other_names, wanted) != 0) return backend;
  }
  throw input_error("there is no back end \"" + name + "\"", suggest(wanted, backend_names(), "Back ends"));
}

BackendChoice choose_backends(const Device& device, const Backend* named) {
  if (named != nullptr && named->vendor != vendor_of(device)) {
    // If the back end was not built, report that first, since another device would not help.
    built_agent(*named);
    throw environment_error(
        "the back end " + named->name + " cannot run on " + device.name,
        device.gpu ? "leave -d out" : "no GPU answers here; leave -d out to profile on the CPU engine");
  }
  BackendChoice choice;
  for (const Backend& backend : all_backends()) {
    if (backend.vendor != vendor_of(device)) continue;
    if (choice.probes == nullptr && backend.features != 0) choice.probes = &backend;
    if (choice.timeline == nullptr && backend.has_clock) choice.timeline = &backend;
  }
  if (named != nullptr) choice.probes = named->features != 0 ? named : nullptr;
  return choice;
}

std::optional<fs::path> find_vendor_library(const char* variable, const std::vector<std::string>& names) {
  if (const auto given = environment_variable(variable)) {
    if (!fs::is_regular_file(*given))
      throw input_error("there is no such file", std::string("correct or unset ") + variable, {*given});
    return fs::absolute(*given);
  }
  const std::vector<fs::path> folders = vendor_folders();
  for (const std::string& name : names) {
    for (const fs::path& folder : folders) {
      if (std::error_code unreadable; fs::is_regular_file(folder / name, unreadable))
        return fs::absolute(folder / name).lexically_normal();
    }
  }
  return std::nullopt;
}

}  // namespace warpgauge::profile
