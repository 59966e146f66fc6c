#pragma once

#include <string_view>

#include "engine/memory/request.hpp"

namespace warpgauge::engine {

class Decoder;
struct AtomicBatch;

/// The detail of an atomic op. Operand 0 is the address and 1 the value. What a compare-and-swap expects follows, and
/// the result is last.
struct AtomicOperation {
  void (*in_global)(const AtomicBatch&, Lanes<u64>&) = nullptr;
  void (*in_shared)(const AtomicBatch&, Lanes<u64>&) = nullptr;
  bool compares = false;
  bool overwrites = false;
};

/// Takes the modifier that names the operation of an atomic or a reduction.
std::string_view take_atomic_operation(Decoder& decoder);

/// An atomic operation that is applied to each element of a range. It converts to false if there is none.
class BulkReduction {
 public:
  BulkReduction() = default;
  /// With `flushes`, an addition of floats flushes subnormals, as an atomic in global memory does.
  BulkReduction(std::string_view operation, ptx::Type type, bool flushes);

  explicit operator bool() const { return apply_ != nullptr; }
  /// Without an operation, this copies the bytes.
  void apply_or_copy(std::byte* to, const std::byte* from, u32 bytes) const;

 private:
  void (*apply_)(const AtomicBatch&, Lanes<u64>&) = nullptr;
  u32 element_bytes_ = 0;
};

/// The general handler of atom and red, whose operand 0 is the address.
const Op* general_atomic(Warp& warp, const Op* op);

/// Performs an atomic for lanes that have already been counted and bounds-checked.
void perform_atomic(Warp& warp, const Op& op, const Request& request);

}  // namespace warpgauge::engine
