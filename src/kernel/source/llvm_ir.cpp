#include "kernel/source/llvm_ir.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace warpgauge::kernel {
namespace {

using dwarf::Tag;

/// Splits at the commas that are inside no bracket or string, up to the bracket that closes `text`.
std::vector<std::string_view> ir_items(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size() && depth >= 0; ++i) {
    quoted = quoted != (text[i] == '"');
    if (quoted) continue;
    depth +=
        static_cast<int>(contains("({[<", text.substr(i, 1))) - static_cast<int>(contains(")}]>", text.substr(i, 1)));
    if (depth > 0 || (depth == 0 && text[i] != ',')) continue;
    if (const std::string_view item = trim(text.substr(start, i - start)); !item.empty()) items.push_back(item);
    start = i + 1;
  }
  return items;
}

/// The symbol that begins `text`, after its `@`.
std::string ir_symbol(std::string_view text) {
  if (text.starts_with('"')) return std::string(text.substr(1, text.find('"', 1) - 1));
  return std::string(text.substr(0, text.find_first_of(" ,()")));
}

std::optional<std::uint64_t> ir_reference(std::string_view text) {
  if (!text.starts_with('!')) return std::nullopt;
  return parse_integer(text.substr(1, text.find(' ') - 1));
}

/// `!7 = distinct !DIKind(key: value, ...)`, or the list `!7 = !{...}`, which has no kind.
struct IrNode {
  std::string_view kind;
  std::vector<std::string_view> items;

  [[nodiscard]] std::string_view field(std::string_view key) const {
    for (const std::string_view item : items) {
      if (item.starts_with(key) && item.substr(key.size()).starts_with(": ")) return item.substr(key.size() + 2);
    }
    return {};
  }

  [[nodiscard]] std::uint64_t number(std::string_view key) const { return parse_integer(field(key)).value_or(0); }
  [[nodiscard]] std::string name() const { return ir_symbol(field("name")); }
};

using IrNodes = std::map<std::uint64_t, IrNode>;

Tag ir_tag(const IrNode& node) {
  static const std::map<std::string_view, Tag> tags = {
      {"DIBasicType", Tag::base_type},           {"DISubrange", Tag::subrange},
      {"DW_TAG_array_type", Tag::array},         {"DW_TAG_class_type", Tag::class_type},
      {"DW_TAG_const_type", Tag::const_type},    {"DW_TAG_enumeration_type", Tag::enumeration},
      {"DW_TAG_inheritance", Tag::inheritance},  {"DW_TAG_member", Tag::member},
      {"DW_TAG_pointer_type", Tag::pointer},     {"DW_TAG_restrict_type", Tag::restrict_type},
      {"DW_TAG_structure_type", Tag::structure}, {"DW_TAG_typedef", Tag::type_alias},
      {"DW_TAG_union_type", Tag::union_type},    {"DW_TAG_volatile_type", Tag::volatile_type}};
  if (node.kind == "DILocalVariable" && node.number("arg") != 0) return Tag::parameter;
  const auto found = tags.find(node.field("tag").empty() ? node.kind : node.field("tag"));
  return found == tags.end() ? Tag{} : found->second;
}

std::vector<std::uint64_t> ir_list(const IrNodes& nodes, std::string_view reference) {
  std::vector<std::uint64_t> keys;
  const auto list = nodes.find(ir_reference(reference).value_or(-1));
  if (list == nodes.end()) return keys;
  for (const std::string_view item : list->second.items) {
    if (const auto key = ir_reference(item)) keys.push_back(*key);
  }
  return keys;
}

dwarf::Entry ir_entry(const IrNodes& nodes, const IrNode& node) {
  static const std::map<std::string_view, std::uint64_t> encodings = {
      {"DW_ATE_boolean", 2}, {"DW_ATE_float", 4}, {"DW_ATE_signed", 5}, {"DW_ATE_signed_char", 6}};
  dwarf::Entry entry{.tag = ir_tag(node),
                     .name = node.name(),
                     .type = ir_reference(node.field(node.kind == "DILocalVariable" ? "type" : "baseType")),
                     .byte_size = node.number("size") / 8,
                     .count = node.number("count"),
                     .is_bit_field = contains(node.field("flags"), "DIFlagBitField"),
                     .children = ir_list(nodes, node.field("elements"))};
  if (const auto known = encodings.find(node.field("encoding")); known != encodings.end())
    entry.encoding = known->second;
  if (!contains(node.field("flags"), "DIFlagStaticMember")) entry.member_offset = node.number("offset") / 8;
  if (entry.name == "hip_bfloat16" || entry.name == "__hip_bfloat16" || entry.name == "__bf16")
    entry.name = "__nv_bfloat16";
  if (entry.name == "_Float16" || entry.name == "__fp16") entry.name = "__half";
  if (entry.name == "__half" || entry.name == "__nv_bfloat16") entry.tag = Tag::structure;
  return entry;
}

