#include "kernel/compare/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernel/infer/expression.hpp"

namespace warpgauge::kernel {
namespace {

constexpr double max_combinations = 256;

struct SweepAxis {
  enum class Kind { argument, block, define, gpu } kind;
  std::string prefix;  ///< "N=", "-DTILE="
  std::vector<std::string> values;

  void apply(const std::string& value, FileRequest& file) const {
    if (kind == Kind::gpu) {
      file.gpu = file.flags.gpu->text = value;
      return;
    }
    std::string& label = kind == Kind::argument ? file.problem : file.tuning;
    label += (label.empty() ? "" : " ") + prefix + value;
    if (kind == Kind::argument) file.flags.arguments.push_back({prefix + value});
    if (kind == Kind::define) file.flags.nvcc_flags.push_back({prefix + value});
    if (kind == Kind::block) {
      file.flags.block = Given{value};
      std::replace(file.flags.block->text.begin(), file.flags.block->text.end(), 'x', ',');
    }
  }
};

std::vector<std::string> distinct_values(std::string_view list, const std::string& flag) {
  std::vector<std::string> values;
  for (const std::string& part : split_expressions(list)) {
    const std::string value(trim(part));
    if (value.empty()) throw input_error(flag + " has an empty value", "separate the values by one comma each");
    if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
  }
  return values;
}

/// Moves the settings that list several values from `given` to `axes`.
void take_axes(std::vector<Given>& given, SweepAxis::Kind kind, std::vector<SweepAxis>& axes) {
  std::erase_if(given, [&](const Given& each) {
    const std::string& text = each.text;
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) return false;
    const std::string list = text.substr(equals + 1);
    // To nvcc, -DA=1,B=2 is two macros.
    const bool may_list =
        kind == SweepAxis::Kind::argument ? !contains(list, "[") : text.starts_with("-D") && !contains(list, "=");
    if (!may_list || split_expressions(list).size() < 2) return false;
    axes.push_back({kind, text.substr(0, equals + 1), distinct_values(list, text)});
    return true;
  });
}

SweepAxis block_axis(const Given& blocks) {
  SweepAxis axis{SweepAxis::Kind::block, "block=", distinct_values(lowercase(blocks.text), "--blocks")};
  for (const std::string& value : axis.values) {
    const std::vector<std::string_view> sides = split(value, 'x');
    const auto is_size = [](std::string_view side) { return parse_integer(side).value_or(0) > 0; };
    if (sides.size() > 3 || !std::all_of(sides.begin(), sides.end(), is_size)) {
      throw input_error("\"" + value + "\" is not a block", "write --blocks 128,256 or --blocks 16x16,32x8");
    }
  }
  return axis;
}

}  // namespace

Parameters Sweep::parameters() {
  return {{"blocks", &blocks, "LIST", "Block sizes to rank: 128,256 or 16x16,32x8"},
          {.name = "define",
           .destination = &defines,
           .value_name = "NAME=LIST",
           .help = "A macro, and values of it to rank: -D TILE=16,32",
           .letter = 'D'},
          {"time-all", &times_all, "",
           "On a GPU, time every variant of a large sweep, and not only those that the cost model favours"}};
}

std::vector<FileRequest> Sweep::expand(const std::vector<FileRequest>& files, Settings flags) const {
  if (blocks && flags.block) throw input_error("--block and --blocks are both given", "drop one");
  for (const Given& define : defines) flags.nvcc_flags.push_back({"-D" + define.text});
  std::vector<SweepAxis> sizes, choices;
  take_axes(flags.arguments, SweepAxis::Kind::argument, sizes);
  if (flags.gpu && contains(flags.gpu->text, ","))
    sizes.push_back({SweepAxis::Kind::gpu, "", distinct_values(flags.gpu->text, "--gpu")});
  if (blocks) choices.push_back(block_axis(*blocks));
  take_axes(flags.nvcc_flags, SweepAxis::Kind::define, choices);

  double count = 1;
  for (const auto* axes : {&sizes, &choices}) {
    for (const SweepAxis& axis : *axes) count *= static_cast<double>(axis.values.size());
  }
  if (count > max_combinations) {
    throw input_error(fmt::format("the sweep has {} combinations, and the limit is {}", count, max_combinations),
                      "give fewer values");
  }
  const auto cross = [](std::vector<FileRequest> all, const std::vector<SweepAxis>& axes) {
    for (const SweepAxis& axis : axes) {
      std::vector<FileRequest> more;
      for (const FileRequest& file : all) {
        for (const std::string& value : axis.values) axis.apply(value, more.emplace_back(file));
      }
      all = std::move(more);
    }
    return all;
  };
  std::vector<FileRequest> expanded;
  for (const FileRequest& problem : cross({{.flags = flags}}, sizes)) {
    for (std::size_t origin = 0; origin < files.size(); ++origin) {
      FileRequest file = files[origin];
      file.flags = problem.flags;
      file.problem = problem.problem;
      file.gpu = problem.gpu;
      file.origin = origin;
      for (FileRequest& each : cross({file}, choices)) expanded.push_back(std::move(each));
    }
  }
  return expanded;
}

}  // namespace warpgauge::kernel
