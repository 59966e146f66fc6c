#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace warpgauge {

/// Exact counts from the CPU engine. A request is one warp's load or store instruction.
struct Counters {
  std::uint64_t global_load_requests = 0;
  std::uint64_t global_load_sectors = 0;
  std::uint64_t global_store_requests = 0;
  std::uint64_t global_store_sectors = 0;
  std::uint64_t shared_load_conflicts = 0;
  std::uint64_t shared_store_conflicts = 0;
  std::uint64_t divergent_branches = 0;
  std::uint64_t shared_load_requests = 0;
  std::uint64_t shared_store_requests = 0;
  std::uint64_t global_load_bytes = 0;  ///< The bytes that the threads requested, however many sectors that took.
  std::uint64_t global_store_bytes = 0;
  std::uint64_t atomic_requests = 0;
  std::uint64_t branches = 0;
  std::uint64_t warp_instructions = 0;
  std::uint64_t flops = 0;              ///< Over all lanes; a fused multiply-add is two.
  std::uint64_t lane_instructions = 0;  ///< Each warp instruction, once for each lane that reached it.
  std::uint64_t fma_instructions = 0;   ///< This and the counters below count warp instructions.
  std::uint64_t double_instructions = 0;
  std::uint64_t float_to_double_conversions = 0;
  std::uint64_t double_to_float_conversions = 0;
  /// Bulk copies and TMA operations that reach global memory. The counters of loads and stores leave them out.
  std::uint64_t bulk_copies = 0;
  std::uint64_t bulk_load_bytes = 0;
  std::uint64_t bulk_load_sectors = 0;
  std::uint64_t bulk_store_bytes = 0;
  std::uint64_t bulk_store_sectors = 0;
  std::uint64_t tensor_core_flops = 0;          ///< The part of `flops` that matrix instructions do.
  std::uint64_t async_matrix_instructions = 0;  ///< Each wgmma of a warpgroup, and each tcgen05.mma.

  [[nodiscard]] std::uint64_t conflicts() const { return shared_load_conflicts + shared_store_conflicts; }
  /// The sectors of global memory that were requested.
  [[nodiscard]] std::uint64_t traffic() const {
    return global_load_sectors + global_store_sectors + bulk_load_sectors + bulk_store_sectors;
  }
  /// Warp instructions, and the extra passes of bank conflicts.
  [[nodiscard]] std::uint64_t work() const { return warp_instructions + conflicts(); }

  Counters& operator+=(const Counters& other);
  friend bool operator==(const Counters&, const Counters&) = default;
};

/// Every counter with its name in results, so that no printer or reader lists them again.
inline constexpr auto counter_fields = std::to_array<std::pair<std::string_view, std::uint64_t Counters::*>>({
    {"global_load_requests", &Counters::global_load_requests},
    {"global_load_sectors", &Counters::global_load_sectors},
    {"global_store_requests", &Counters::global_store_requests},
    {"global_store_sectors", &Counters::global_store_sectors},
    {"shared_load_conflicts", &Counters::shared_load_conflicts},
    {"shared_store_conflicts", &Counters::shared_store_conflicts},
    {"divergent_branches", &Counters::divergent_branches},
    {"shared_load_requests", &Counters::shared_load_requests},
    {"shared_store_requests", &Counters::shared_store_requests},
    {"global_load_bytes", &Counters::global_load_bytes},
    {"global_store_bytes", &Counters::global_store_bytes},
    {"atomic_requests", &Counters::atomic_requests},
    {"branches", &Counters::branches},
    {"warp_instructions", &Counters::warp_instructions},
    {"flops", &Counters::flops},
    {"lane_instructions", &Counters::lane_instructions},
    {"fma_instructions", &Counters::fma_instructions},
    {"double_instructions", &Counters::double_instructions},
    {"float_to_double_conversions", &Counters::float_to_double_conversions},
    {"double_to_float_conversions", &Counters::double_to_float_conversions},
    {"bulk_copies", &Counters::bulk_copies},
    {"bulk_load_bytes", &Counters::bulk_load_bytes},
    {"bulk_load_sectors", &Counters::bulk_load_sectors},
    {"bulk_store_bytes", &Counters::bulk_store_bytes},
    {"bulk_store_sectors", &Counters::bulk_store_sectors},
    {"tensor_core_flops", &Counters::tensor_core_flops},
    {"async_matrix_instructions", &Counters::async_matrix_instructions},
});

inline Counters& Counters::operator+=(const Counters& other) {
  for (const auto& [name, field] : counter_fields) this->*field += other.*field;
  return *this;
}

/// The counts of one source line.
struct LineCounters {
  Place place;
  Counters counters;
  std::map<std::string, std::uint64_t> instruction_mix;  ///< Warp instructions by class: "float", "integer"...
};

}  // namespace warpgauge