/// Gives a type the members x, y, z and w, as CUDA's vectors have. HIP's hold theirs in unions.
void flatten_vector(dwarf::Entries& entries, dwarf::Entry& vector, const dwarf::Entry& scalar, std::uint64_t count) {
  const std::uint64_t scalar_key = entries.rbegin()->first + 1;
  entries[scalar_key] = scalar;
  vector.tag = Tag::structure;
  vector.children.clear();
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, 4); ++i) {
    vector.children.push_back(scalar_key + 1 + i);
    entries[scalar_key + 1 + i] = {
        .tag = Tag::member, .name = {"xyzw"[i]}, .type = scalar_key, .member_offset = i * scalar.byte_size};
  }
}

void flatten_vectors(const IrNodes& nodes, dwarf::Entries& entries) {
  for (const auto& [key, node] : nodes) {
    dwarf::Entry& entry = entries[key];
    if (entry.tag != Tag::structure && entry.tag != Tag::class_type) continue;
    if (entry.name == "__half2" || entry.name == "__hip_bfloat162") {
      const std::string scalar = entry.name == "__half2" ? "__half" : "__nv_bfloat16";
      entry.name = scalar + "2";
      flatten_vector(entries, entry, {.tag = Tag::structure, .name = scalar, .byte_size = 2}, 2);
    }
    const std::vector<std::uint64_t> parameters = ir_list(nodes, node.field("templateParams"));
    if (!entry.name.starts_with("HIP_vector_type<") || parameters.empty() || !nodes.contains(parameters[0])) continue;
    const auto scalar = entries.find(ir_reference(nodes.at(parameters[0]).field("type")).value_or(-1));
    const auto count = parse_integer(std::string_view(entry.name).substr(entry.name.rfind(' ') + 1, 1));
    if (scalar == entries.end() || !count) continue;
    flatten_vector(entries, entry, dwarf::Entry(scalar->second), *count);
    entry.name = scalar->second.name + std::to_string(*count);
    if (entry.name.starts_with("unsigned ")) entry.name.replace(0, 9, "u");
    std::erase(entry.name, ' ');
  }
}

/// `define amdgpu_kernel void @name(ptr readonly %0, i32 %1) #0 !dbg !7 {`
void add_ir_kernel(std::string_view line, const IrNodes& nodes, dwarf::Entries& entries, IrModule& module) {
  const std::size_t name = line.find('@'), open = line.find('(', name), debug = line.rfind(" !dbg ");
  if (open == std::string_view::npos) return;
  IrKernel& kernel = module.kernels.emplace_back(IrKernel{ir_symbol(line.substr(name + 1))});
  for (const std::string_view parameter : ir_items(line.substr(open + 1))) {
    const auto has = [&](const char* attribute) { return contains(parameter, attribute); };
    // What a struct's attributes tell is of the struct, and not of the pointers in it.
    kernel.uses.push_back(has("byref(") ? IrKernel::PointerUse{}
                                        : IrKernel::PointerUse{!has(" writeonly") && !has(" readnone"),
                                                               !has(" readonly") && !has(" readnone")});
  }
  const auto key = debug == std::string_view::npos ? std::nullopt : ir_reference(line.substr(debug + 6));
  if (!key || !nodes.contains(*key)) return;
  kernel.line = static_cast<int>(nodes.at(*key).number("line"));
  std::map<std::uint64_t, std::uint64_t> parameters;
  for (const auto& [each, node] : nodes) {
    if (entries[each].tag == Tag::parameter && ir_reference(node.field("scope")) == key)
      parameters[node.number("arg")] = each;
  }
  dwarf::Entry& function = entries[*key] = {.tag = Tag::function, .linkage_name = kernel.symbol};
  for (const auto& [position, each] : parameters) function.children.push_back(each);
}

}  // namespace

IrModule read_llvm_ir(std::string_view text) {
  IrModule module;
  IrNodes nodes;
  std::vector<std::string_view> definitions;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with("define ") && contains(line, " amdgpu_kernel ")) definitions.push_back(line);
    if (line.starts_with('@')) module.pointers[ir_symbol(line.substr(1))] = ir_symbol(line.substr(line.rfind('@') + 1));
    const std::size_t kind = line.find('!', 1), open = line.find_first_of("({", kind);
    if (const auto key = ir_reference(line); key && *key < 1 << 30 && open != std::string_view::npos) {
      nodes[*key] = {line.substr(kind + 1, open - kind - 1), ir_items(line.substr(open + 1))};
    }
  }
  dwarf::Entries entries;
  for (const auto& [key, node] : nodes) entries[key] = ir_entry(nodes, node);
  flatten_vectors(nodes, entries);
  for (const std::string_view line : definitions) add_ir_kernel(line, nodes, entries, module);
  module.signatures = read_signatures(entries);
  return module;
}

}  // namespace warpgauge::kernel
