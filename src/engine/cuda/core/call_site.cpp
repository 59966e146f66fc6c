#include "engine/cuda/core/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/cuda/core/status.hpp"
#include "ptx/module.hpp"

namespace warpgauge::cuda {
namespace {

/// One `file:line` a line, innermost inlined call first.
std::string run_addr2line(std::string binary, std::uint64_t offset) {
  std::array<char, 17> hexadecimal{};
  std::to_chars(hexadecimal.data(), &hexadecimal.back(), offset, 16);
  std::string program = "addr2line", options = "-ie";
  const std::array<char*, 5> arguments{program.data(), options.data(), binary.data(), hexadecimal.data(), nullptr};
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const bool started = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) > 0;) output.append(chunk.data(), size);
  close(ends[0]);
  if (started) waitpid(child, nullptr, 0);
  return output;
}

std::optional<Place> first_user_line(std::string_view lines) {
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1)) {
    const std::size_t colon = lines.rfind(':', end);
    if (colon == std::string_view::npos) continue;
    Place place{std::string(lines.substr(0, colon))};
    std::from_chars(lines.data() + colon + 1, lines.data() + end, place.line);
    if (place.line != 0 && !ptx::is_toolkit_file(place.file)) return place;
  }
  return std::nullopt;
}

/// Whether a loaded file is one of the substitute libraries or the C library, whose lines are not the user's.
bool is_support_library(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libwarpgauge_") || name.starts_with("libcu") || name.starts_with("libc.so");
}

std::optional<Place> user_line_at(void* return_address) {
  Dl_info info;
  link_map* file = nullptr;
  if (dladdr1(return_address, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) return std::nullopt;
  if (is_support_library(file->l_name)) return std::nullopt;
  const std::string binary = *file->l_name != '\0' ? file->l_name : "/proc/" + std::to_string(getpid()) + "/exe";
  return first_user_line(run_addr2line(binary, address_of(return_address) - file->l_addr - 1));
}

}  // namespace

CallSite CallSite::here() {
  CallSite site;
  backtrace(site.frames_.data(), static_cast<int>(site.frames_.size()));
  return site;
}

const char* entered_function() {
  static std::map<void*, std::string> names;
  std::array<void*, 10> frames{};
  backtrace(frames.data(), static_cast<int>(frames.size()));
  const char* outermost = "";
  for (void* frame : frames) {
    const auto [name, is_new] = names.try_emplace(frame);
    if (Dl_info info;
        is_new && dladdr(frame, &info) != 0 && info.dli_sname != nullptr && is_support_library(info.dli_fname)) {
      std::string_view symbol = info.dli_sname;
      symbol.remove_prefix(symbol.starts_with("__") ? 2 : 0);
      if (symbol.starts_with("cu")) name->second = symbol.substr(0, symbol.find('_'));
    }
    if (!name->second.empty()) outermost = name->second.c_str();
  }
  return outermost;
}

Place CallSite::place() const {
  // Each look-up starts a process, so a program with thousands of faulty calls gets lines for the first only.
  constexpr std::size_t most_lookups = 200;
  static std::mutex mutex;
  static std::map<void*, std::optional<Place>> known;
  const std::scoped_lock lock(mutex);
  for (void* frame : frames_) {
    if (frame == nullptr || (!known.contains(frame) && known.size() == most_lookups)) break;
    if (!known.contains(frame)) known[frame] = user_line_at(frame);
    if (known[frame]) return *known[frame];
  }
  return {};
}

}  // namespace warpgauge::cuda
