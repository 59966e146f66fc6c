#include <algorithm>

#include "base/parameter_values.hpp"
#include "kernel/compare/stored_runs.hpp"
#include "kernel/job.hpp"
#include "ops/kernels/kernel_call.hpp"
#include "ops/operations.hpp"
#include "ops/runs/comparison_call.hpp"

namespace warpgauge::ops {
namespace {

class Test : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {.name = "test",
            .summary = "Check kernels or programs for bugs, and time them if there is a GPU",
            .use_when =
                "Use this first for any CUDA, HIP, Triton or PyTorch kernel: it finds wrong results, out-of-bounds "
                "accesses and races, even with no GPU. Give a reference to check values, and `against` to gate speed.",
            .example = "warpgauge test add.cu --arg N=1000 --reference add_ref.cpp",
            .tool = "test_kernel",
            .effect = Effect::runs_code,
            .result = KernelCall::declare_result};
  }

  Parameters parameters() override {
    const Parameters against = {
        {"against", &against_, "REF", "Fail if a kernel is slower than at this git ref, stored run or output folder"}};
    return concatenated({call_.parameters(), under_heading("Gating", concatenated({against, limits_.parameters()}))});
  }

  Outcome run(const Context& context, Json& json) override {
    if (limits_.any() && !against_) throw input_error("a limit needs something to compare with", "add --against REF");
    kernel::TestRequest request = call_.make_request(context);
    for (kernel::FileRequest& file : request.files) file.flags.slowdown_limit = limits_.limits().slowdown;
    if (const auto shown = call_.dry_run(request, context, json)) return *shown;
    KernelReport report = against_ ? gate(request, context) : call_.run(request, {kernel::test_files, true}, context);
    const auto by_counters = [](const Ranking& ranking) { return ranking.basis == Basis::counters; };
    if (limits_.slowdown && !limits_.growth &&
        std::any_of(report.rankings.begin(), report.rankings.end(), by_counters)) {
      context.warn("with no GPU there is no time for --max-slowdown, so the estimate was gated, as by --max-growth 5%");
    }
    return call_.finish(std::move(report), context.style, context, json);
  }

 private:
  [[nodiscard]] KernelReport gate(const kernel::TestRequest& request, const Context& context) const {
    const kernel::Limits limits = limits_.limits();
    const std::string& ref = against_->text;
    const std::string& file = request.files[0].path;
    // A run's id looks like a commit's hash, so the prefix "run:" can say that a run is meant.
    const std::string name = ref.starts_with("run:") ? ref.substr(4) : ref;
    if (const auto commit = name == ref ? kernel::find_commit(file, ref) : std::nullopt) {
      const kernel::GitVersion older(file, ref, *commit);
      const auto beside_older = [&](auto& files, auto& target, auto& session) {
        return kernel::gate_files(files, older, limits, target, session);
      };
      return call_.run(request, {beside_older, true}, context);
    }
    const kernel::StoredResults older = load_baseline(name, context);
    KernelReport report = call_.run(request, {kernel::test_files, true}, context);
    for (Ranking& ranking : kernel::compare_with_stored(older, report.results, limits))
      report.rankings.push_back(std::move(ranking));
    return report;
  }

  static kernel::StoredResults load_baseline(const std::string& name, const Context& context) try {
    const NamedResult baseline = load_result(name, context);
    return {baseline.name, kernel_results(baseline)};
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input || !error.place().file.empty()) throw;
    throw input_error("--against " + name + " is no git ref and no output folder, and " + error.message(),
                      "a shallow clone must fetch the ref first; `warpgauge runs list` shows the runs");
  }

  KernelCall call_{"test"};
  std::optional<Given> against_;
  LimitFlags limits_;
};

}  // namespace

std::unique_ptr<Operation> make_test() { return std::make_unique<Test>(); }

}  // namespace warpgauge::ops
