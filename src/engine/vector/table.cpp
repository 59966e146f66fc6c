#include "engine/vector/table.hpp"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>

namespace warpgauge::engine {
namespace {

struct HandlerIndex {
  std::unordered_map<std::string_view, Handler> by_name;
  std::unordered_map<Handler, BlockHandler> for_block;
};

HandlerIndex make_index(std::span<const VectorHandler> table) {
  HandlerIndex index;
  for (auto [names, handlers] : table) {
    index.for_block.emplace(handlers.warp, handlers.block);
    while (!names.empty()) {
      const std::size_t length = std::min(names.find(' '), names.size());
      index.by_name.emplace(names.substr(0, length), handlers.warp);
      names.remove_prefix(std::min(length + 1, names.size()));
    }
  }
  return index;
}

const HandlerIndex& index_for(Isa isa) {
  // Never destroyed, as a program may launch kernels from its own static destructors.
  static const auto* const indexes =
      new std::array{make_index(portable_handlers), make_index(avx2_handlers), make_index(avx512_handlers)};
  static const Isa widest = widest_isa();
  return (*indexes)[static_cast<std::size_t>(std::clamp(isa, Isa::portable, widest)) - 1];
}

}  // namespace

Handler find_vector_handler(Isa isa, std::string_view name) {
  const auto& map = index_for(isa).by_name;
  const auto found = map.find(name);
  return found == map.end() ? nullptr : found->second;
}

BlockHandler find_block_handler(Isa isa, Handler handler) {
  const auto& map = index_for(isa).for_block;
  const auto found = map.find(handler);
  return found == map.end() ? nullptr : found->second;
}

Isa widest_isa() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return Isa::portable;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl");
  return has_avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::portable;
#endif
}

Isa default_isa() {
  const char* variable = std::getenv("WARPGAUGE_ENGINE_ISA");
  const std::string_view name = variable == nullptr ? "" : variable;
  if (name == "none") return Isa::none;
  return std::min(name == "portable" ? Isa::portable : name == "avx2" ? Isa::avx2 : Isa::avx512, widest_isa());
}

}  // namespace warpgauge::engine
