#pragma once

#include "kernel/settings.hpp"
#include "model/test_result.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

/// The GPU that the CPU engine models under these settings: the one that `--gpu` names, else the one that an -arch or
/// -gencode flag implies, else the default. Throws an input error if the named GPU cannot run what the flags build.
const GpuModel& gpu_to_model(const Settings& settings);

/// Returns the session in which to test a file with these settings, and records its device in `result`. On a real GPU
/// that is `session` itself, and `result` gets a warning if `--gpu` was given.
target::Session& session_for(const Settings& settings, target::Session& session, TestResult& result);

/// The row of the table that is most like a real NVIDIA GPU.
const GpuModel& model_of(const Gpu& gpu);

}  // namespace warpgauge::kernel
