// nvcc has many ways to name architectures, and reads them from files and from the environment too. So the adapter
// does not parse them: it asks for a dry run, and reads from the printed steps what the output would hold.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/process/process.hpp"
#include "base/text.hpp"
#include "engine/cuda/adapter/adapter.hpp"
#include "engine/cuda/image/cubin.hpp"
#include "model/gpu_model.hpp"

namespace warpgauge::adapter {
namespace {

/// What one call of nvcc would do.
struct Steps {
  Words compiled;      ///< The virtual architectures that it compiles for, such as "80" or "90a".
  Words embedded_ptx;  ///< Those whose PTX goes into the output.
  bool makes_fatbin = false;
  bool has_device_debug = false;
  bool has_any_debug = false;
  std::string cubin;  ///< The output of a call that makes only a cubin.
};

Steps read_steps(const std::string& dry_run) {
  Steps steps;
  for (const std::string_view line : split_lines(dry_run)) {
    const Words words = split_words(line.substr(line.starts_with("#$ ") ? 3 : line.size())).value_or(Words());
    if (words.empty()) continue;
    const auto value_of = [&](const char* option) {
      const auto found = std::ranges::find(words, option);
      return std::distance(found, words.end()) >= 2 ? found[1] : "";
    };
    const std::string tool = fs::path(words[0]).filename();
    const bool has_debug = std::ranges::count(words, "-g") != 0;
    steps.has_any_debug = steps.has_any_debug || has_debug;
    if (const std::string target = value_of("-arch"); tool == "cicc" && target.starts_with("compute_")) {
      steps.compiled.push_back(target.substr(target.find('_') + 1));
      steps.has_device_debug = has_debug;
    }
    if (tool == "ptxas") steps.cubin = value_of("-o");
    if (tool != "fatbinary") continue;
    steps.makes_fatbin = true;
    for (const std::string& word : words) {
      constexpr std::string_view ptx_image = "--image3=kind=ptx,sm=";
      if (word.starts_with(ptx_image))
        steps.embedded_ptx.push_back(word.substr(ptx_image.size(), word.find(",file") - ptx_image.size()));
    }
  }
  if (steps.makes_fatbin) steps.cubin.clear();
  return steps;
}

/// The newest of these architectures that the modelled GPU runs, or nothing.
std::string newest_runnable(const Words& architectures) {
  std::string newest;
  for (const std::string& architecture : architectures) {
    // Of "90" and "90a", the second sorts last.
    const auto rank = [](const std::string& name) { return std::pair(std::atoi(name.c_str()), name); };
    if (runs_ptx_for(gpu_model_from_environment().architecture, architecture) && rank(architecture) > rank(newest))
      newest = architecture;
  }
  return newest;
}

Words without_architectures(const Words& arguments) {
  constexpr std::string_view options[] = {"-arch",      "--gpu-architecture", "-code",
                                          "--gpu-code", "-gencode",           "--generate-code"};
  Words kept;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string option = arguments[i].substr(0, arguments[i].find('='));
    if (std::ranges::count(options, option) == 0) {
      kept.push_back(arguments[i]);
    } else if (option == arguments[i]) {
      ++i;
    }
  }
  return kept;
}

/// Whether this is one of CMake's trial builds, whose failures are answers to its questions.
bool is_trial_build() { return contains(fs::current_path().native(), "/CMakeFiles/"); }

class NvccCall {
 public:
  explicit NvccCall(const ToolCall& call) : executable_(call.executable), arguments_(call.arguments) {}

