// wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. As on a GPU, each lane moves a chunk of one line between
// memory and staging registers, and the warp then swaps the elements into their fragments.

#include "engine/instructions/load_store.hpp"
#include "engine/matrix/instructions.hpp"
#include "engine/matrix/modifiers.hpp"
#include "engine/run/warp.hpp"

namespace warpgauge::engine {
namespace {

using namespace matrix;

/// A matrix in memory. Its chunks are numbered down the lines first.
struct Tile {
  unsigned lines = 0;
  unsigned line_bytes = 0;
  Element element = Element::f16;

  [[nodiscard]] unsigned chunk_bytes() const { return std::min(16U, line_bytes); }
  [[nodiscard]] unsigned chunks() const { return lines * line_bytes / chunk_bytes(); }
  [[nodiscard]] unsigned register_bytes() const { return ptx::size_of(register_type(element)); }
  [[nodiscard]] unsigned registers_per_chunk() const { return chunk_bytes() / register_bytes(); }
  [[nodiscard]] unsigned requests() const { return (chunks() + warp_size - 1) / warp_size; }

  /// Where a byte of a line lies in the staging registers.
  [[nodiscard]] unsigned staged_at(unsigned line, unsigned byte) const {
    const unsigned chunk = byte / chunk_bytes() * lines + line, within = byte % chunk_bytes();
    const unsigned reg = chunk / warp_size * registers_per_chunk() + within / register_bytes();
    return (reg * warp_size + chunk % warp_size) * register_bytes() + within % register_bytes();
  }
};

/// Where each lane's chunk of one request lies in a tile.
struct Chunks {
  unsigned element_bits = 0;
  Lanes<u32> lines{};
  Lanes<u32> offsets{};
};

/// The op has the result, the tile's address, and its stride in elements.
template <class Word>
void find_chunks(Warp& warp, const Op& op) {
  const Chunks& chunks = op.detail<Chunks>();
  const Lanes<Word>& starts = warp.at<Lanes<Word>>(op.slots[1]);
  const Lanes<u32>& strides = warp.words(op.slots[2]);
  Lanes<Word> addresses;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Word line_bytes = Word{strides[lane]} * chunks.element_bits / 8;
    addresses[lane] =
        starts[lane] + static_cast<Word>(op.offset) + chunks.lines[lane] * line_bytes + chunks.offsets[lane];
  }
  warp.at<Lanes<Word>>(op.slots[0]) = addresses;
}

/// A tile of fewer than 32 chunks leaves the last lanes idle.
struct FewerLanes {
  LaneMask lanes;
  Handler handler;
};

const Op* run_on_fewer_lanes(Warp& warp, const Op* op) {
  const auto [lanes, handler] = op->detail<FewerLanes>();
  if (warp.active != all_lanes) return op + 1;  // The permutation reports it.
  warp.active = lanes;
  const Op* next = handler(warp, op);
  warp.active = all_lanes;
  return next;
}

struct Transfer {
  bool loads = true;
  Tile tile;
  ptx::Space space = ptx::Space::generic;
  ptx::Operand address;
  std::optional<ptx::Operand> stride;  ///< In elements.
  Registers fragment;
  Permutation from_staging;
  /// If it is not 0, each chunk starts with 16 elements of this many bits, which are loaded into a byte each.
  unsigned packed_bits = 0;
};

/// The op has the four words of each lane's 16 bytes, and then the words that hold the packed elements.
template <unsigned bits>
void unpack_to_bytes(Warp& warp, const Op& op) {
  if (warp.active != all_lanes) return;  // The permutation reports it.
  std::array<Lanes<u32>, 4> packed{};
  for (unsigned i = 0; i < bits / 2; ++i) packed[i] = warp.words(op.slot(4 + i));
  for (unsigned word = 0; word < 4; ++word) {
    const unsigned start = word * 4 * bits;
    Lanes<u32>& bytes = warp.words(op.slot(word));
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const u64 four = (u64{packed[start / 32 + 1][lane]} << 32 | packed[start / 32][lane]) >> start % 32;
      bytes[lane] = 0;
      for (unsigned i = 0; i < 4; ++i) bytes[lane] |= (four >> i * bits & low_mask(bits)) << 8 * i;
    }
  }
}

Registers emit_unpacking(Decoder& decoder, const Registers& chunk, unsigned bits) {
  Registers bytes;
  while (bytes.size() < 4) decoder.write(bytes.emplace_back(decoder.temporary(ptx::Type::b32)), ptx::Type::b32);
  // The padding after the elements is not read, so it may be uninitialized.
  for (unsigned i = 0; i < bits / 2; ++i) decoder.read(chunk[i], ptx::Type::b32);
  decoder.info().flow = UndefinedFlow::pack;
  decoder.emit(bits == 4 ? step<unpack_to_bytes<4>> : step<unpack_to_bytes<6>>);
  return bytes;
}

