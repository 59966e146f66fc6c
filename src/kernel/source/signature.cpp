#include "kernel/source/signature.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <stdexcept>

#include "base/text.hpp"

namespace warpgauge::kernel {
namespace {

using dwarf::Entry;
using dwarf::Tag;
using protocol::Scalar;

/// A type that no argument can be made for.
struct Unusable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr int deepest_nesting = 32;
constexpr std::size_t max_visits = 1 << 16;

/// A type without its aliases and qualifiers. `void` has no entry.
struct Type {
  const Entry* entry = nullptr;
  bool is_const = false;

  [[nodiscard]] bool is(Tag tag) const { return entry != nullptr && entry->tag == tag; }
  /// A stream is a pointer to a struct that is never defined.
  [[nodiscard]] bool is_void() const {
    return entry == nullptr || is(Tag::unspecified) || entry->name == "CUstream_st";
  }
};

std::optional<Scalar> scalar_of(const Type& type) {
  constexpr std::uint64_t boolean = 2, floating = 4, signed_integer = 5, signed_character = 6;
  if (type.is_void()) return Scalar::u8;
  const Entry& entry = *type.entry;
  if (entry.name == "__half") return Scalar::f16;
  if (entry.name == "__nv_bfloat16") return Scalar::bf16;
  if (!type.is(Tag::base_type) && !type.is(Tag::enumeration)) return std::nullopt;
  if (entry.encoding == boolean) return Scalar::boolean;
  if (!std::has_single_bit(entry.byte_size) || entry.byte_size > 8) throw Unusable("holds a " + entry.name);
  const int width = std::countr_zero(entry.byte_size);
  if (entry.encoding == floating) return std::array{Scalar::u8, Scalar::f16, Scalar::f32, Scalar::f64}[width];
  const bool is_signed =
      entry.encoding == signed_integer || entry.encoding == signed_character || type.is(Tag::enumeration);
  return is_signed ? std::array{Scalar::i8, Scalar::i16, Scalar::i32, Scalar::i64}[width]
                   : std::array{Scalar::u8, Scalar::u16, Scalar::u32, Scalar::u64}[width];
}

std::string member_path(const std::string& owner, const std::string& member) {
  // A base class is a member called __b_..., and its own members are named as the derived class's are.
  if (member.empty() || member.starts_with("__b_")) return owner;
  return owner.empty() ? member : owner + "." + member;
}

class SignatureReader {
 public:
  explicit SignatureReader(const dwarf::Entries& entries) : entries_(entries) {}

  Signature read(const Entry& function) {
    Signature signature;
    for (const std::uint64_t key : function.children) {
      if (at(key).tag != Tag::parameter) continue;
      const Entry& parameter = at(at(key).origin.value_or(key));
      const std::string name =
          parameter.name.empty() ? "arg" + std::to_string(signature.parameters.size()) : parameter.name;
      try {
        add_parameter(signature, name, resolve(parameter.type));
      } catch (const Unusable& problem) {
        signature.problem = "its parameter " + name + " " + problem.what();
        break;
      }
    }
    return signature;
  }

 private:
  using Visit = std::function<void(const Type& leaf, std::size_t offset, const std::string& path)>;

  [[nodiscard]] const Entry& at(std::uint64_t key) const {
    static const Entry missing;
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? missing : entry->second;
  }

  [[nodiscard]] Type resolve(std::optional<std::uint64_t> key) const {
    Type type;
    for (int depth = 0; key && depth < deepest_nesting; ++depth, key = type.entry->type) {
      type.entry = &at(*key);
      type.is_const = type.is_const || type.is(Tag::const_type);
      if (!type.is(Tag::const_type) && !type.is(Tag::volatile_type) && !type.is(Tag::restrict_type) &&
          !type.is(Tag::type_alias)) {
        return type;
      }
    }
    return {nullptr, type.is_const};
  }

  [[nodiscard]] std::size_t length_of(const Entry& array) const {
    std::size_t length = 1;
    for (const std::uint64_t key : array.children) length *= at(key).count;
    return length;
  }

  [[nodiscard]] std::size_t size_of(Type type) const {
    std::size_t length = 1;
    for (int depth = 0; type.is(Tag::array) && depth < deepest_nesting; ++depth) {
      length *= length_of(*type.entry);
      type = resolve(type.entry->type);
    }
    return length * (type.is_void() ? 1 : type.is(Tag::pointer) ? sizeof(void*) : type.entry->byte_size);
  }