  int run() {
    const Steps steps = plan();
    const Words additions = additions_for(steps);
    // Source on stdin can be read only once, and only by a command that shares the adapter's streams.
    const bool reads_stdin = std::ranges::count(arguments_, "-") != 0;
    ProcessResult result = nvcc(additions, reads_stdin ? Output::pass_through : Output::capture);
    if (result.succeeded() && cubin_folder_) embed_ptx(steps.cubin);
    // Code that needs a newer GPU may not compile for the engine's, and that must not break the build.
    if (!result.succeeded() && adds_architecture_ && !reads_stdin) {
      step_.left_out.clear();
      result = nvcc({});
    }
    std::fwrite(result.out.data(), 1, result.out.size(), stdout);
    std::fwrite(result.err.data(), 1, result.err.size(), stderr);
    if (!result.succeeded()) step_.errors = result.err + result.out + "\nnvcc " + result.describe_ending();
    step_.folder = fs::current_path();
    record(report_line(is_trial_build() ? BuildToolRun{} : step_));
    return result.ending == ProcessResult::Ending::exited ? result.status : 1;
  }

 private:
  /// The additions come first, so that the project's own options override them.
  [[nodiscard]] ProcessResult nvcc(const Words& additions, Output output = Output::capture) const {
    Command command{.arguments = {executable_}, .timeout = std::chrono::hours(24), .output = output};
    command.arguments.insert(command.arguments.end(), additions.begin(), additions.end());
    command.arguments.insert(command.arguments.end(), arguments_.begin(), arguments_.end());
    return warpgauge::run(command);
  }

  Steps plan() {
    ProcessResult dry_run = nvcc({"--dryrun"});
    const bool names_unknown_architecture =
        !dry_run.succeeded() && (contains(dry_run.err, "Unsupported gpu architecture") ||
                                 contains(dry_run.err, "is not defined for option 'gpu-"));
    if (names_unknown_architecture && !is_trial_build()) {
      arguments_ = without_architectures(arguments_);
      step_.left_out = "the project's own GPU architectures: this nvcc does not know one, so it built for its default";
      dry_run = nvcc({"--dryrun"});
    }
    return dry_run.succeeded() ? read_steps(dry_run.err) : Steps();
  }

  Words additions_for(const Steps& steps) {
    Words additions;
    if (steps.compiled.empty()) return additions;
    if (!steps.has_device_debug) additions.emplace_back("-lineinfo");
    if (!steps.has_any_debug) additions.emplace_back("-Xcompiler=-g1");
    if (!steps.cubin.empty())
      additions.insert(additions.end(), {"--keep", "--keep-dir", cubin_folder_.emplace().path()});
    std::string architecture = newest_runnable(steps.compiled);
    // A GPU would run the machine code for sm_90a, whose PTX differs from any that is embedded for other GPUs.
    const std::string embedded = newest_runnable(steps.embedded_ptx);
    if (!steps.makes_fatbin || (!embedded.empty() && (embedded == architecture || !architecture.ends_with('a'))))
      return additions;
    if (architecture.empty()) {
      architecture = std::to_string(gpu_model_from_environment().architecture);
      step_.left_out = "code only for compute_" + steps.compiled.front() + ": the CPU engine ran a build for compute_" +
                       architecture + "; add --gpu " + gpu_model_for(std::atoi(steps.compiled.front().c_str())).name +
                       " to run that code";
    }
    additions.push_back("-gencode=arch=compute_" + architecture + ",code=compute_" + architecture);
    adds_architecture_ = true;
    return additions;
  }

  void embed_ptx(const fs::path& cubin) const {
    for (const fs::directory_entry& kept : fs::directory_iterator(cubin_folder_->path())) {
      if (kept.path().extension() == ".ptx" && fs::is_regular_file(cubin))
        return write_file(cubin, cuda::with_embedded_ptx(read_file(cubin), read_file(kept.path())));
    }
  }

  std::string executable_;
  Words arguments_;
  BuildToolRun step_;
  bool adds_architecture_ = false;
  std::optional<TemporaryFolder> cubin_folder_;  ///< Where nvcc leaves the PTX of a cubin.
};

}  // namespace

int run_nvcc(const ToolCall& call) { return NvccCall(call).run(); }

}  // namespace warpgauge::adapter
