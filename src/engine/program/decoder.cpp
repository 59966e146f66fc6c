#include "engine/program/decoder.hpp"

#include <algorithm>
#include <utility>

#include "engine/instructions/opcode_table.hpp"
#include "engine/instructions/special_registers.hpp"
#include "engine/memory/address_space.hpp"
#include "engine/program/function_builder.hpp"
#include "engine/vector/table.hpp"
#include "ptx/constant.hpp"

namespace warpgauge::engine {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Space;
using ptx::Type;

Operand with_role(Operand operand, Operand::Role role) {
  operand.role = role;
  return operand;
}

Operand literal(ProgramBuilder& program, u64 bits, Width width) {
  return {.slot = program.constant({.width = width, .value = width == Width::word ? static_cast<u32>(bits) : bits}),
          .width = width};
}

}  // namespace

Decoder::Decoder(FunctionBuilder& function, const ptx::Instruction& instruction)
    : function_(function), instruction_(instruction), taken_(instruction.modifiers.size()) {}

ProgramBuilder& Decoder::program() const { return function_.program; }

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) refuse("it has too few operands");
  return instruction_.operands[index];
}

void Decoder::expect_operands(std::size_t count) const {
  if (operand_count() != count) refuse("with " + std::to_string(operand_count()) + " operands");
}

s64 Decoder::constant_operand(std::size_t index) const {
  if (operand(index).kind != Kind::integer) refuse("an operand is not a constant");
  return operand(index).value;
}

void Decoder::refuse(std::string reason) { throw UnsupportedInstruction{std::move(reason)}; }

void Decoder::finish() const {
  if (std::find(taken_.begin(), taken_.end(), false) != taken_.end()) refuse();
}

template <class Matches>
std::optional<std::string_view> Decoder::take_if(const Matches& matches) {
  for (std::size_t i = 0; i < taken_.size(); ++i) {
    if (taken_[i] || !matches(instruction_.modifiers[i])) continue;
    taken_[i] = true;
    return instruction_.modifiers[i];
  }
  return std::nullopt;
}

bool Decoder::take(std::string_view modifier) {
  return take_if([&](std::string_view one) { return one == modifier; }).has_value();
}

std::optional<std::size_t> Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  const auto position = [&](std::string_view one) { return std::find(choices.begin(), choices.end(), one); };
  const auto found = take_if([&](std::string_view one) { return position(one) != choices.end(); });
  if (!found) return std::nullopt;
  return position(*found) - choices.begin();
}

std::size_t Decoder::require_one_of(std::initializer_list<std::string_view> choices) {
  const auto choice = take_one_of(choices);
  if (!choice) refuse();
  return *choice;
}

std::optional<std::string_view> Decoder::take_starting_with(std::string_view prefix) {
  return take_if([&](std::string_view one) { return one.starts_with(prefix); });
}

Type Decoder::take_type() {
  const auto name = take_if([](std::string_view one) { return ptx::type_named(one).has_value(); });
  if (!name) refuse();
  return *ptx::type_named(*name);
}

Type Decoder::take_type(std::initializer_list<Type> allowed) {
  const Type type = take_type();
  if (std::find(allowed.begin(), allowed.end(), type) == allowed.end()) refuse();
  return type;
}

Space Decoder::take_space() {
  const auto name = take_if([](std::string_view one) { return ptx::space_named(one).has_value(); });
  if (name == "shared::cluster") program().program().needs_hardware_layout = true;
  return name ? *ptx::space_named(*name) : Space::generic;
}

void Decoder::emit_helper(std::string_view form, Operand result, std::initializer_list<Operand> inputs) {
  OpInfo info{.operands = {with_role(result, Operand::Role::write)}, .flow = UndefinedFlow::copy};
  info.operands.insert(info.operands.end(), inputs);
  function_.append({.handler = vectorized(form, nullptr)}, std::move(info), false);
}

Operand Decoder::converted(const Operand& value, Width width, bool is_signed) {
  if (value.width == width) return value;
  if (value.width == Width::predicate || width == Width::predicate)
    refuse("an operand is a predicate where a number is expected, or the reverse");
  const Operand result = function_.temporary(width);
  emit_helper(width == Width::word ? "cvt.u32.u64" : is_signed ? "cvt.s64.s32" : "cvt.u64.u32", result, {value});
  return result;
}