/// Without a stride, each lane brings its own line's address.
ptx::Operand emit_addresses(Decoder& decoder, const Transfer& transfer, unsigned request) {
  if (!transfer.stride) return transfer.address;
  const Tile& tile = transfer.tile;
  Chunks chunks{bits_of(tile.element)};
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    chunks.lines[lane] = (request * warp_size + lane) % tile.lines;
    chunks.offsets[lane] = (request * warp_size + lane) / tile.lines * tile.chunk_bytes();
  }
  const bool is_short = transfer.space == ptx::Space::shared;
  const ptx::Type type = is_short ? ptx::Type::u32 : ptx::Type::u64;
  const ptx::Operand addresses = decoder.temporary(type);
  decoder.write(addresses, type);
  decoder.address(transfer.address, transfer.space);
  decoder.read(*transfer.stride, ptx::Type::u32);
  decoder.attach(chunks);
  decoder.emit(is_short ? step<find_chunks<u32>> : step<find_chunks<u64>>);
  return {.kind = ptx::Operand::Kind::address, .elements = {addresses}};
}

/// An ordinary vector load or store, with all its checks and counts.
void emit_request(Decoder& decoder, const Transfer& transfer, unsigned request, std::span<const ptx::Operand> staging) {
  const Tile& tile = transfer.tile;
  const ptx::Type type = register_type(tile.element);
  decoder.address(emit_addresses(decoder, transfer, request), transfer.space);
  for (const ptx::Operand& one : staging) transfer.loads ? decoder.write(one, type) : decoder.read(one, type);
  OpInfo& info = decoder.info();
  info.flow = UndefinedFlow::memory;
  info.access =
      decoder.memory_access(transfer.space, transfer.loads ? AccessKind::load : AccessKind::store, tile.chunk_bytes());
  info.access.elements = staging.size();
  decoder.op().site = info.access.site;
  const std::string space =
      transfer.space == ptx::Space::generic ? "generic" : std::string(ptx::name_of(transfer.space));
  const std::string form = (transfer.loads ? "ld." : "st.") + space + ".v" + std::to_string(staging.size()) + "." +
                           std::string(ptx::name_of(type));
  const Handler handler = decoder.vectorized(form, transfer.loads ? general_load : general_store);
  if (tile.chunks() >= warp_size) return decoder.emit(handler);
  decoder.attach(FewerLanes{static_cast<LaneMask>(low_mask(tile.chunks())), handler});
  decoder.emit(run_on_fewer_lanes);
}

void emit_transfer(Decoder& decoder, const Transfer& transfer) {
  const Tile& tile = transfer.tile;
  const ptx::Type type = register_type(tile.element);
  const unsigned per_chunk = tile.registers_per_chunk();
  Registers staging;
  while (staging.size() < std::size_t{tile.requests()} * per_chunk) staging.push_back(decoder.temporary(type));
  if (!transfer.loads) {
    const std::size_t pieces = staging.size() * warp_size * tile.register_bytes() / transfer.from_staging.piece_bytes;
    emit_permutation(decoder, staging, transfer.fragment, type, transfer.from_staging.inverse(pieces));
  }
  for (unsigned request = 0; request < tile.requests(); ++request) {
    emit_request(decoder, transfer, request, std::span(staging).subspan(std::size_t{request} * per_chunk, per_chunk));
  }
  if (transfer.packed_bits != 0) staging = emit_unpacking(decoder, staging, transfer.packed_bits);
  if (transfer.loads) emit_permutation(decoder, transfer.fragment, staging, type, transfer.from_staging);
  decoder.classify(InstructionClass::memory);
}

ptx::Space take_tile_space(Decoder& decoder) {
  const ptx::Space space = decoder.take_space();
  if (space != ptx::Space::generic && space != ptx::Space::global && space != ptx::Space::shared) Decoder::refuse();
  return space;
}

/// For ldmatrix and its kin, whose matrices are 8 x 8 halves: `source(row, column)` of each element of one register.
template <class Source>
void add_small_matrix(Permutation& permutation, bool transposed, Source source) {
  for (unsigned index = 0; index < 64; ++index) {
    permutation.sources.push_back(transposed ? source(index % 8, index / 8) : source(index / 8, index % 8));
  }
}

/// The shapes of ldmatrix and stmatrix. In memory, a line of each is 16 bytes long.
enum class SmallShape : u8 { m8n8, m8n16, m16n8, m16n16 };

/// Returns where each piece of the registers lies in the staging registers of the tile.
Permutation small_matrices(SmallShape shape, bool transposed, const Tile& tile) {
  Permutation permutation{shape == SmallShape::m8n8 ? 2U : 1U};
  if (shape == SmallShape::m8n8) {
    for (unsigned top = 0; top < tile.lines; top += 8) {
      add_small_matrix(permutation, transposed,
                       [&](unsigned row, unsigned column) { return tile.staged_at(top + row, 2 * column) / 2; });
    }
    return permutation;
  }
  for (unsigned index = 0; index < tile.lines * tile.line_bytes; ++index) {
    const unsigned byte = index % 4, in_quad = index / 4 % 4, quad = index / 16 % 8, reg = index / 128;
    permutation.sources.push_back(shape == SmallShape::m8n16 ? tile.staged_at(8 * reg + quad, 4 * in_quad + byte)
                                  : shape == SmallShape::m16n8
                                      ? tile.staged_at(8 * reg + 2 * in_quad + byte % 2, byte / 2 * 8 + quad)
                                      : tile.staged_at(reg / 2 * 16 + 4 * in_quad + byte, reg % 2 * 8 + quad));
  }
  return permutation;
}

