#pragma once

#include "profile/tool.hpp"

namespace warpgauge::profile {

/// A user's tool, written against include/warpgauge/tool.h: a source file, which is built in `scratch`, or a library.
ToolKind load_plugin(const fs::path& file, const fs::path& scratch);

}  // namespace warpgauge::profile
