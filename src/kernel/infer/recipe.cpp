#include "kernel/infer/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernel/infer/analysis.hpp"
#include "kernel/infer/input_roles.hpp"
#include "kernel/infer/scalar_guess.hpp"
#include "kernel/infer/size_adjustment.hpp"
#include "kernel/infer/size_guess.hpp"
#include "kernel/infer/stride_guess.hpp"

namespace warpgauge::kernel {
namespace {

using FillKind = protocol::Fill::Kind;

const std::vector<std::pair<std::string, FillKind>> plain_fills = {{"random", FillKind::uneven},
                                                                   {"zeros", FillKind::zeros},
                                                                   {"ones", FillKind::ones},
                                                                   {"iota", FillKind::iota},
                                                                   {"permutation", FillKind::permutation}};

void read_argument(const Given& argument, const Slot& slot, SlotRecipe& recipe) {
  const std::string_view value = trim(std::string_view(argument.text).substr(argument.text.find('=') + 1));
  const std::size_t close = value.find(']');
  if (!slot.is_pointer && !value.starts_with('[')) {
    recipe.choice = {{std::string(value), argument.place}, false};
    return;
  }
  const std::string_view rest = close == std::string_view::npos ? "?" : trim(value.substr(close + 1));
  if (!slot.is_pointer || !value.starts_with('[') || (!rest.empty() && !rest.starts_with(':'))) {
    throw input_error("--arg " + argument.text + " does not fit " + slot.name + ", which is a " +
                          (slot.is_pointer ? "pointer" : "number"),
                      slot.is_pointer ? "give its element count in brackets: --arg '" + slot.name + "=[1000]:random'"
                                      : "give a value: --arg " + slot.name + "=1000",
                      argument.place);
  }
  recipe.choice = {{std::string(value.substr(1, close - 1)), argument.place}, false};
  recipe.fill_is_given = !rest.empty();
  if (recipe.fill_is_given) recipe.fill = read_fill(trim(rest.substr(1)), argument.place);
}

Choice given_or(const std::optional<Given>& given, std::string guess) {
  return given ? Choice{*given, false} : Choice{{std::move(guess), {}}};
}

bool has_several_axes(const std::optional<Given>& size) { return size && split_expressions(size->text).size() > 1; }

template <class SlotRecipeType, class RecipeType>
std::vector<NamedScalar<SlotRecipeType>> free_scalars_of(RecipeType& recipe, const Signature& signature) {
  std::vector<NamedScalar<SlotRecipeType>> scalars;
  for (auto& [slot, own] : recipe.launcher_only) scalars.push_back({slot, own});
  for (std::size_t i = 0; i < recipe.slots.size(); ++i) {
    if (!signature.slots[i].is_pointer && recipe.slots[i].role != ScalarRole::derived)
      scalars.push_back({signature.slots[i], recipe.slots[i]});
  }
  return scalars;
}

class RecipeMaker {
 public:
  RecipeMaker(const KernelAnalysis& analysis, const Settings& settings, const Hypothesis& hypothesis)
      : analysis_(analysis),
        signature_(analysis.signature),
        settings_(settings),
        hypothesis_(hypothesis),
        guesser_(analysis, {analysis.trace.flat.block && has_several_axes(settings.block),
                            analysis.trace.flat.grid && has_several_axes(settings.grid)}) {
    for (const BufferUse& use : analysis.uses) recipe_.slots.push_back({.use = use});
  }

  Recipe run(std::shared_ptr<const Launcher> launcher) {
    if (launcher) take_launcher(std::move(launcher));
    for (const Given& argument : settings_.arguments) take_argument(argument);
    describe_launch();
    const auto threads = parse_integer(split_expressions(recipe_.block.expression.text)[0]);
    guess_scalars(recipe_, analysis_, hypothesis_,
                  static_cast<int>(std::clamp<std::int64_t>(threads.value_or(analysis_.block.size.x), 1, 1024)));
    for (std::size_t slot = 0; slot < signature_.slots.size(); ++slot) {
      if (signature_.slots[slot].is_pointer) guess_count(slot);
    }
    for (std::size_t slot = 0; slot < signature_.slots.size(); ++slot) {
      if (signature_.slots[slot].is_pointer) choose_fill(slot);
    }
    if (recipe_.block.inferred && !recipe_.block_is_required && !hypothesis_.block) widen_block_to_fit();
    take_assumptions();
    if (hypothesis_.shrinkage == 0) {
      enlarge_to_two_blocks(recipe_, analysis_);
      enlarge_to_two_rounds(recipe_, analysis_);
    }
    meet_assumptions(recipe_, signature_);
    return std::move(recipe_);
  }

