#pragma once

// The sampled call of a Python kernel on the CPU engine. As for a CUDA kernel, it has the size that a GPU would time,
// or the user's own sizes if those are too large to run whole. Inputs that get_inputs() makes have only one size.

#include "kernel/python/python_kernel.hpp"

namespace warpgauge::kernel {

/// If the sizes that were given are too large to run whole, this replaces them with smaller ones, and returns the
/// arguments as they were.
std::optional<PythonArguments> reduce_large_sizes(PythonSubject& subject, const Device& device);

/// Adds the step to the job, if the kernel has a larger size than the checked ones.
void add_sample_step(const PythonKernel& test, PythonJob& job);

/// Adds what that step found to the result of a kernel that has passed its other checks.
void read_sample_step(const PythonKernel& test, PythonJob& job, TestResult& result);

}  // namespace warpgauge::kernel