Decoder::Named Decoder::look_up(const ptx::Operand& name) const {
  const LoadedModule& image = program().image;
  const ptx::Variable* variable = nullptr;
  if (name.kind == Kind::variable) {
    if (const auto* parameter = function_.kernel_parameter(name.index))
      return {Space::generic, parameters_address + parameter->offset};
    if (const auto range = function_.local_range(name.index)) return {Space::local, range->offset};
    variable = &function_.source.variables[name.index];
  } else {
    if (const Symbol* symbol = image.find_symbol(name.name)) return {Space::global, symbol->address};
    if (const ptx::Function* function = image.find_function(name.name))
      return {Space::generic, image.address_of(*function)};
    variable = image.find_variable(name.name);
  }
  if (variable != nullptr && variable->space == Space::shared) return {Space::shared, 0, variable};
  refuse((variable != nullptr ? variable->name : name.name) + " has no address here");
}

Operand Decoder::shared_address(const ptx::Variable& variable, s64 offset, bool is_generic, Width width) {
  Constant address = program().shared_address_of(variable, offset);
  if (is_generic) address.kind = Constant::Kind::generic_shared_address;
  address.width = width;
  return {.slot = program().constant(address), .width = width};
}

Operand Decoder::value_of(const ptx::Operand& operand, Type type) {
  const Width width = width_of(type);
  switch (operand.kind) {
    case Kind::reg: {
      const Operand value = converted(function_.read_register(operand), width, ptx::is_signed(type));
      if (!operand.negated) return value;
      if (width != Width::predicate) refuse("a number is negated with !");
      const Operand inverse = function_.temporary(width);
      emit_helper("not.pred", inverse, {value});
      return inverse;
    }
    case Kind::integer:
    case Kind::f32:
    case Kind::f64:
      return literal(program(), ptx::literal_bits(operand, type), width);
    case Kind::special:
      return converted(special_register(program(), operand.name), width, false);
    case Kind::variable:
    case Kind::symbol: {
      const Named named = look_up(operand);
      if (named.shared != nullptr) return shared_address(*named.shared, operand.value, false, width);
      const u64 address = named.address + static_cast<u64>(operand.value);
      if (named.space != Space::local) return literal(program(), address, width);
      const Operand sum = function_.temporary(Width::word);
      emit_helper("add.u32", sum, {function_.local_base(), literal(program(), address, Width::word)});
      return converted(sum, width, false);
    }
    default:
      refuse("an operand is not a value");
  }
}

void Decoder::read(const ptx::Operand& operand, Type type) {
  if (operand.kind == Kind::vector && operand.elements.size() == 1) return read(operand.elements[0], type);
  info_.operands.push_back(value_of(operand, type));
}

void Decoder::read_literal(u64 bits, Type type) { info_.operands.push_back(literal(program(), bits, width_of(type))); }

void Decoder::write(const ptx::Operand& operand, Type type) {
  if (operand.kind == Kind::vector && operand.elements.size() == 1) return write(operand.elements[0], type);
  const Width width = width_of(type);
  if (operand.kind != Kind::reg && operand.kind != Kind::sink) refuse("its result is not a register");
  Operand result = operand.kind == Kind::sink ? function_.temporary(width) : function_.write_register(operand);
  if (result.width != width) {
    if (width != Width::word || result.width != Width::double_word)
      refuse("its result is in a register of another size");
    widenings_.push_back({result, function_.temporary(width), ptx::is_signed(type)});
    result = widenings_.back().value;
  }
  info_.operands.push_back(with_role(result, Operand::Role::write));
}

s64 Decoder::address(const ptx::Operand& operand, Space space) {
  if (operand.kind != Kind::address || operand.elements.size() != 1) refuse("an operand is not an address");
  const ptx::Operand& base = operand.elements[0];
  const bool is_short = space == Space::shared || space == Space::local;
  Operand value;
  op_.offset = function_.local_arrays.moved_offset(base, operand.value);
  if (base.kind != Kind::variable && base.kind != Kind::symbol) {
    value = value_of(base, is_short ? Type::u32 : Type::u64);
  } else if (const Named named = look_up(base); named.space == Space::local) {
    op_.offset = static_cast<s64>(static_cast<u64>(operand.value) + named.address +
                                  (space == Space::generic ? window_base(Window::local) : 0));
    value = space == Space::local || space == Space::param
                ? function_.local_base()
                : converted(function_.local_base(), is_short ? Width::word : Width::double_word, false);
  } else {
    const Width width = is_short ? Width::word : Width::double_word;
    value = named.shared != nullptr ? shared_address(*named.shared, 0, space == Space::generic, width)
                                    : literal(program(), named.address, width);
  }
  info_.operands.push_back(with_role(value, Operand::Role::address));
  return op_.offset;
}

