#include "profile/events.hpp"

#include <array>

namespace warpgauge::profile {

std::string Buffer::label() const {
  if (kind == MemoryKind::variable) return std::string(name);
  return (kind == MemoryKind::tensor ? "tensor " : "allocation ") + std::to_string(number);
}

Traffic& Traffic::operator+=(const Traffic& other) {
  touched_bytes += other.touched_bytes;
  read_bytes += other.read_bytes;
  written_bytes += other.written_bytes;
  accesses += other.accesses;
  return *this;
}

u64 size_of(const std::vector<Summary::Use>& uses) {
  u64 bytes = 0;
  for (const Summary::Use& use : uses) bytes += use.buffer->bytes;
  return bytes;
}

const char* name_of(Action action) {
  return action == Action::load ? "load" : action == Action::store ? "store" : "atomic";
}

const char* name_of(Direction direction) {
  return std::array{"unknown", "host to device", "device to host", "device to device", "host to host", "fill"}.at(
      static_cast<int>(direction));
}

const char* name_of(MemoryKind kind) {
  return std::array{"device", "managed", "pinned", "variable", "tensor"}.at(static_cast<int>(kind));
}

}  // namespace warpgauge::profile
