#include "engine/cuda/core/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <set>

#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/diagnosis_settings.hpp"
#include "engine/cuda/core/reporting/process_tree.hpp"
#include "model/engine_report.hpp"

namespace warpgauge::cuda {
namespace {

template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

template <class T>
std::optional<T> number(const char* variable, std::uint64_t least, std::uint64_t most) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  const auto value = parse_number<T>(text);
  if (value && *value >= static_cast<T>(least) && *value <= static_cast<T>(most)) return value;
  throw input_error(std::string(variable) + " is \"" + text + "\"",
                    "give a number from " + std::to_string(least) + " to " + std::to_string(most));
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

void read_checks(Settings& settings) {
  const char* text = std::getenv(engine_variable::checks);
  if (text == nullptr || *text == '\0') return;
  std::set<std::string_view> chosen;
  for (const std::string_view check : split_at_commas(text)) {
    if (check == "all") return;
    if (std::find(engine_checks.begin(), engine_checks.end(), check) == engine_checks.end()) {
      std::string hint = "the checks are: all";
      for (const std::string_view known : engine_checks) hint.append(", ").append(known);
      throw input_error(std::string(engine_variable::checks) + " names \"" + std::string(check) + "\"", hint);
    }
    chosen.insert(check);
  }
  settings.engine.checks = {
      .init = chosen.contains("init"), .race = chosen.contains("race"), .sync = chosen.contains("sync")};
  settings.leak_check = chosen.contains("leak");
}

/// As in CUDA, the list ends at its first entry that names no device.
int visible_devices(int installed) {
  const char* text = std::getenv("CUDA_VISIBLE_DEVICES");
  if (text == nullptr) return installed;
  std::set<int> visible;
  for (const std::string_view entry : split_at_commas(text)) {
    const int ordinal = parse_number<int>(entry).value_or(-1);
    if (ordinal < 0 || ordinal >= installed || !visible.insert(ordinal).second) break;
  }
  return static_cast<int>(visible.size());
}

/// Half of the host's memory, unless the modelled GPUs have less.
std::uint64_t default_memory_limit(const Settings& settings) {
  const auto host =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  return std::min(host / 2, settings.engine.gpu.memory_bytes * settings.devices);
}

}  // namespace

Settings settings_from_environment() {
  constexpr auto largest = std::numeric_limits<std::uint64_t>::max();
  Settings settings;
  read_checks(settings);
  settings.engine.gpu = modelled_gpu();
  settings.engine.diagnosis = diagnosis_from_environment();
  settings.devices = visible_devices(number<int>(devices_variable, 1, max_devices).value_or(1));
  settings.engine.seed = number<std::uint64_t>(engine_variable::seed, 0, largest).value_or(0);
  settings.engine.threads = number<unsigned>(engine_variable::threads, 0, 1024).value_or(0);
  settings.engine.measures_extents = number<int>(engine_variable::extents, 0, 1).value_or(0) != 0;
  settings.engine.sample_budget = number<std::uint64_t>(engine_variable::sample, 0, std::uint64_t{1} << 50).value_or(0);
  settings.engine.memory_limit_bytes =
      number<std::uint64_t>(engine_variable::memory, 1, largest).value_or(default_memory_limit(settings));
  if (const auto seconds = number<double>(engine_variable::timeout, 0, 1'000'000'000)) {
    using Clock = std::chrono::steady_clock;
    const std::chrono::duration<double> limit(*seconds), age = age_of_command();
    // A command that is far older than its limit would have been ended, so such an age comes from clocks that disagree,
    // as they do in some containers.
    if (age < limit + std::chrono::seconds(5))
      settings.engine.start -= std::chrono::duration_cast<Clock::duration>(age);
    settings.engine.deadline = settings.engine.start + std::chrono::duration_cast<Clock::duration>(limit);
  }
  return settings;
}

}  // namespace warpgauge::cuda
