#pragma once

#include <mutex>

#include "ops/operation.hpp"
#include "target/target.hpp"

namespace warpgauge::ops {

/// What each target is doing, shown through a front end's progress. Threads may share it.
class StatusBoard {
 public:
  StatusBoard(const Context& context, const std::vector<target::Target>& targets);

  /// A function that sets one target's status.
  std::function<void(const std::string&)> status_of(std::size_t target);
  void set_device(std::size_t target, const std::string& name);

 private:
  void set(std::size_t target, std::size_t column, const std::string& text);

  const Context& context_;
  std::mutex mutex_;
  std::vector<std::vector<report::Cell>> rows_;
};

}  // namespace warpgauge::ops