std::vector<ptx::Operand> Decoder::parts(const ptx::Operand& operand, std::size_t count) const {
  if (operand.kind == Kind::vector && operand.elements.size() == count) return operand.elements;
  if (operand.kind != Kind::vector && count == 1) return {operand};
  if (operand.kind != Kind::reg || !operand.name.empty() || count > 4) refuse("a vector operand has the wrong length");
  std::vector<ptx::Operand> parts(count, operand);
  for (std::size_t i = 0; i < count; ++i) parts[i].name = "xyzw"[i];
  return parts;
}

bool Decoder::is_predicate(const ptx::Operand& operand) const {
  return operand.kind == Kind::reg && function_.source.registers[operand.index].type == Type::pred;
}

ptx::Operand Decoder::temporary(Type type) {
  return {.kind = Kind::reg, .index = function_.temporary(width_of(type)).reg, .name = FunctionBuilder::temporary_name};
}

MemoryAccess Decoder::memory_access(Space space, AccessKind kind, u32 size) {
  if (size > 32 || !std::has_single_bit(size)) refuse();
  MemoryAccess access{.space = space, .kind = kind, .size = static_cast<u8>(size)};
  access.reaches_peers = instruction_.has("shared::cluster");
  const auto add = [&](CounterSite::Kind site) { access.site = std::min(access.site, add_site(site)); };
  const bool loads = kind == AccessKind::load;
  if (kind == AccessKind::atomic) {
    add(CounterSite::Kind::atomic);
    return access;
  }
  if (space == Space::global || space == Space::generic)
    add(loads ? CounterSite::Kind::global_load : CounterSite::Kind::global_store);
  if (space == Space::shared || space == Space::generic)
    add(loads ? CounterSite::Kind::shared_load : CounterSite::Kind::shared_store);
  return access;
}

u32 Decoder::add_site(CounterSite::Kind kind) {
  return program().add_site(kind, function_.source_index(), function_.source_index() + 1);
}

void Decoder::note_async_agent() {
  Program& kernel = program().program();
  kernel.has_async_agents = kernel.has_partial_barriers = kernel.needs_hardware_layout = true;
}

void Decoder::classify(InstructionClass instruction_class, u32 flops) {
  SourceInstruction& source = program().program().sources[function_.source_index()];
  source.instruction_class = instruction_class;
  source.flops = flops;
}

void Decoder::append(Handler handler, bool is_control) {
  op_.handler = handler;
  function_.append(std::exchange(op_, {}), std::exchange(info_, {}), is_control);
  for (const Widening& widening : std::exchange(widenings_, {})) {
    emit_helper(widening.is_signed ? "cvt.s64.s32" : "cvt.u64.u32", widening.result, {widening.value});
  }
}

void Decoder::emit(Handler handler) { append(handler, false); }

void Decoder::emit_control(Handler handler) { append(handler, true); }

void Decoder::emit_warp_sync(bool orders_memory) {
  emit_lane_sync(*this, {.kind = Kind::integer, .value = all_lanes}, orders_memory);
}

void Decoder::emit_move(const ptx::Operand& destination, const Operand& value, Type type) {
  if (!instruction_.guard && function_.alias(destination, value)) return;
  write(destination, type);
  info_.operands.push_back(value);
  info_.flow = UndefinedFlow::copy;
  emit(vectorized(value.width == Width::predicate ? "mov.pred"
                  : value.width == Width::word    ? "mov.b32"
                                                  : "mov.b64",
                  nullptr));
}

void Decoder::emit_copy(const ptx::Operand& destination, const ptx::Operand& source, Type type) {
  emit_move(destination, value_of(source, type), type);
}

void Decoder::emit_constant(const ptx::Operand& destination, Constant constant, Type type) {
  constant.width = width_of(type);
  emit_move(destination, {.slot = program().constant(constant), .width = constant.width}, type);
}

Handler Decoder::vectorized(std::string_view name, Handler otherwise) const {
  const Isa isa = program().image.options.isa;
  if (isa == Isa::none && otherwise != nullptr) return otherwise;
  const Handler handler = find_vector_handler(isa, name);
  return handler != nullptr ? handler : otherwise;
}

}  // namespace warpgauge::engine
