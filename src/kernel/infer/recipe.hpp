#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernel/infer/buffer_use.hpp"
#include "kernel/infer/launcher.hpp"
#include "kernel/settings.hpp"
#include "model/test_result.hpp"
#include "protocol/plan.hpp"

namespace warpgauge::kernel {

struct KernelAnalysis;

/// The limit on the total size of the buffers of a launch that runs whole, whose values are compared.
inline constexpr std::uint64_t max_buffer_bytes = std::uint64_t{4} << 30;

/// The problem sizes at which a kernel is launched if the user gave none.
enum class Scale {
  odd,      ///< Not a multiple of any block or tile size.
  round,    ///< A multiple of all common block and tile sizes.
  tiny,     ///< Smaller than a block.
  aligned,  ///< A multiple of 8, as vector loads need, that still leaves a partial tile.
  timed,    ///< Large enough to fill a GPU.
};

inline constexpr std::array checked_scales = {Scale::odd, Scale::round, Scale::aligned, Scale::tiny};

/// A value for each Scale.
using ByScale = std::array<double, 5>;
inline double& at(ByScale& values, Scale scale) { return values[static_cast<std::size_t>(scale)]; }
inline double at(const ByScale& values, Scale scale) { return values[static_cast<std::size_t>(scale)]; }

struct Choice {
  Given expression;
  bool inferred = true;
  std::optional<ByScale> by_scale;  ///< If set, these values are used instead of `expression`.
};

struct FillChoice {
  protocol::Fill::Kind kind = protocol::Fill::Kind::uneven;
  Given low, high;  ///< The bounds of a `uniform` or `ascending` fill, as expressions.

  [[nodiscard]] bool has_range() const {
    return kind == protocol::Fill::Kind::uniform || kind == protocol::Fill::Kind::ascending;
  }
  /// Returns the fill in `--arg` syntax, including the colon. Returns an empty string for the default fill.
  [[nodiscard]] std::string text() const;
};

/// What a scalar seems to mean, which decides its value.
enum class ScalarRole {
  size,     ///< It grows with the problem.
  stride,   ///< The distance between rows or planes. Its expression may use the launch.
  setting,  ///< A float, a flag, or an integer whose name suggests a value.
  unknown,  ///< An integer whose purpose could not be inferred.
  derived,  ///< The launcher computes it.
};

/// Where a buffer's element count comes from.
enum class CountBasis {
  stated,    ///< The user gave it, or the launcher allocated the buffer.
  obvious,   ///< The index arithmetic suggests it.
  unknown,   ///< It is a placeholder until the kernel's accesses have been observed.
  fitted,    ///< A formula that fits the observed accesses.
  observed,  ///< The extent that was observed at each scale, so overruns cannot be detected.
};

/// How one slot gets its value, or its buffer.
struct SlotRecipe {
  Choice choice;  ///< A number's value; a buffer's element count.
  ScalarRole role = ScalarRole::setting;
  CountBasis basis = CountBasis::stated;
  FillChoice fill;
  bool fill_is_given = false;
  bool follows_class = false;   ///< Its values may be of any ValueClass, since no address depends on them.
  bool is_strided = false;      ///< The buffer's rows are padded.
  bool is_appended_to = false;  ///< Threads get their output positions from an atomic counter.
  BufferUse use;
};

/// A set of guesses that replace the initial ones. The user's settings still take priority.
struct Hypothesis {
  std::optional<std::string> block, grid;
  std::map<std::string, std::string> scalars;
  std::map<std::size_t, FillChoice> fills;  ///< By slot.
  std::vector<std::string> assumptions;
  int shrinkage = 0;  ///< Each step makes the inferred sizes much smaller.
  /// `scalars` includes measured strides, which are valid only at the checked scales.
  bool has_measured_strides = false;
};

/// A scalar whose value is chosen, not computed by a launcher.
template <class Recipe>
struct NamedScalar {
  const Slot& slot;
  Recipe& recipe;
};

/// Everything that is needed to launch a kernel at any scale: the user's settings, and guesses for the rest.
struct Recipe {
  std::vector<SlotRecipe> slots;
  Choice grid, block, shared;
  /// If set, the launcher computes the launch and the derived scalars.
  std::shared_ptr<const Launcher> launcher;
  /// The launcher's scalar parameters that are not passed on to the kernel, in order.
  std::vector<std::pair<Slot, SlotRecipe>> launcher_only;
  std::vector<Given> assumptions;                 ///< Each is one condition, with no `&&`.
  std::uint64_t buffer_limit = max_buffer_bytes;  ///< A sampled launch may have as much as the modelled GPU.
  bool block_is_required = false;
  bool cooperative = false;
  std::vector<long> summed_over;  ///< Slots of sizes that one output may be a sum over.
  bool mixes_threads = false;     ///< Threads exchange values through shared memory or shuffles.

  [[nodiscard]] std::vector<NamedScalar<SlotRecipe>> free_scalars(const Signature& signature);
  [[nodiscard]] std::vector<NamedScalar<const SlotRecipe>> free_scalars(const Signature& signature) const;
  /// Returns whether the launch differs between scales. A grid that the user fixed fits only one size.
  [[nodiscard]] bool scales(const Signature& signature) const;
};

/// Parses a fill such as "zeros" or "random(0,1)". Throws an input error for anything else.
FillChoice read_fill(std::string_view text, const Place& place);

/// The name before the `=` of an `--arg`.
std::string argument_name(const Given& argument);

/// Builds a recipe. `--arg` and `--assume` settings that name no scalar of this kernel are ignored. Throws an input
/// error for an invalid setting.
Recipe make_recipe(const KernelAnalysis& analysis, const Settings& settings, const Hypothesis& hypothesis,
                   std::shared_ptr<const Launcher> launcher);

}  // namespace warpgauge::kernel
