#include "engine/instructions/atomic.hpp"

#include <algorithm>
#include <cstring>

#include "engine/instructions/bulk_copy.hpp"
#include "engine/instructions/memory_order.hpp"
#include "engine/instructions/scalar.hpp"
#include "engine/memory/access.hpp"
#include "engine/numeric/nan.hpp"
#include "engine/program/function_builder.hpp"
#include "engine/run/block.hpp"
#include "engine/run/worker.hpp"

namespace warpgauge::engine {
namespace {

using ptx::Space;
using ptx::Type;
using Apply = void (*)(const AtomicBatch&, Lanes<u64>&);

template <class T>
T add(T old, T value, T) {
  return old + value;
}
template <class T>
T bit_and(T old, T value, T) {
  return old & value;
}
template <class T>
T bit_or(T old, T value, T) {
  return old | value;
}
template <class T>
T bit_xor(T old, T value, T) {
  return old ^ value;
}
template <class T>
T minimum(T old, T value, T) {
  return std::min(old, value);
}
template <class T>
T maximum(T old, T value, T) {
  return std::max(old, value);
}
template <class T>
T exchange(T, T value, T) {
  return value;
}
template <class T>
T compare_and_swap(T old, T value, T expected) {
  return old == expected ? value : old;
}
u32 increment(u32 old, u32 limit, u32) { return old >= limit ? 0 : old + 1; }
u32 decrement(u32 old, u32 limit, u32) { return old == 0 || old > limit ? limit : old - 1; }

template <bool flush>
u32 add_f32(u32 old, u32 value, u32) {
  constexpr FloatFormat format = formats::f32;
  const auto flushed = [&](u32 bits) { return flush ? static_cast<u32>(format.flushed(bits)) : bits; };
  const float sum = std::bit_cast<float>(flushed(old)) + std::bit_cast<float>(flushed(value));
  return sum != sum ? static_cast<u32>(format.nan()) : flushed(std::bit_cast<u32>(sum));
}

// In global memory a NaN operand is passed on as it is; in shared memory this is an ordinary addition.
template <bool in_global>
u64 add_f64(u64 old, u64 value, u64) {
  if (in_global && (formats::f64.is_nan(value) || formats::f64.is_nan(old)))
    return formats::f64.is_nan(value) ? value : old;
  const double sum = std::bit_cast<double>(old) + std::bit_cast<double>(value);
  return with_gpu_nan(formats::f64, std::bit_cast<u64>(sum), old, value);
}

template <class T, bool is_bfloat>
T add_halves(T old, T value, T) {
  u64 sum = 0;
  for (unsigned shift = 0; shift < 8 * sizeof(T); shift += 16) {
    sum |= soft::add(is_bfloat ? formats::bf16 : formats::f16, old >> shift & 0xffff, value >> shift & 0xffff,
                     Rounding::nearest_even)
           << shift;
  }
  return static_cast<T>(sum);
}

// A NaN loses to a number, and -0 is less than +0.
template <class T, bool is_bfloat, bool is_maximum>
T extreme_of_halves(T old, T value, T) {
  constexpr FloatFormat format = is_bfloat ? formats::bf16 : formats::f16;
  const auto rank = [&](u64 bits) { return format.is_negative(bits) ? -1 - s64(format.magnitude(bits)) : s64(bits); };
  u64 result = 0;
  for (unsigned shift = 0; shift < 8 * sizeof(T); shift += 16) {
    const u64 a = old >> shift & 0xffff, b = value >> shift & 0xffff;
    const bool takes_b = format.is_nan(a) || (!format.is_nan(b) && (rank(b) > rank(a)) == is_maximum);
    result |= (format.is_nan(a) && format.is_nan(b) ? format.nan() : takes_b ? b : a) << shift;
  }
  return static_cast<T>(result);
}

// Only the worker that holds the turn applies atomics to global memory. So real atomic instructions are needed only for
// memory that the host program can also access.
template <class T, T (*update)(T, T, T)>
void apply(const AtomicBatch& batch, Lanes<u64>& results) {
  std::byte* const origin = batch.origin;
  const auto apply_lane = [&](unsigned lane, bool is_host_visible) {
    T* target = reinterpret_cast<T*>(origin + batch.offsets[lane]);
    const auto value = static_cast<T>(batch.values[lane]);
    const auto expected = static_cast<T>(results[lane]);
    T old;
    std::memcpy(&old, target, sizeof old);
    if (is_host_visible) {
      while (!__atomic_compare_exchange_n(target, &old, update(old, value, expected), true, __ATOMIC_SEQ_CST,
                                          __ATOMIC_RELAXED)) {
      }
    } else {
      const T updated = update(old, value, expected);
      std::memcpy(target, &updated, sizeof updated);
    }
    results[lane] = static_cast<std::make_unsigned_t<T>>(old);
  };
  if (batch.lanes == all_lanes && !batch.host_visible) {
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < warp_size; ++lane) apply_lane(lane, false);
  } else {
    for (const unsigned lane : EachLane(batch.lanes)) apply_lane(lane, batch.host_visible);
  }
}

void read_lanes(const Warp& warp, const Operand& operand, Lanes<u64>& values) {
  if (operand.width == Width::double_word) {
    values = warp.double_words(operand.slot);
  } else {
    std::copy_n(warp.words(operand.slot).begin(), warp_size, values.begin());
  }
}

void fill(AtomicBatch& batch, const Warp& warp, const Op& op, const Request& request) {
  const auto& atomic = op.detail<AtomicOperation>();
  batch.apply = request.region->is_shared() ? atomic.in_shared : atomic.in_global;
  batch.lanes = request.lanes;
  batch.host_visible = request.region->host_visible;
  batch.origin = request.host();
  batch.offsets = *request.offsets;
  read_lanes(warp, op.info->operands[1], batch.values);
}

void write_old_values(Warp& warp, const Op& op, const Request& request, const Lanes<u64>& results) {
  const u32 size = op.info->access.size;
  u64 fingerprint = request.lanes;
  bool changed = false;
  for (const unsigned lane : EachLane(request.lanes)) {
    warp.set(op.info->operands.back(), lane, results[lane]);
    fingerprint = mix(mix(fingerprint, request.address(lane)), results[lane]);
    changed = changed || std::memcmp(request.host() + (*request.offsets)[lane], &results[lane], size) != 0;
  }
  warp.note_poll(fingerprint, !request.region->is_shared());
  warp.worker->polled_host_memory |= request.region->host_visible;
  warp.worker->memory_changes += changed ? 1 : 0;
}

void run_atomic(Warp& warp, const Op& op) {
  const MemoryAccess& access = op.info->access;
  const Lanes<Address> addresses = generic_addresses(warp, op.info->operands[0], op.offset, access.space);
  count_request(warp, access, addresses, warp.active);
  Lanes<s32> offsets;
  for (LaneMask lanes = warp.active; lanes != 0;) {
    perform_atomic(warp, op, next_request(warp, op, access, addresses, lanes, offsets));
  }
}

template <class Unsigned>
Apply choose_for_integers(std::string_view operation, bool is_signed) {
  using Signed = std::make_signed_t<Unsigned>;
  if (operation == "add") return apply<Unsigned, add>;
  if (operation == "and") return apply<Unsigned, bit_and>;
  if (operation == "or") return apply<Unsigned, bit_or>;
  if (operation == "xor") return apply<Unsigned, bit_xor>;
  if (operation == "exch") return apply<Unsigned, exchange>;
  if (operation == "cas") return apply<Unsigned, compare_and_swap>;
  if (operation == "min") return is_signed ? apply<Signed, minimum> : apply<Unsigned, minimum>;
  if (operation == "max") return is_signed ? apply<Signed, maximum> : apply<Unsigned, maximum>;
  return nullptr;
}

template <class T, bool is_bfloat>
Apply choose_for_halves(std::string_view operation) {
  if (operation == "min") return apply<T, extreme_of_halves<T, is_bfloat, false>>;
  if (operation == "max") return apply<T, extreme_of_halves<T, is_bfloat, true>>;
  return operation == "add" ? apply<T, add_halves<T, is_bfloat>> : nullptr;
}

Apply choose(std::string_view operation, Type type, bool in_global) {
  if ((type == Type::f32 || type == Type::f64) && operation != "add") return nullptr;
  switch (type) {
    case Type::f16:
      return choose_for_halves<u16, false>(operation);
    case Type::bf16:
      return choose_for_halves<u16, true>(operation);
    case Type::f16x2:
      return choose_for_halves<u32, false>(operation);
    case Type::bf16x2:
      return choose_for_halves<u32, true>(operation);
    case Type::f32:
      return in_global ? apply<u32, add_f32<true>> : apply<u32, add_f32<false>>;
    case Type::f64:
      return in_global ? apply<u64, add_f64<true>> : apply<u64, add_f64<false>>;
    case Type::b16:
      return operation == "cas" ? apply<u16, compare_and_swap> : nullptr;
    case Type::b32:
    case Type::u32:
    case Type::s32:
      if (operation == "inc") return apply<u32, increment>;
      return operation == "dec" ? apply<u32, decrement> : choose_for_integers<u32>(operation, type == Type::s32);
    case Type::b64:
    case Type::u64:
    case Type::s64:
      return choose_for_integers<u64>(operation, type == Type::s64);
    default:
      return nullptr;
  }
}

const char* vector_form_of(const MemoryAccess& access, const AtomicOperation& atomic) {
  if (access.space != Space::shared) return access.space == Space::global ? "atom.global" : "";
  return access.size == 4 && !access.acquires && !access.releases && !atomic.compares ? "atom.shared.unused_word"
                                                                                      : "atom.shared";
}

}  // namespace

