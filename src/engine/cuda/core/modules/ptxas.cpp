#include "engine/cuda/core/modules/ptxas.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/locations.hpp"
#include "base/text.hpp"
#include "engine/cuda/image/cubin.hpp"
#include "model/engine_report.hpp"

namespace warpgauge::cuda {
namespace {

constexpr const char* ptxas_hint =
    "set WARPGAUGE_ENGINE_PTXAS to a ptxas that can build this code for the modelled GPU";

fs::path find_ptxas() {
  std::vector<fs::path> candidates;
  if (const auto named = environment_variable(engine_variable::ptxas)) {
    candidates.emplace_back(*named);
  } else {
    if (const auto on_path = find_on_path("ptxas")) candidates.push_back(*on_path);
    if (const auto home = environment_variable("CUDA_HOME")) candidates.push_back(fs::path(*home) / "bin/ptxas");
    candidates.insert(candidates.end(), {"/usr/local/cuda/bin/ptxas", "/opt/cuda/bin/ptxas"});
  }
  for (const fs::path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw environment_error("ptxas was not found", ptxas_hint);
}

/// The PTX of "sm_90a" compiles only for that same target.
std::string target_for(std::string_view ptx, int architecture) {
  const std::string plain = "sm_" + std::to_string(architecture);
  return contains(ptx, ".target " + plain + "a") ? plain + "a" : plain;
}

/// Runs inside the user's program, so it neither forks nor touches signal handlers, as warpgauge's own run() does. The
/// empty environment keeps the engine's libraries out of ptxas.
void run_ptxas(std::vector<std::string> words, const fs::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  char* environment[] = {nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw environment_error(words[0] + " could not be started", ptxas_hint);
  // The program may reap children itself, so success is judged by the output and not by the status.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

RegisterUse compile_and_count(std::vector<std::string> command, const std::string& ptx, const std::string& kernel) {
  const TemporaryFolder scratch;
  const fs::path input = scratch.path() / "kernel.ptx", cubin = scratch.path() / "cubin", log = scratch.path() / "log";
  write_file(input, ptx);
  command.insert(command.end(), {input, "-o", cubin});
  run_ptxas(std::move(command), log);
  const auto counts = register_counts_in(fs::exists(cubin) ? read_file(cubin) : "");
  if (const auto found = counts.find(kernel); found != counts.end()) return found->second;
  const std::string output = read_file(log);
  const std::string_view first_line = std::string_view(output).substr(0, output.find('\n'));
  // A message begins with its place in the temporary file, which means nothing to the user.
  const std::size_t colon = first_line.find(" : ");
  const std::string_view reason = colon == std::string_view::npos ? first_line : first_line.substr(colon + 3);
  throw environment_error("ptxas failed" + (reason.empty() ? "" : ": " + std::string(reason)), ptxas_hint);
}

/// The file lies among the cached builds, so that it expires as they do. The path is empty if there is no cache.
fs::path cache_file_for(const std::vector<std::string>& command, const std::string& ptx) try {
  const std::string stamp = std::to_string(fs::file_size(command[0])) + " " +
                            std::to_string(fs::last_write_time(command[0]).time_since_epoch().count());
  return cache_folder() / "builds" / ("registers-" + content_hash(join(command, "\n") + stamp + content_hash(ptx)));
} catch (const std::runtime_error&) {
  return {};
}

std::optional<RegisterUse> read_cached_count(const fs::path& file) try {
  // The newline shows that another process has finished writing the numbers.
  const std::string text = fs::is_regular_file(file) ? read_file(file) : "";
  return text.ends_with('\n') ? parse_register_use(text) : std::nullopt;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

void write_cached_count(const fs::path& file, const RegisterUse& count) try {
  make_folders(file.parent_path());
  write_file(file, register_use_text(count));
} catch (const std::runtime_error&) {
  return;  // A cache that cannot be written only costs time.
}

}  // namespace

RegisterUse count_registers_with_ptxas(const PtxPart& part, const std::string& kernel, int architecture,
                                       bool is_relocatable) {
  std::vector<std::string> command = split_words(part.ptxas_options).value_or(std::vector<std::string>());
  if (is_relocatable && !contains(part.ptxas_options, "--compile-only")) command.emplace_back("--compile-only");
  command.insert(command.begin(), {find_ptxas(), "-arch=" + target_for(part.text, architecture), "--entry", kernel});
  const fs::path cached = cache_file_for(command, part.text);
  if (const auto count = read_cached_count(cached)) return *count;
  const RegisterUse count = compile_and_count(std::move(command), part.text, kernel);
  if (!cached.empty()) write_cached_count(cached, count);
  return count;
}

}  // namespace warpgauge::cuda
