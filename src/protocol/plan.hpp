#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/record.hpp"
#include "protocol/scalar.hpp"

namespace warpgauge::protocol {

struct Fill {
  enum class Kind : std::uint8_t { uneven, uniform, zeros, ones, iota, poison, permutation, ascending };

  Kind kind = Kind::uneven;
  double low = 0;  ///< The bounds of `uniform` and `ascending`. For integers, both are inclusive.
  double high = 0;
  bool follows_class = false;  ///< An `uneven` fill that takes the values of each launch's ValueClass.

  [[nodiscard]] bool is_random() const {
    return kind == Kind::uneven || kind == Kind::uniform || kind == Kind::permutation;
  }
};

/// Kinds of input that expose different bugs: a maximum that starts at 0, an exponential that overflows, a sum that
/// drops a few terms, an unstable choice among equals, and a mask that turns into NaN.
enum class ValueClass : std::uint8_t { ordinary, negative, hundreds, whole, ties, masked };

/// The guard zones on both sides of each buffer.
struct Guards {
  std::uint64_t bytes = 0;
  /// If false, the zones are only padding for a kernel to access, and are never filled or checked.
  bool are_checked = true;
};

struct BufferPlan {
  std::string name;
  Element element;
  std::uint64_t count = 0;
  Fill fill;
  bool in_place = false;      ///< The kernel both reads and writes it.
  std::size_t parameter = 0;  ///< The index of the parameter that holds the buffer's address.
  std::size_t offset = 0;     ///< The address's byte offset in that parameter, which may be a struct.

  [[nodiscard]] std::uint64_t bytes() const { return count * element.size; }
};

struct TimingPlan {
  std::string mode = "cold";  ///< "cold", "warm", "graph" or "sustained".
  std::uint64_t runs = 0;     ///< If 0, sampling continues until the stopping rule is met.
  std::uint64_t warmup = 3;
  double budget_s = 5;
  bool keep_disturbed = false;
  /// Launches are averaged in batches until one clock tick is at most this fraction of a sample.
  double resolution = 0.0125;
};

/// Everything that determines the buffers' contents before a launch.
struct Inputs {
  std::uint64_t seed = 0;
  bool other_poison = false;  ///< There are two poison values, so that no real output can equal both.
  std::uint64_t shift = 0;    ///< Rotates random buffers: a cheap way to give every timed launch new inputs.
  ValueClass values = ValueClass::ordinary;
  /// If not 0, each float is perturbed slightly, to measure how sensitive a result is. -j perturbs in the opposite
  /// direction from j.
  std::int64_t jitter = 0;
};

/// One set of arguments and one launch shape. It is launched once on each of its inputs, or timed.
struct Case {
  std::size_t kernel = 0;               ///< An index in Plan::kernels.
  std::vector<std::string> parameters;  ///< The bytes of each parameter. The runner fills in the pointers.
  std::vector<BufferPlan> buffers;
  std::array<std::uint32_t, 3> grid = {1, 1, 1};
  std::array<std::uint32_t, 3> block = {1, 1, 1};
  std::uint32_t shared_bytes = 0;
  std::vector<Inputs> inputs;
  std::optional<TimingPlan> timing;
  std::array<std::uint32_t, 3> cluster = {1, 1, 1};  ///< What the launch asks for. The kernel may have its own size.
};

/// A kernel to launch. Each kernel has its own module file.
struct Kernel {
  std::string symbol;
  bool cooperative = false;
};

/// The cases that are timed come last, and are timed together.
struct Plan {
  std::vector<Kernel> kernels;
  std::vector<Case> cases;
  Guards guards;
  /// Each case is launched once on the CPU engine, which samples its blocks. Its buffers are not read back.
  bool is_sampled = false;
};

std::string write_plan(const Plan& plan);
Plan parse_plan(std::string_view text);
Record inputs_record(const std::string& tag, const Inputs& inputs);
Inputs parse_inputs(const Record& record);
Record timing_plan_record(const TimingPlan& timing);
TimingPlan parse_timing_plan(const Record& record);

/// The files of the runner's folder.
inline constexpr const char* plan_file = "plan";
inline constexpr const char* report_file = "report";
std::string module_file(std::size_t kernel);

/// Holds a buffer after a launch; it is absent where the launch left the buffer as it was.
std::string output_file(std::size_t case_index, std::size_t launch, std::size_t buffer);

/// The environment variables that give a program with benchmark sections its timing plan and its report file.
inline constexpr const char* timing_variable = "WARPGAUGE_TIMING";
inline constexpr const char* report_variable = "WARPGAUGE_REPORT";

}  // namespace warpgauge::protocol
