// griddepcontrol, with which a kernel lets the next one in its stream start early, or waits for the one before it.
// Launches run one after another here, so the instruction only tells the checks what a GPU would have allowed.

#include "engine/program/decoder.hpp"
#include "engine/run/block.hpp"

namespace warpgauge::engine {
namespace {

template <bool waits>
const Op* control_grid_dependency(Warp& warp, const Op* op) {
  warp.block.observers.emit<event::GridDependency>(warp, waits);
  return op + 1;
}

}  // namespace

void decode_grid_dependency(Decoder& decoder) {
  decoder.classify(InstructionClass::control);
  if (decoder.take("wait")) {
    decoder.emit(control_grid_dependency<true>);
  } else if (decoder.take("launch_dependents")) {
    decoder.emit(control_grid_dependency<false>);
  }
}

}  // namespace warpgauge::engine
