#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernel/infer/buffer_use.hpp"
#include "kernel/settings.hpp"
#include "model/test_result.hpp"
#include "protocol/plan.hpp"

namespace warpgauge::kernel {

/// The sizes at which a kernel whose sizes were not given is launched.
enum class Scale {
  odd,    ///< A multiple of no block or tile.
  round,  ///< A multiple of all usual ones.
  tiny,   ///< Less than a block.
  timed,  ///< Enough to fill a GPU.
};

struct Choice {
  Given expression;
  bool inferred = true;
};

struct FillChoice {
  protocol::Fill::Kind kind = protocol::Fill::Kind::uneven;
  Given low, high;  ///< Expressions, of `uniform`.
};

/// How one slot gets its value, or its buffer.
struct SlotRecipe {
  Choice choice;                               ///< A number's value; a buffer's element count.
  std::optional<std::array<int, 4>> by_scale;  ///< Takes the expression's place for a size that was inferred.
  FillChoice fill;
  BufferUse use;
};

/// All that is needed to launch a kernel: what the user gave, and guesses for the rest.
struct Recipe {
  std::vector<SlotRecipe> slots;
  Choice grid, block, shared;
  bool block_is_required = false;
  bool cooperative = false;
  std::vector<long> summed_over;  ///< Slots of sizes that one output may be a sum over.
  bool mixes_threads = false;     ///< Through shared memory or shuffles.

  [[nodiscard]] bool has_inferred_sizes() const;
  /// As flags that would give the same launch at the odd scale.
  [[nodiscard]] std::vector<Setting> settings(const Signature& signature) const;
};

/// Reads "zeros" or "random(0,1)". What is no fill is an input error.
FillChoice read_fill(std::string_view text, const Place& place);

/// The name before the `=` of an `--arg`.
std::string argument_name(const Given& argument);

/// `--arg` settings that name no slot are passed over. What is wrong, or cannot be inferred, is an input error.
Recipe make_recipe(const ptx::Module& module, const ptx::Function& kernel, const Signature& signature,
                   const Settings& settings, const Place& kernel_place, int wave_size);

}  // namespace warpgauge::kernel
