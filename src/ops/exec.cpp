#include "kernel/job.hpp"
#include "ops/operations.hpp"
#include "ops/recording.hpp"
#include "report/test_text.hpp"

namespace warpgauge::ops {
namespace {

class Exec : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"exec", "Run a built CUDA program on the CPU engine, checked", "warpgauge exec -- ./solver --size 1000"};
  }

  Parameters parameters() override {
    Parameters all = {{.name = "command",
                       .destination = &command_,
                       .value_name = "PROGRAM",
                       .help = "After --, a program and its arguments. Build it with nvcc -cudart shared -lineinfo",
                       .positional = true}};
    for (Parameter& setting : settings_.parameters()) {
      if (setting.name == "checks" || setting.name == "seed" || setting.name == "timeout")
        all.push_back(std::move(setting));
    }
    all.push_back(recording_.parameter());
    return all;
  }

  Outcome run(const Context& context, Json& json) override {
    std::vector<std::string> arguments;
    arguments.reserve(command_.size());
    for (const Given& word : command_) arguments.push_back(word.text);
    const std::vector results = {
        kernel::execute(arguments, context.wants_json ? Output::show : Output::pass_through, settings_)};
    const std::string run = recording_.finish("exec", results, context, json);
    return {exit_code_of(results), report::result_text(context.style, results[0]) + run, true};
  }

 private:
  std::vector<Given> command_;
  kernel::Settings settings_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<Operation> make_exec() { return std::make_unique<Exec>(); }

}  // namespace warpgauge::ops