void perform_atomic(Warp& warp, const Op& op, const Request& request) {
  const MemoryAccess& access = op.info->access;
  const auto& atomic = op.detail<AtomicOperation>();
  Worker& worker = *warp.worker;
  const bool is_global = !request.region->is_shared();
  const bool needs_turn = access.acquires || atomic.compares || request.region->host_visible;
  if (is_global && needs_turn) worker.wait_for_turn();
  warp.note_store(warp.user_op(op));
  warp.block.observers.emit<event::Atomic>(warp, op, access, request, atomic.overwrites);
  if (!access.acquires) ++worker.memory_changes;
  if (is_global && !worker.has_turn()) {
    fill(worker.defer_atomic(*request.region, request.origin + request.low, request.origin + request.high), warp, op,
         request);
    return worker.limit_backlog();
  }
  AtomicBatch batch;
  fill(batch, warp, op, request);
  Lanes<u64> results{};
  if (atomic.compares) read_lanes(warp, op.info->operands[2], results);
  batch.apply(batch, results);
  if (access.acquires) write_old_values(warp, op, request, results);
}

const Op* general_atomic(Warp& warp, const Op* op) { return step<run_atomic>(warp, op); }

BulkReduction::BulkReduction(std::string_view operation, Type type, bool flushes)
    : apply_(choose(operation, type, flushes)), element_bytes_(ptx::size_of(type)) {}