 private:
  void take_launcher(std::shared_ptr<const Launcher> launcher) {
    for (SlotRecipe& slot : recipe_.slots) slot.role = ScalarRole::derived;
    for (const Launcher::Scalar& scalar : launcher->scalars) {
      if (scalar.passed_to) {
        recipe_.slots[*scalar.passed_to].role = ScalarRole::setting;
      } else {
        recipe_.launcher_only.emplace_back(scalar.slot, SlotRecipe{});
      }
    }
    recipe_.launcher = std::move(launcher);
  }

  void take_argument(const Given& argument) {
    const std::string name = argument_name(argument);
    for (std::size_t i = 0; i < signature_.slots.size(); ++i) {
      if (signature_.slots[i].name == name) read_argument(argument, signature_.slots[i], recipe_.slots[i]);
    }
    for (auto& [slot, scalar] : recipe_.launcher_only) {
      if (slot.name == name) read_argument(argument, slot, scalar);
    }
  }

  void describe_launch() {
    const IndexTrace& trace = analysis_.trace;
    const Geometry& geometry = analysis_.geometry;
    recipe_.block = given_or(settings_.block, hypothesis_.block.value_or(dimensions_text(analysis_.block.size)));
    recipe_.grid = given_or(settings_.grid, hypothesis_.grid.value_or(guesser_.grid()));
    recipe_.shared = given_or(settings_.shared, guesser_.shared_bytes());
    recipe_.block_is_required = analysis_.block.is_required;
    recipe_.cooperative = trace.syncs_grid;
    recipe_.mixes_threads = trace.shuffles || !trace.shared_accesses.empty();
    recipe_.summed_over.assign(geometry.looped.begin(), geometry.looped.end());
    recipe_.summed_over.insert(recipe_.summed_over.end(), geometry.inner.begin(), geometry.inner.end());
  }

  void guess_count(std::size_t slot) {
    SlotRecipe& buffer = recipe_.slots[slot];
    const std::optional<std::string> guess = guesser_.element_count(static_cast<long>(slot));
    buffer.is_strided = strided_element_count(static_cast<long>(slot), analysis_).has_value();
    buffer.is_appended_to = is_indexed_by_counter(slot, analysis_);
    if (buffer.choice.inferred) {
      buffer.basis = guess ? CountBasis::obvious : CountBasis::unknown;
      buffer.choice.expression.text = guess.value_or("1024");
    } else if (guess && names_in(buffer.choice.expression.text).empty()) {
      take_size_from_count(*guess, buffer.choice.expression);
    }
  }

  /// If A has N elements, `--arg 'A=[1000]'` also determines N.
  void take_size_from_count(const std::string& size, const Given& count) {
    for (const auto& [slot, scalar] : recipe_.free_scalars(signature_)) {
      if (slot.name == size && scalar.choice.by_scale) scalar.choice = {count};
    }
  }

  void choose_fill(std::size_t slot) {
    SlotRecipe& buffer = recipe_.slots[slot];
    if (buffer.fill_is_given) return;
    const auto proposed = hypothesis_.fills.find(slot);
    buffer.fill = proposed != hypothesis_.fills.end() ? proposed->second : guess_fill(slot, recipe_, analysis_);
    const bool holds_lengths = !is_float(signature_.slots[slot].scalar()) && bounds_a_loop(slot, analysis_.trace);
    buffer.follows_class =
        buffer.fill.kind == FillKind::uneven && !analysis_.dependence.addresses.has_slot(slot) && !holds_lengths;
  }

  /// A kernel with no loop over a given row length needs a thread for each column.
  void widen_block_to_fit() {
    const std::set<long>& rows = analysis_.geometry.fit_in_block;
    if (rows.size() != 1 || analysis_.trace.uses_thread[1]) return;
    const Choice& row = recipe_.slots[*rows.begin()].choice;
    const auto length = row.by_scale ? 0 : parse_integer(row.expression.text).value_or(0);
    if (length <= 256) return;
    const std::int64_t round = length > 512 ? 1024 : 512, most = static_cast<std::int64_t>(analysis_.most_threads);
    recipe_.block.expression.text = std::to_string(length <= most ? std::min(round, most) : round);
  }

