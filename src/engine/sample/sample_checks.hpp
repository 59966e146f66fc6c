#pragma once

// The checks that only a sampled launch needs.

#include <memory>

#include "engine/check.hpp"

namespace warpgauge::engine {

/// Fills each page of an allocation that has LazyContents before it is first accessed.
std::unique_ptr<Check> make_lazy_filler();

/// Reports an index that wraps in 32 bits and is then used, in launches that are large enough for that.
std::unique_ptr<Check> make_index_overflow_check();

}  // namespace warpgauge::engine
