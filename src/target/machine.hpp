#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/process.hpp"

namespace warpgauge::target {

/// A machine that has been acquired, with a private folder on it. Destroying it releases both.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  /// Names are relative to the private folder.
  virtual void put(const std::string& name, std::string_view content) = 0;
  virtual ProcessResult exec(const Command& command) = 0;
  /// Takes the file away. Null where there is none.
  virtual std::optional<std::string> get(const std::string& name) = 0;

  /// Absolute paths on the machine, for commands: the private folder, and the one with the runner and the engine.
  [[nodiscard]] virtual std::string folder() const = 0;
  [[nodiscard]] virtual std::string runtime() const = 0;
};

}  // namespace warpgauge::target
