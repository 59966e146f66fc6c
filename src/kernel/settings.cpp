#include "kernel/settings.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/parameter_values.hpp"
#include "base/text.hpp"
#include "model/engine_report.hpp"
#include "model/gpu_model.hpp"
#include "stats/ratio.hpp"

namespace warpgauge::kernel {
namespace {

template <class T>
void inherit(std::optional<T>& value, const std::optional<T>& weaker) {
  if (!value) value = weaker;
}
void inherit(std::vector<Given>& values, const std::vector<Given>& weaker) {
  values.insert(values.begin(), weaker.begin(), weaker.end());
}
void inherit(bool& value, bool weaker) { value = value || weaker; }

}  // namespace

Parameters Settings::parameters() {
  const Parameters launch = {
      {.name = "type",
       .destination = &type,
       .value_name = "TYPE",
       .help = "The language: cuda, hip, pytorch or triton (default: inferred from the file)",
       .choices = {"cuda", "hip", "pytorch", "triton"}},
      {"kernel", &kernels, "NAME", "Test only this kernel, or a template instance such as 'gemm<16>'"},
      {"nvcc-flag", &nvcc_flags, "FLAG", "A flag for the compiler. Write it as --nvcc-flag=-DTILE=32"},
      {.name = "gpu",
       .destination = &gpu,
       .value_name = "NAME",
       .help = "The GPU that the CPU engine models, such as t4, a100, a6000, rtx4090, h100 or b200 (default: h100, or "
               "the one that an -arch flag implies). A list, such as a100,h100, shows the estimates side by side",
       .choices = gpu_model_names(),
       .takes_several_choices = true},
      {"arg", &arguments, "NAME=VALUE",
       "Set a scalar (N=1000), sweep it (N=1024,4096), or give a buffer's element count ('A=[M*K]'). A buffer may end "
       "in a fill: :random, :random(LO,HI), :zeros, :ones, :iota, :permutation or :ascending(LO,HI)"},
      {"assume", &assumptions, "EXPR", "A precondition that the inferred scalars must meet, such as 'N % 8 == 0'"},
      {"grid", &grid, "X[,Y[,Z]]", "Blocks in the grid. Each may be an expression, such as ceil(N/256)"},
      {"block", &block, "X[,Y[,Z]]", "Threads per block"},
      {"shared", &shared, "BYTES", "Dynamic shared memory per block"}};
  const Parameters checking = {
      {"reference", &reference, "FILE", "A .cpp, .cu or .py file that computes the expected outputs"},
      {"rtol", &rtol, "NUMBER", "Relative tolerance (default: depends on the type and on the length of the sums)"},
      {"atol", &atol, "NUMBER", "Absolute tolerance (default: depends on the scale of the output)"},
      {.name = "seed",
       .destination = &seed,
       .value_name = "N",
       .help = "The seed of the inputs, and of the order in which the CPU engine runs warps (default: 0)",
       .maximum = 1e15},
      {"checks", &checks, "LIST", "The CPU engine's checks: all (default), or some of bounds,leak,init,race,sync"},
      {.name = "sampling",
       .destination = &sampling,
       .value_name = "WHEN",
       .help = "When the CPU engine runs only some blocks of a launch whose size you gave: auto (default; if it is too "
               "large to run whole), always or never",
       .choices = {"auto", "always", "never"}},
      {.name = "timeout",
       .destination = &timeout_s,
       .value_name = "SECONDS",
       .help = "The time limit for testing one kernel or program (default: 120)",
       .minimum = 0.1,
       .maximum = 1e7}};
  const Parameters timing = {
      {.name = "mode",
       .destination = &mode,
       .value_name = "MODE",
       .help = "How launches are timed: cold (default; L2 is flushed first), warm, graph or sustained",
       .choices = {"cold", "warm", "graph", "sustained"}},
      {.name = "runs",
       .destination = &runs,
       .value_name = "N",
       .help = "Take this many timed samples (default: until the median is known to within 0.5%)",
       .minimum = 1,
       .maximum = 1e6},
      {.name = "warmup",
       .destination = &warmup,
       .value_name = "N",
       .help = "Run this many untimed launches first (default: 3)",
       .maximum = 1e6},
      {"keep-disturbed", &keep_disturbed, "", "Keep samples that were taken while the GPU was throttled or shared"},
      {"estimate", &estimate, "",
       "Also show the cost model's estimate for a CUDA kernel that is timed on an NVIDIA GPU"}};
  return concatenated({under_heading("Building and launching", launch), under_heading("Checking", checking),
                       under_heading("Timing on a GPU", timing)});
}

Settings Settings::overridden_by(Settings stronger) const {
  Settings weaker = *this;
  // Naming kernels narrows the selection, so the stronger list replaces the weaker one instead of extending it.
  if (!stronger.kernels.empty()) weaker.kernels.clear();
  if (!stronger.slowdown_limit) stronger.slowdown_limit = slowdown_limit;
  const Parameters ours = weaker.parameters(), theirs = stronger.parameters();
  for (std::size_t i = 0; i < ours.size(); ++i) {
    std::visit([&](auto* value) { inherit(*value, *std::get<decltype(value)>(ours[i].destination)); },
               theirs[i].destination);
  }
  return stronger;
}

bool Settings::is_python(const std::string& path) const {
  return type ? type->text == "pytorch" || type->text == "triton" : lowercase(path).ends_with(".py");
}

bool Settings::is_hip(const std::string& path) const {
  return type ? type->text == "hip" : lowercase(path).ends_with(".hip");
}

std::string Settings::engine_check_list() const {
  if (!checks) return "all";
  std::vector<std::string> known(engine_checks.begin(), engine_checks.end()), chosen;
  known.insert(known.begin(), "all");
  for (const std::string_view word : split(checks->text, ',')) {
    const std::string& name = chosen.emplace_back(lowercase(trim(word)));
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      throw input_error("\"" + name + "\" is not a check", suggest(name, known, "Checks"), checks->place);
    }
  }
  return std::find(chosen.begin(), chosen.end(), "all") != chosen.end() ? "all" : join(chosen, ",");
}

std::string reference_path(const Given& reference) {
  const fs::path path = fs::path(reference.place.file).parent_path() / reference.text;
  if (fs::exists(path)) return display_path(path);
  throw input_error("the reference " + display_path(path) + " does not exist", "check the path", reference.place);
}

protocol::TimingPlan timing_plan(const Settings& settings) {
  protocol::TimingPlan plan{.runs = static_cast<std::uint64_t>(settings.runs.value_or(0)),
                            .keep_disturbed = settings.keep_disturbed};
  if (settings.mode) plan.mode = settings.mode->text;
  if (settings.warmup) plan.warmup = *settings.warmup;
  if (settings.slowdown_limit)
    plan.resolution = std::min(plan.resolution, std::max(*settings.slowdown_limit, stats::least_change) / 4);
  plan.budget_s = std::min(plan.budget_s, settings.timeout().count() / 4);
  return plan;
}

}  // namespace warpgauge::kernel