  /// A guessed grid must consist of whole clusters. An axis that is a constant is rounded up. For one that depends on
  /// the scalars, this returns an assumption for them to meet.
  std::vector<std::string> fit_grid_to_clusters() {
    const auto cluster = analysis_.function.directives.find("reqnctapercluster");
    if (cluster == analysis_.function.directives.end() || !recipe_.grid.inferred || recipe_.launcher) return {};
    std::vector<std::string> axes = split_expressions(recipe_.grid.expression.text), assumptions;
    for (std::size_t axis = 0; axis < std::min<std::size_t>(cluster->second.size(), 3); ++axis) {
      const std::int64_t size = cluster->second[axis];
      if (size <= 1) continue;
      axes.resize(std::max(axes.size(), axis + 1), "1");
      if (const auto blocks = parse_integer(axes[axis])) {
        axes[axis] = std::to_string((*blocks + size - 1) / size * size);
      } else {
        assumptions.push_back(fmt::format("gridDim.{} % {} == 0", "xyz"[axis], size));
      }
    }
    recipe_.grid.expression.text = join(axes, ",");
    return assumptions;
  }

  void take_assumptions() {
    const auto is_known = [&](const std::string& name) {
      const auto has_name = [&](const Slot& slot) { return !slot.is_pointer && slot.name == name; };
      return is_launch_variable(name) || std::ranges::any_of(signature_.slots, has_name) ||
             std::ranges::any_of(recipe_.launcher_only, [&](auto& each) { return has_name(each.first); });
    };
    std::vector<Given> all = settings_.assumptions;
    for (const std::string& text : hypothesis_.assumptions) all.push_back({text});
    for (std::string& text : fit_grid_to_clusters()) all.push_back({std::move(text)});
    for (const Given& assumption : all) {
      for (const std::string& condition : split_conjunction(assumption.text)) {
        if (std::ranges::all_of(names_in(condition), is_known))
          recipe_.assumptions.push_back({condition, assumption.place});
      }
    }
  }

  const KernelAnalysis& analysis_;
  const Signature& signature_;
  const Settings& settings_;
  const Hypothesis& hypothesis_;
  SizeGuesser guesser_;
  Recipe recipe_;
};

}  // namespace

std::string FillChoice::text() const {
  if (has_range())
    return fmt::format(":{}({},{})", kind == FillKind::uniform ? "random" : "ascending", low.text, high.text);
  for (const auto& [name, plain] : plain_fills) {
    if (plain == kind && kind != FillKind::uneven) return ":" + name;
  }
  return {};
}

FillChoice read_fill(std::string_view text, const Place& place) {
  const std::string word = lowercase(trim(text.substr(0, text.find('('))));
  if ((word == "random" || word == "ascending") && text.ends_with(')')) {
    const std::size_t open = text.find('(');
    const std::vector<std::string> ends = split_expressions(text.substr(open + 1, text.size() - open - 2));
    if (ends.size() == 2)
      return {word == "random" ? FillKind::uniform : FillKind::ascending, {ends[0], place}, {ends[1], place}};
  }
  for (const auto& [name, kind] : plain_fills) {
    if (word == name && !contains(text, "(")) return {kind};
  }
  const std::vector<std::string> known = {"random", "random(LO,HI)", "zeros",           "ones",
                                          "iota",   "permutation",   "ascending(LO,HI)"};
  throw input_error("\"" + std::string(text) + "\" is not a fill", suggest(word, known, "Fills"), place);
}

std::vector<NamedScalar<SlotRecipe>> Recipe::free_scalars(const Signature& signature) {
  return free_scalars_of<SlotRecipe>(*this, signature);
}

std::vector<NamedScalar<const SlotRecipe>> Recipe::free_scalars(const Signature& signature) const {
  return free_scalars_of<const SlotRecipe>(*this, signature);
}

bool Recipe::scales(const Signature& signature) const {
  if (!grid.inferred && names_in(grid.expression.text).empty()) return false;
  return std::ranges::any_of(free_scalars(signature), [](const auto& scalar) {
    return scalar.recipe.role == ScalarRole::size && scalar.recipe.choice.by_scale;
  });
}

std::string argument_name(const Given& argument) {
  const std::size_t equals = argument.text.find('=');
  if (equals == std::string::npos) {
    throw input_error("--arg " + argument.text + " has no value", "write --arg N=1000, or --arg 'A=[N]'",
                      argument.place);
  }
  return std::string(trim(std::string_view(argument.text).substr(0, equals)));
}

Recipe make_recipe(const KernelAnalysis& analysis, const Settings& settings, const Hypothesis& hypothesis,
                   std::shared_ptr<const Launcher> launcher) {
  return RecipeMaker(analysis, settings, hypothesis).run(std::move(launcher));
}

}  // namespace warpgauge::kernel
