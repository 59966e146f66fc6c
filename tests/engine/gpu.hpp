#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "engine/engine.hpp"
#include "engine/lanes.hpp"

namespace warpgauge::engine {

/// The PTX that the build made of kernels/NAME.cu.
std::string compiled(const std::string& name);

/// A module whose kernel `k` has this body, two pointers in %a and %b, and the thread's number in %t. Registers %pN,
/// %hN, %rN and %dN are predicates and 16-, 32- and 64-bit ones.
std::string kernel_with(const std::string& body, const std::string& declarations = {});

/// The text of the source line that a place names.
std::string line_at(const Place& place);

/// Each finding as "kind: message".
std::vector<std::string> described(const LaunchResult& result);

/// Those that this CPU runs.
std::vector<Isa> usable_isas();

/// An engine with one module loaded. Unless told otherwise, a kernel gets a minute.
class Gpu {
 public:
  explicit Gpu(const std::string& ptx, const Options& options = {});

  template <class T>
  std::span<T> uninitialized(std::size_t count) {
    return {reinterpret_cast<T*>(engine.memory().allocate(count * sizeof(T), MemoryKind::device).value()), count};
  }
  template <class T>
  std::span<T> upload(const std::vector<T>& values) {
    const std::span<T> buffer = uninitialized<T>(values.size());
    engine.memory().copy(buffer.data(), values.data(), buffer.size_bytes());
    return buffer;
  }
  template <class T>
  std::span<T> zeros(std::size_t count) {
    return upload(std::vector<T>(count));
  }

  /// A span stands for its pointer.
  template <class... Arguments>
  LaunchResult run(const std::string& kernel, const LaunchConfig& config, const Arguments&... arguments) {
    return launch(kernel, config, {bits_of(arguments)...});
  }

  Engine engine;
  std::unique_ptr<Module> module;

 private:
  template <class T>
  static u64 bits_of(const std::span<T>& buffer) {
    return reinterpret_cast<u64>(buffer.data());
  }
  template <class T>
  static u64 bits_of(const T& value) {
    u64 bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    return bits;
  }

  LaunchResult launch(const std::string& name, LaunchConfig config, const std::vector<u64>& arguments);
};

template <class T>
std::vector<T> copy_of(std::span<T> buffer) {
  return {buffer.begin(), buffer.end()};
}

/// Fails the test unless the launch succeeded with no finding.
void expect_clean(const LaunchResult& result);

}  // namespace warpgauge::engine
