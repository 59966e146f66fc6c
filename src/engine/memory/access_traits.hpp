#pragma once

#include "engine/program/op.hpp"

namespace warpgauge::engine {

/// In a cluster of several blocks, cluster scope counts as device scope.
constexpr bool is_within_block(Scope scope, u32 blocks_per_cluster) {
  return scope == Scope::block || (scope == Scope::cluster && blocks_per_cluster == 1);
}

/// The properties of an access that the race check needs, apart from its address.
struct AccessTraits {
  AccessKind kind : 2;
  MemoryAccess::Strength strength : 2;
  bool block_scope : 1;
  ReadPurpose purpose : 3;

  static AccessTraits of(AccessKind kind, MemoryAccess::Strength strength = MemoryAccess::Strength::weak) {
    AccessTraits traits{};
    traits.kind = kind;
    traits.strength = strength;
    return traits;
  }
  static AccessTraits of(const MemoryAccess& access, u32 blocks_per_cluster) {
    AccessTraits traits = of(access.kind, access.strength);
    traits.block_scope = is_within_block(access.scope, blocks_per_cluster);
    traits.purpose = access.purpose;
    return traits;
  }

  [[nodiscard]] bool writes() const { return kind != AccessKind::load; }
  [[nodiscard]] bool acquires() const { return purpose >= ReadPurpose::data; }
  [[nodiscard]] bool reads_flag() const { return purpose >= ReadPurpose::decision; }
  [[nodiscard]] bool polls() const { return purpose >= ReadPurpose::poll; }
  [[nodiscard]] bool is_volatile() const { return strength == MemoryAccess::Strength::is_volatile; }
  [[nodiscard]] bool is_strong() const { return strength != MemoryAccess::Strength::weak; }
};

}  // namespace warpgauge::engine
