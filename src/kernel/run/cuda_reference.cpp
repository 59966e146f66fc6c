#include "kernel/run/cuda_reference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/demangle.hpp"
#include "kernel/build/diagnostics.hpp"
#include "kernel/infer/following.hpp"
#include "kernel/run/runner_call.hpp"

namespace warpgauge::kernel {
namespace {

Subject pick_kernel(std::vector<Subject> kernels, const Subject& tested, const fs::path& file) {
  for (const std::string& name : {std::string("reference"), kernel_display_name(tested.symbol)}) {
    for (Subject& kernel : kernels) {
      if (kernel_display_name(kernel.symbol) == name) return std::move(kernel);
    }
  }
  if (kernels.size() == 1) return std::move(kernels[0]);
  throw input_error(fmt::format("has {} kernels, and none is called reference", kernels.size()),
                    "write `__global__ void reference(" + tested.signature().text() + ")`", {file});
}

void check_signature(const Subject& reference, const Subject& tested) {
  if (have_same_slots(reference.signature(), tested.signature())) return;
  throw input_error("the reference takes (" + reference.signature().text() + ")",
                    "give it the kernel's parameters, (" + tested.signature().text() + ")", reference.place);
}

class CudaReference : public Reference {
 public:
  CudaReference(Subject subject, target::Session& session) : subject_(std::move(subject)), session_(session) {}

  Contents run(const Trial& trial, const Observation& launch, Rounding /*rounding*/) override {
    protocol::Case shape = trial.plan;
    const protocol::Case own = trial_with_scalars_of(trial, subject_.recipe, subject_.signature(), false).plan;
    shape.grid = own.grid;
    shape.block = own.block;
    shape.shared_bytes = own.shared_bytes;
    shape.inputs = {launch.inputs};
    shape.timing.reset();
    RunnerOutcome outcome = call_runner(session_, {subject_.module.get()}, {{subject_.plan_entry()}, {shape}},
                                        subject_.settings, subject_.settings.timeout());
    for (const Finding& finding : outcome.findings) {
      if (finding.severity != Severity::error) continue;
      throw ReferenceFailure("the reference kernel has a fault of its own (" + finding.kind + "): " + finding.message,
                             finding.place.file.empty() ? subject_.place : finding.place);
    }
    return std::move(outcome.launches.at(0).at(0).actual);
  }

 private:
  Subject subject_;
  target::Session& session_;
};

}  // namespace

std::unique_ptr<Reference> make_kernel_reference(Subject subject, target::Session& session) {
  return std::make_unique<CudaReference>(std::move(subject), session);
}

std::unique_ptr<Reference> make_cuda_reference(const fs::path& file, const Subject& tested, const Toolchain& toolchain,
                                               target::Session& session) try {
  const Settings inherited{.type = tested.settings.type,
                           .seed = tested.settings.seed,
                           .nvcc_flags = tested.settings.nvcc_flags,
                           .checks = tested.settings.checks,
                           .timeout_s = tested.settings.timeout_s};
  const SourceFile source(file, inherited, {});
  Subject reference =
      pick_kernel(source.select_kernels(source.compiler(toolchain, session.device)).subjects, tested, file);
  // Its buffers are the tested kernel's, so their sizes need no guess.
  for (const Slot& slot : reference.signature().slots) {
    if (slot.is_pointer) reference.settings.arguments.push_back({slot.name + "=[0+" + slot.name + "]"});
  }
  infer_launch(reference);
  check_signature(reference, tested);
  // Outputs such as one sum a block depend on the block, so it is the same wherever the reference allows.
  Recipe& recipe = reference.recipe;
  const auto axes = [](const Choice& block) {
    return std::count(block.expression.text.begin(), block.expression.text.end(), ',');
  };
  const bool is_constant = tested.recipe.block.expression.text.find_first_not_of("0123456789, ") == std::string::npos;
  if (recipe.block.inferred && !recipe.block_is_required && is_constant &&
      axes(recipe.block) == axes(tested.recipe.block)) {
    recipe.block = tested.recipe.block;
  }
  return make_kernel_reference(std::move(reference), session);
} catch (const CompileFailure& failure) {
  throw input_error(std::string("the reference does not compile: ") + failure.what(),
                    "correct that line, or name another --reference", failure.findings[0].place);
}

}  // namespace warpgauge::kernel
