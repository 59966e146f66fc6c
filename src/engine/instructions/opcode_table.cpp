#include "engine/instructions/opcode_table.hpp"

#include <algorithm>

#include "engine/matrix/instructions.hpp"
#include "engine/matrix/wgmma.hpp"
#include "engine/tcgen05/instructions.hpp"
#include "engine/texture/instructions.hpp"
#include "engine/tma/instructions.hpp"

namespace warpgauge::engine {

// Each is defined in the file named for it.
void decode_approximate(Decoder&);
void decode_async_copy(Decoder&);
void decode_atomic(Decoder&);
void decode_barrier(Decoder&);
void decode_bits(Decoder&);
void decode_call(Decoder&);
void decode_cluster(Decoder&);
void decode_compare(Decoder&);
void decode_control(Decoder&);
void decode_convert(Decoder&);
void decode_floating(Decoder&);
void decode_grid_dependency(Decoder&);
void decode_integer(Decoder&);
void decode_load_store(Decoder&);
void decode_mbarrier(Decoder&);
void decode_move(Decoder&);
void decode_register_count(Decoder&);
void decode_warp_collective(Decoder&);

namespace {

void decode_arithmetic(Decoder& decoder) {
  const auto& modifiers = decoder.instruction().modifiers;
  const bool is_float = std::any_of(modifiers.begin(), modifiers.end(), [](const std::string& modifier) {
    return modifier == "f32x2" || ptx::is_float(ptx::type_named(modifier).value_or(ptx::Type::b32));
  });
  if (!is_float) return decode_integer(decoder);
  const bool is_approximate = decoder.instruction().has("approx") || decoder.instruction().has("full");
  is_approximate ? decode_approximate(decoder) : decode_floating(decoder);
}

struct Family {
  std::string_view opcodes;  ///< Each opcode has a space on both sides.
  DecodeFunction decode;
};

constexpr auto families = std::to_array<Family>({
    {" add sub mul mad fma div rem abs neg min max rcp sqrt copysign testp ", decode_arithmetic},
    {" addc subc madc mul24 mad24 sad dp4a dp2a ", decode_integer},
    {" rsqrt ex2 lg2 sin cos tanh ", decode_approximate},
    {" and or xor not cnot lop3 shl shr shf popc clz brev bfind bfe bfi bmsk szext prmt fns ", decode_bits},
    {" setp set selp slct ", decode_compare},
    {" cvt ", decode_convert},
    {" mov cvta isspacep ", decode_move},
    {" ld ldu st ", decode_load_store},
    {" atom red ", decode_atomic},
    {" ret exit trap brkpt nanosleep prefetch prefetchu createpolicy applypriority pmevent ", decode_control},
    {" griddepcontrol ", decode_grid_dependency},
    {" call ", decode_call},
    {" bar barrier membar fence ", decode_barrier},
    {" shfl vote match redux elect activemask ", decode_warp_collective},
    {" cp ", decode_async_copy},
    {" mbarrier ", decode_mbarrier},
    {" mapa getctarank clusterlaunchcontrol ", decode_cluster},
    {" setmaxnreg ", decode_register_count},
    {" tensormap ", decode_tensor_map_edit},
    {" wgmma ", decode_wgmma},
    {" tcgen05 ", decode_tcgen05},
    {" wmma ", decode_wmma},
    {" mma ", decode_mma},
    {" ldmatrix stmatrix ", decode_matrix_transfer},
    {" movmatrix ", decode_movmatrix},
    {" tex tld4 ", decode_texture_fetch},
    {" suld sust ", decode_surface_access},
});

}  // namespace

DecodeFunction find_decode_function(std::string_view opcode) {
  const std::string word = " " + std::string(opcode) + " ";
  const auto* family = std::find_if(families.begin(), families.end(), [&](const Family& one) {
    return one.opcodes.find(word) != std::string_view::npos;
  });
  return family == families.end() ? nullptr : family->decode;
}

}  // namespace warpgauge::engine
