#pragma once

#include "base/json.hpp"
#include "kernel/python/python_arguments.hpp"
#include "kernel/python/step_reader.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// A function or a class, with the values that its file's constants are given.
struct LoadedCode {
  PythonCode code;
  std::vector<PythonValue> constants;
};

struct InputSetPlan {
  Scale scale = Scale::odd;
  std::uint64_t seed = 0;
  bool uneven = false;  ///< torch.rand is patched to return both positive and negative values.
  PythonCase inputs;
  protocol::ValueClass values = protocol::ValueClass::ordinary;
};

struct CallPlan {
  std::size_t set = 0;
  bool other_poison = false;
  bool watched = true;  ///< If false, the call runs without any hooks, as a timed call does.
  CallOptions options;
  bool gradients = false;  ///< Its outputs are gradients. It is skipped if the code defines no backward pass.
  /// It has the inputs of a value class, which may be invalid. If it raises or faults, it is only left out.
  bool is_optional = false;
};

struct ContenderPlan {
  LoadedCode code;
  CallOptions options;
};

/// A list of steps for the Python runner, which runs them in order, each in its own process. The runner stops at the
/// first step that fails, unless that step was added by add_calls() or add_sample(). The expected outputs are computed
/// only after the kernel's process has ended, so the kernel cannot read them.
class PythonJob {
 public:
  /// Jobs that run together have different numbers.
  PythonJob(target::Session& session, fs::path python, std::uint64_t seed, Seconds step_timeout,
            std::size_t number = 0);
  /// The engine's checks, as --checks lists them.
  std::string checks = "all";

  PythonJob(const PythonJob&) = delete;
  PythonJob& operator=(const PythonJob&) = delete;
  ~PythonJob();

  /// Adds the "inputs" step. The argument names are taken from `tested`.
  void add_inputs(const std::optional<LoadedCode>& maker, const PythonCode& tested,
                  const std::vector<InputSetPlan>& sets);
  void add_calls(const std::string& step, const LoadedCode& code, const std::vector<CallPlan>& calls,
                 bool is_reference);
  /// Adds the "sample" step, which makes one call on the CPU engine, and samples each of its launches.
  void add_sample(const ContenderPlan& tested, const PythonCase& inputs, std::uint64_t budget);
  /// Makes the last step save the PTX that it loads on the engine, for saved_ptx().
  void save_ptx();
  /// Makes the last step load a mutant in place of the original PTX.
  void replace_ptx(const std::string& original, const std::string& mutant, Seconds time_limit);
  /// Adds the "timing" step.
  void add_timing(const std::vector<ContenderPlan>& contenders, const protocol::TimingPlan& plan);
  /// Adds a step that calls the reference on the inputs of the timed calls that were sampled for checking.
  void add_replay(const std::string& step, const ContenderPlan& reference, std::size_t contender);

  /// Adds a step that the runner's module `module` performs on a file. `parameters` are added to the step's JSON.
  void add_file_step(const std::string& step, const std::string& module, const fs::path& file, const Json& parameters);
  /// Returns a file that a step left in the job's folder.
  std::optional<std::string> take_file(const std::string& name) { return session_.machine->get(folder_ + name); }

  /// Runs the jobs with a single import of PyTorch, which takes seconds. Returns false if the runner itself died.
  static bool run_all(const std::vector<PythonJob*>& jobs);
  void run() { run_all({this}); }
  /// Returns a command that makes one call on the first inputs, without forking. Call it after run().
  Command profile_command(const ContenderPlan& contender);

  /// `subject` names the code in messages.
  StepReport read(const std::string& step, const std::string& subject);
  std::vector<std::string> saved_ptx(const std::string& step);
  /// The "timing" record of each contender.
  std::vector<protocol::Record> samples();
  /// The contender whose code ran last.
  std::size_t last_contender();

 private:
  Json source(const LoadedCode& code);
  Command command(const std::string& verb, const std::vector<PythonJob*>& jobs);

  target::Session& session_;
  fs::path python_;
  Seconds step_timeout_;
  std::size_t number_;
  std::string folder_;
  StepReader reader_;
  std::unique_ptr<Json> job_;
  bool is_timed_ = false;
  ProcessResult process_;
  std::vector<std::string> given_files_;
};

}  // namespace warpgauge::kernel
