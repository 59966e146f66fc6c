#include "target/toolchains/toolchain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/locations.hpp"
#include "base/process/process.hpp"
#include "base/text.hpp"
#include "target/toolchains/cache.hpp"

namespace warpgauge {
namespace {

constexpr int oldest_cuda13_architecture = 75;
constexpr const char* cuda12_hint =
    "`warpgauge setup --cuda 12` installs an nvcc of CUDA 12, or name one with WARPGAUGE_NVCC";

std::string ask(const fs::path& nvcc, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), nvcc);
  const ProcessResult result = run({.arguments = arguments});
  if (!result.succeeded()) {
    throw environment_error("nvcc " + result.describe_ending() + ": " + std::string(trim(result.err)),
                            "set WARPGAUGE_NVCC to a working nvcc of CUDA 12 or 13", {nvcc});
  }
  return result.out;
}

fs::path first_with(const std::vector<fs::path>& folders, const std::string& file) {
  const auto found =
      std::find_if(folders.begin(), folders.end(), [&](auto& folder) { return fs::exists(folder / file); });
  return found == folders.end() ? folders.front() : *found;
}

int number_of(const std::string& architecture) { return std::atoi(architecture.c_str()); }

int compute_capability_of(const Device& device) {
  return device.gpu ? device.gpu->compute_capability : device.model().architecture;
}

/// The "90a" of "arch=compute_90a,code=sm_90a"; empty for "native" and "all".
std::string architecture_in(std::string_view value) {
  const std::size_t start = value.find_first_of("0123456789");
  if (start == std::string_view::npos) return {};
  value.remove_prefix(start);
  return {value.begin(),
          std::find_if(value.begin(), value.end(), [](char letter) { return std::isalnum(letter) == 0; })};
}

/// Parses nvcc's version and architectures, and returns whether the text looks like nvcc's output.
bool read_answers(const std::string& text, Toolchain& toolchain) {
  for (const std::string_view line : split_lines(text)) {
    if (const std::size_t at = line.find(", V"); at != std::string_view::npos) toolchain.version = line.substr(at + 3);
    if (line.starts_with("sm_")) toolchain.architectures.push_back(number_of(architecture_in(line)));
  }
  std::sort(toolchain.architectures.begin(), toolchain.architectures.end());
  toolchain.major = number_of(toolchain.version);
  return !toolchain.version.empty() && !toolchain.architectures.empty();
}

std::optional<Error> objection_to(const Toolchain& toolchain, const Device& device) try {
  choose_architecture(toolchain, device, "");
  return std::nullopt;
} catch (const Error& error) {
  return error;
}

Toolchain toolchain_at(const fs::path& nvcc) {
  const CachedBuild answers = build_cached({"toolchain", file_stamp(nvcc)}, [&](const fs::path& folder) {
    write_file(folder / "answers", ask(nvcc, {"--version"}) + ask(nvcc, {"--list-gpu-code"}));
    return Dependencies{};
  });
  Toolchain toolchain{.nvcc = nvcc};
  if (!read_answers(read_file(answers.folder / "answers"), toolchain)) {
    throw environment_error("does not answer as nvcc does", "set WARPGAUGE_NVCC to nvcc's path", {nvcc});
  }
  const fs::path home = fs::canonical(nvcc).parent_path().parent_path();
  // A conda environment has its headers and libraries only under targets/.
  const fs::path x86 = home / "targets/x86_64-linux", arm = home / "targets/sbsa-linux";
  toolchain.include_folder =
      first_with({home / "include", x86 / "include", arm / "include", "/usr/include"}, "cuda_runtime.h");
  toolchain.library_folder = first_with({home / "lib64", home / "lib", x86 / "lib", arm / "lib",
                                         "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"},
                                        fmt::format("libcudart.so.{}", toolchain.major));
  return toolchain;
}

}  // namespace

std::string search_path_variables() {
  std::string text;
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const std::string value = environment_variable(name).value_or("");
    for (const std::string_view folder : split(value, ':')) {
      if (!value.empty()) text += (fs::current_path() / folder).native() + ":";
    }
    text += "\n";
  }
  return text;
}

std::string Toolchain::identity() const {
  if (ours) return ours->identity() + "\n" + nvcc.native() + version + machine->survey()->system;
  std::string text = file_stamp(nvcc) + version + search_path_variables();
  // NVIDIA's wheels install these parts separately from nvcc, so each can change without it.
  for (const char* part : {"ptxas", "nvcc.profile", "../nvvm/bin/cicc"}) text += file_stamp(nvcc.parent_path() / part);
  for (const std::string& host : {environment_variable("NVCC_CCBIN").value_or("gcc"), std::string("g++")})
    text += file_stamp(find_on_path(host).value_or(""));
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    text += "\n" + environment_variable(name).value_or("");
  }
  return text;
}

fs::path wheels_folder(int cuda_major) { return cache_folder() / fmt::format("tools/cuda{}", cuda_major); }

fs::path cuda12_compiler_folder() { return cache_folder() / "tools/nvcc12"; }