  /// Visits each number and pointer in a value.
  void walk(const Type& type, std::size_t offset, const std::string& path, const Visit& visit, int depth = 0) {
    if (depth > deepest_nesting || ++visits_ > max_visits) throw Unusable("has too many members");
    if (type.is(Tag::pointer) || scalar_of(type)) return visit(type, offset, path);
    if (type.entry->name == "CUtensorMap_st") throw Unusable("holds a tensor map, which only host code can encode");
    if (type.is(Tag::array)) {
      const Type item = resolve(type.entry->type);
      for (std::size_t i = 0; i < length_of(*type.entry); ++i) {
        walk(item, offset + i * size_of(item), member_path(path, std::to_string(i)), visit, depth + 1);
      }
      return;
    }
    if (!type.is(Tag::structure) && !type.is(Tag::class_type) && !type.is(Tag::union_type)) {
      throw Unusable("has a type that is not data");
    }
    for (const std::uint64_t key : type.entry->children) {
      const Entry& member = at(key);
      const bool is_data = member.tag == Tag::member || member.tag == Tag::inheritance;
      if (!is_data || (!member.member_offset && !type.is(Tag::union_type))) continue;
      if (member.is_bit_field) throw Unusable("holds a bit field");
      walk(resolve(member.type), offset + member.member_offset.value_or(0), member_path(path, member.name), visit,
           depth + 1);
      if (type.is(Tag::union_type)) break;
    }
  }

  Slot slot_for(const Type& leaf) {
    Type type = leaf.is(Tag::pointer) ? resolve(leaf.entry->type) : leaf;
    Slot slot{.is_pointer = leaf.is(Tag::pointer), .is_const = type.is_const, .is_enum = leaf.is(Tag::enumeration)};
    // A pointer to rows, float (*)[16], is counted in floats.
    const bool points_to_rows = type.is(Tag::array);
    for (int depth = 0; type.is(Tag::array) && depth < deepest_nesting; ++depth) type = resolve(type.entry->type);
    slot.is_const = slot.is_const || type.is_const;
    slot.type_name = type.entry == nullptr || type.is(Tag::unspecified) ? "void" : type.entry->name;
    slot.is_builtin = type.is_void() || (type.is(Tag::base_type) && !points_to_rows);
    slot.element.size = size_of(type);
    walk(type, 0, "", [&](const Type& part, std::size_t offset, const std::string& path) {
      slot.holds_pointers = slot.holds_pointers || part.is(Tag::pointer);
      slot.element.fields.push_back({part.is(Tag::pointer) ? protocol::Scalar::u64 : *scalar_of(part), offset});
      slot.field_names.push_back(path);
      if (offset + size_of(part) > slot.element.size) throw Unusable("has a member outside itself");
    });
    if (slot.element.fields.empty()) throw Unusable("points to a type with no data");
    return slot;
  }

  void add_parameter(Signature& signature, const std::string& name, const Type& type) {
    KernelParameter parameter{name, "", size_of(type), !type.is(Tag::pointer) && !scalar_of(type)};
    walk(type, 0, name, [&](const Type& leaf, std::size_t offset, const std::string& path) {
      Slot& slot = signature.slots.emplace_back(slot_for(leaf));
      slot.name = path;
      slot.parameter = signature.parameters.size();
      slot.offset = offset;
    });
    if (parameter.is_struct) {
      parameter.declaration = type.entry->name + " " + name;
    } else {
      const Slot& slot = signature.slots.back();
      parameter.declaration =
          (slot.is_pointer && slot.is_const ? "const " : "") + slot.type_name + (slot.is_pointer ? "* " : " ") + name;
    }
    signature.parameters.push_back(std::move(parameter));
  }

  const dwarf::Entries& entries_;
  std::size_t visits_ = 0;
};

}  // namespace

bool Slot::is_vector() const {
  const auto same = [&](const protocol::Field& field) { return field.type == scalar(); };
  return field_names.front() == "x" && element.fields.size() * traits(scalar()).size == element.size &&
         std::all_of(element.fields.begin(), element.fields.end(), same);
}

const Slot* Signature::buffer_of_pointers() const {
  const auto slot = std::ranges::find(slots, true, &Slot::holds_pointers);
  return slot == slots.end() ? nullptr : &*slot;
}

std::string Signature::text() const {
  std::vector<std::string> declarations;
  declarations.reserve(parameters.size());
  for (const KernelParameter& parameter : parameters) declarations.push_back(parameter.declaration);
  return join(declarations, ", ");
}

std::map<std::string, Signature> read_signatures(std::string_view debug_ptx) {
  return read_signatures(dwarf::read_from_ptx(debug_ptx));
}

std::map<std::string, Signature> read_signatures(const dwarf::Entries& entries) {
  std::map<std::string, Signature> signatures;
  for (const auto& [key, entry] : entries) {
    if (entry.tag == Tag::function && !entry.linkage_name.empty()) {
      signatures[entry.linkage_name] = read_signature(entries, entry);
    }
  }
  return signatures;
}

Signature read_signature(const dwarf::Entries& entries, const dwarf::Entry& function) {
  return SignatureReader(entries).read(function);
}

bool have_same_slots(const Signature& a, const Signature& b) {
  return std::equal(a.slots.begin(), a.slots.end(), b.slots.begin(), b.slots.end(), [](const Slot& x, const Slot& y) {
    return x.is_pointer == y.is_pointer && x.element == y.element && x.parameter == y.parameter && x.offset == y.offset;
  });
}

}  // namespace warpgauge::kernel
