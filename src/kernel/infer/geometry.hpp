#pragma once

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "kernel/infer/index_trace.hpp"

namespace warpgauge::kernel {

/// How blocks divide the work along one axis of the grid.
struct Axis {
  bool used = false;
  std::optional<Term> extent;  ///< The items along it, in scalars: N, or rows*cols.
  Term span;                   ///< The items that one block takes: 1, 16, or 2*blockDim.x.
  bool strides = false;        ///< Threads loop over the grid.
};

/// The shape of a kernel's work, as far as its index arithmetic and its parameters' names tell.
struct Geometry {
  std::array<Axis, 3> axes;
  std::vector<long> sizes;      ///< The scalar slots that are sizes, in order.
  std::vector<long> inner;      ///< Those that are no axis's extent: K, or the columns that a block loops over.
  std::set<long> fit_in_block;  ///< Those that one block must cover with no loop.
  std::set<long> looped;        ///< Those that a thread loops up to.
};

Geometry find_geometry(const IndexTrace& trace, const Signature& signature);

/// The scalars of a comparison's bound, such as N in `i < N`; null if it has none.
std::optional<Term> bound_of(const Polynomial& comparison);

inline Term scalar_term(long slot) { return {{{Symbol::Kind::scalar, slot}}}; }

}  // namespace warpgauge::kernel