/// Takes the element type of ldmatrix or stmatrix, and returns Transfer::packed_bits.
unsigned take_small_elements(Decoder& decoder, SmallShape shape) {
  const bool is_packed =
      shape == SmallShape::m8n16 || (shape == SmallShape::m16n16 && !decoder.instruction().has("b8"));
  decoder.require_one_of({is_packed ? "b8x16" : shape == SmallShape::m8n8 ? "b16" : "b8"});
  return is_packed ? 4 + 2 * decoder.require_one_of({"b4x16_p64", "b6x16_p32"}) : 0;
}

}  // namespace

void matrix::decode_tile_transfer(Decoder& decoder, bool loads) {
  const auto role =
      static_cast<Role>(loads ? decoder.require_one_of({"a", "b", "c"}) : 2 + decoder.require_one_of({"d"}));
  const bool by_rows = take_row_major(decoder);
  const std::vector<Element> elements = take_elements(decoder);
  if (elements.size() != 1 || decoder.operand_count() > 3) Decoder::refuse();
  const Fragment fragment = required_fragment(role, take_shape(decoder), elements[0]);
  const unsigned bits = bits_of(fragment.element), line_length = by_rows ? fragment.columns : fragment.rows;
  if (bits < 8 && by_rows != (role == Role::a)) Decoder::refuse();

  const Tile tile{by_rows ? fragment.rows : fragment.columns, line_length * bits / 8, fragment.element};
  const unsigned registers = wmma_registers(role, fragment), piece_bits = std::max(bits, 8U);
  Permutation permutation{piece_bits / 8};
  for (unsigned piece = 0; piece < registers * warp_size * fragment.register_bytes() / permutation.piece_bytes;
       ++piece) {
    const unsigned position = fragment.positions[piece * piece_bits / bits % fragment.positions.size()];
    const unsigned row = position / fragment.columns, column = position % fragment.columns;
    permutation.sources.push_back(tile.staged_at(by_rows ? row : column, (by_rows ? column : row) * bits / 8) /
                                  permutation.piece_bytes);
  }
  const ptx::Operand dense{.kind = ptx::Operand::Kind::integer, .value = line_length};
  const Transfer transfer{loads,
                          tile,
                          take_tile_space(decoder),
                          decoder.operand(loads ? 1 : 0),
                          decoder.operand_count() == 3 ? decoder.operand(2) : dense,
                          decoder.parts(decoder.operand(loads ? 0 : 1), registers),
                          std::move(permutation)};
  // Which lane touches which element is unspecified, so the warp acts as one on both sides.
  emit_whole_warp(decoder, true);
  emit_transfer(decoder, transfer);
  decoder.emit_warp_sync(true);
}

void decode_matrix_transfer(Decoder& decoder) {
  const bool loads = decoder.opcode() == "ldmatrix", transposed = decoder.take("trans");
  decoder.expect_operands(2);
  const auto shape = static_cast<SmallShape>(decoder.require_one_of({"m8n8", "m8n16", "m16n8", "m16n16"}));
  const unsigned registers = (shape == SmallShape::m16n16 ? 2U : 1U) << decoder.require_one_of({"x1", "x2", "x4"});
  const bool exists = shape == SmallShape::m8n8 || (loads == (shape != SmallShape::m16n8) &&
                                                    transposed == (shape != SmallShape::m8n16) && registers <= 4);
  if (!exists) Decoder::refuse();
  const Tile tile{8 * registers, 16};
  emit_whole_warp(decoder, false);
  emit_transfer(decoder, {loads, tile, take_tile_space(decoder), decoder.operand(loads ? 1 : 0), std::nullopt,
                          decoder.parts(decoder.operand(loads ? 0 : 1), registers),
                          small_matrices(shape, transposed, tile), take_small_elements(decoder, shape)});
  // The warp stores as one, so each lane can then read what the others have stored.
  if (!loads) decoder.emit_warp_sync(true);
}

void decode_movmatrix(Decoder& decoder) {
  decoder.expect_operands(2);
  for (const char* modifier : {"m8n8", "trans", "b16"}) decoder.require_one_of({modifier});
  Permutation permutation{2};
  add_small_matrix(permutation, true, [](unsigned row, unsigned column) { return row * 8 + column; });
  emit_whole_warp(decoder, false);
  emit_permutation(decoder, {decoder.operand(0)}, {decoder.operand(1)}, ptx::Type::b32, std::move(permutation));
  decoder.classify(InstructionClass::matrix);
}

}  // namespace warpgauge::engine