void BulkReduction::apply_or_copy(std::byte* to, const std::byte* from, u32 bytes) const {
  if (apply_ == nullptr) return void(std::memmove(to, from, bytes));
  Lanes<u64> old_values{};
  for (u32 start = 0; start < bytes; start += warp_size * element_bytes_) {
    AtomicBatch batch{.lanes = static_cast<LaneMask>(low_mask(std::min((bytes - start) / element_bytes_, warp_size))),
                      .origin = to + start};
    for (const unsigned lane : EachLane(batch.lanes)) {
      batch.offsets[lane] = static_cast<s32>(lane * element_bytes_);
      std::memcpy(&batch.values[lane], from + start + batch.offsets[lane], element_bytes_);
    }
    apply_(batch, old_values);
  }
}

std::string_view take_atomic_operation(Decoder& decoder) {
  for (const std::string_view name : {"add", "and", "or", "xor", "exch", "cas", "min", "max", "inc", "dec"}) {
    if (decoder.take(name)) return name;
  }
  Decoder::refuse();
}

void decode_atomic(Decoder& decoder) {
  if (decoder.take("async")) return decode_remote_store(decoder);
  const std::string_view operation = take_atomic_operation(decoder);
  const Space space = decoder.take_space();
  const u32 count = take_vector_length(decoder);
  const Type type = decoder.take_type();
  decoder.take("noftz");
  const AtomicOperation atomic{choose(operation, type, true), choose(operation, type, false), operation == "cas",
                               operation == "exch"};
  if (atomic.in_global == nullptr) Decoder::refuse();
  const std::size_t first = decoder.opcode() == "atom" ? 1 : 0;
  decoder.expect_operands(first + (atomic.compares ? 3 : 2) + (take_cache_hints(decoder) ? 1 : 0));
  decoder.classify(InstructionClass::atomic, ptx::is_float(type) ? count * (unpacked(type) == type ? 1 : 2) : 0);

  MemoryAccess access = decoder.memory_access(space, AccessKind::atomic, ptx::size_of(type));
  take_memory_order(decoder, access);
  access.acquires = first == 1 && decoder.function().data.is_used(decoder.operand(0));
  if (access.acquires) access.purpose = purpose_of_strong_read(decoder);
  if (space != Space::shared && (access.acquires || atomic.compares))
    decoder.program().program().has_ordered_ops = true;
  // Each element of a vector is an atomic of its own.
  const auto values = decoder.parts(decoder.operand(first + (atomic.compares ? 2 : 1)), count);
  for (u32 i = 0; i < count; ++i) {
    decoder.op().offset =
        static_cast<s64>(static_cast<u64>(decoder.address(decoder.operand(first), space)) + u64{i} * access.size);
    decoder.read(values[i], type);
    if (atomic.compares) decoder.read(decoder.operand(first + 1), type);
    if (access.acquires) decoder.write(decoder.parts(decoder.operand(0), count)[i], type);
    decoder.op().site = access.site;
    decoder.info().access = access;
    decoder.info().flow = UndefinedFlow::memory;
    decoder.attach(atomic);
    decoder.emit(decoder.vectorized(count == 1 ? vector_form_of(access, atomic) : "", general_atomic));
    access.site = MemoryAccess::uncounted;
  }
}

}  // namespace warpgauge::engine
