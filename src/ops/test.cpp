#include "kernel/job.hpp"
#include "ops/config.hpp"
#include "ops/operations.hpp"
#include "ops/recording.hpp"
#include "report/test_text.hpp"

namespace warpgauge::ops {
namespace {

class Test : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"test", "Check CUDA kernels or programs, and time them on a GPU",
            "warpgauge test add.cu --arg N=1000 --reference add_ref.cpp"};
  }

  Parameters parameters() override {
    Parameters all = {
        {.name = "paths",
         .destination = &paths_,
         .value_name = "FILE",
         .help = "CUDA source files",
         .positional = true},
        {"target", &targets_, "NAME",
         "cpu, local, or a target of the config (default: the config's; else local if a GPU answers)"},
        {"config", &config_, "FILE", "Default: warpgauge.yml or gpuci.yml in the working folder"},
    };
    for (Parameter& setting : request_.flags.parameters()) all.push_back(std::move(setting));
    all.push_back(recording_.parameter());
    return all;
  }

  Outcome run(const Context& context, Json& json) override {
    const Config config = load_config(config_);
    for (const Given& path : paths_) request_.files.push_back({path.text, config.settings_for(path.text)});
    request_.progress = context.progress;
    std::vector<target::Target> targets = targets_.empty() ? config.targets : std::vector<target::Target>();
    for (const Given& name : targets_) targets.push_back(config.find_target(name.text));

    std::vector<TestResult> results;
    if (targets.empty()) {
      auto [target, session] = target::open_default();
      results = kernel::test_files(request_, target.name, session);
    }
    for (const target::Target& target : targets) {
      for (TestResult& result : test_on(target, targets.size() == 1)) results.push_back(std::move(result));
    }
    const std::string run = recording_.finish("test", results, context, json);
    return {exit_code_of(results), report::test_text(context.style, results) + run};
  }

 private:
  /// Among several, one target that fails does not hide the others' results.
  [[nodiscard]] std::vector<TestResult> test_on(const target::Target& target, bool is_alone) const {
    try {
      target::Session session = target::open(target);
      return kernel::test_files(request_, target.name, session);
    } catch (const Error& error) {
      if (is_alone || error.code() != ExitCode::no_verdict) throw;
      std::vector<TestResult> results;
      for (const Given& path : paths_) {
        const Finding finding{
            .kind = "target-failed", .message = error.what(), .place = {path.text}, .hint = error.hint()};
        results.push_back(
            {.file = path.text, .target = target.name, .findings = {finding}, .no_timing_reason = "the target failed"});
      }
      return results;
    }
  }

  std::vector<Given> paths_, targets_;
  std::optional<Given> config_;
  kernel::TestRequest request_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<Operation> make_test() { return std::make_unique<Test>(); }

}  // namespace warpgauge::ops