std::vector<fs::path> find_all_nvccs() {
  if (const auto chosen = environment_variable("WARPGAUGE_NVCC")) return {fs::absolute(*chosen)};
  std::vector<fs::path> found, homes;
  if (const auto on_path = find_on_path("nvcc")) found.push_back(*on_path);
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto home = environment_variable(name)) homes.emplace_back(*home);
  }
  homes.insert(homes.end(),
               {"/usr/local/cuda", "/opt/cuda", runtime_folder() / "cuda", wheels_folder(13) / "nvidia/cu13"});
  // NVIDIA's packages put each release beside the others. The newest is tried first.
  std::set<fs::path, std::greater<>> releases;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator("/usr/local", unreadable)) {
    if (entry.path().filename().native().starts_with("cuda-")) releases.insert(entry.path());
  }
  homes.insert(homes.end(), releases.begin(), releases.end());
  homes.push_back(cuda12_compiler_folder());
  for (const fs::path& home : homes) {
    if (fs::exists(home / "bin/nvcc", unreadable)) found.push_back(fs::canonical(home / "bin/nvcc"));
  }
  return found;
}

std::optional<fs::path> find_nvcc() {
  const std::vector<fs::path> all = find_all_nvccs();
  return all.empty() ? std::nullopt : std::optional(all.front());
}

Toolchain find_toolchain() {
  const std::optional<fs::path> nvcc = find_nvcc();
  if (!nvcc) {
    throw environment_error("nvcc was not found",
                            "set WARPGAUGE_NVCC to its path, or get it with `make build` or the wheel's nvcc extra");
  }
  return toolchain_at(*nvcc);
}

std::optional<Toolchain> find_toolchain_that(const std::function<bool(const Toolchain&)>& suits) {
  for (const fs::path& nvcc : find_all_nvccs()) {
    try {
      if (Toolchain toolchain = toolchain_at(nvcc); suits(toolchain)) return toolchain;
    } catch (const Error&) {
      continue;  // If no other one suits, find_toolchain() reports what is wrong with the first.
    }
  }
  return std::nullopt;
}

Toolchain find_toolchain(const Device& device) {
  if (device.is_amd() || (!device.gpu && device.model().architecture >= oldest_cuda13_architecture))
    return find_toolchain();
  const auto suited = find_toolchain_that([&](const Toolchain& each) { return !objection_to(each, device); });
  return suited ? *suited : find_toolchain();
}

Toolchain toolchain_for(target::Session& session) {
  Toolchain ours = find_toolchain(session.device);
  const target::RemoteFacts* survey = session.machine->survey();
  if (survey == nullptr || !session.device.gpu || session.device.is_amd()) return ours;
  Toolchain theirs{
      .nvcc = survey->nvcc, .include_folder = ours.include_folder, .library_folder = survey->cuda_libraries};
  const bool has_one = read_answers(survey->nvcc_answers, theirs);
  theirs.machine = session.machine.get();
  theirs.ours = std::make_shared<const Toolchain>(ours);
  const auto against_ours = objection_to(ours, session.device);
  const auto against_theirs = has_one ? objection_to(theirs, session.device)
                                      : environment_error("there is no nvcc with g++", "install both on the target");
  if (against_ours && against_theirs) {
    throw environment_error(
        "on the target, " + against_theirs->message() + "; and here, " + against_ours->message(),
        "install an nvcc that suits its driver and GPU, and name it with the target's \"nvcc\" key");
  }
  if (against_ours || against_theirs) return against_ours ? theirs : ours;
  // With an nvcc older than the GPU, the driver would build the machine code.
  const int wanted = session.device.gpu->compute_capability;
  return theirs.architectures.back() < wanted && ours.architectures.back() >= wanted ? ours : theirs;
}

std::string choose_architecture(const Toolchain& toolchain, const Device& device, const std::string& requested) {
  if (device.gpu && device.gpu->cuda_version / 1000 < toolchain.major) {
    throw environment_error(
        fmt::format("nvcc {} is too new for the driver, which runs CUDA up to {}.{}", toolchain.version,
                    device.gpu->cuda_version / 1000, device.gpu->cuda_version % 1000 / 10),
        device.gpu->cuda_version < 12000 ? "upgrade the driver to one for CUDA 12 or 13" : cuda12_hint);
  }
  if (!requested.empty()) return requested;
  const int wanted = compute_capability_of(device);
  // For a GPU newer than nvcc, the driver builds the newest PTX that nvcc has.
  const auto newer = std::upper_bound(toolchain.architectures.begin(), toolchain.architectures.end(), wanted);
  if (newer == toolchain.architectures.begin()) {
    throw environment_error(fmt::format("nvcc {} builds for sm_{} and newer, and {} is sm_{}", toolchain.version,
                                        *newer, device.gpu ? device.name : "the " + device.modelled_gpu, wanted),
                            wanted >= 50 ? cuda12_hint : "set WARPGAUGE_NVCC to an older nvcc");
  }
  // Instructions such as wgmma and tcgen05 need the target for exactly one architecture, which exists from sm_90a on.
  const bool is_specific = *(newer - 1) == wanted && wanted >= 90;
  return std::to_string(*(newer - 1)) + (is_specific ? "a" : "");
}

std::string take_architecture(std::vector<std::string>& flags, const Device& device) {
  const std::vector<std::string> names = {"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                          "-code", "--gpu-code"};
  // The newest that the device runs, else the oldest named.
  const auto fitness = [&](const std::string& name) {
    return runs_ptx_for(compute_capability_of(device), name) ? number_of(name) : -number_of(name);
  };
  std::string best;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (std::find(names.begin(), names.end(), flags[i].substr(0, flags[i].find('='))) == names.end()) {
      others.push_back(flags[i]);
      continue;
    }
    if (!contains(flags[i], "=") && i + 1 < flags.size()) ++i;
    const std::string named = architecture_in(flags[i]);
    if (!named.empty() && (best.empty() || fitness(named) > fitness(best))) best = named;
  }
  flags = std::move(others);
  return best;
}

}  // namespace warpgauge
