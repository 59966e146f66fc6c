#pragma once

#include "kernel/build/backend.hpp"
#include "kernel/build/code_object.hpp"
#include "kernel/source/llvm_ir.hpp"

namespace warpgauge::kernel {

/// Launches are inferred from PTX, so this gives each AMD kernel a likeness in `module.ptx`, under its own symbol.
/// That is what nvcc makes of the same source at the GPU's wave size. Where nvcc cannot build it, or sees other
/// parameters, the likeness shows only which buffers are read and written, and the kernel is `opaque`.
void add_likenesses(BuiltModule& module, const IrModule& ir, const std::map<std::string, AmdKernel>& code,
                    const BuildRequest& request, const std::vector<std::string>& instances);

}  // namespace warpgauge::kernel
