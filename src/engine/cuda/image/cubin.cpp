#include "engine/cuda/image/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace warpgauge::cuda {
namespace {

constexpr std::string_view section_name = ".warpgauge.ptx";

/// The headers of an ELF file.
struct ElfFile {
  Elf64_Ehdr header{};
  std::vector<Elf64_Shdr> sections;

  Elf64_Shdr& names() { return sections[header.e_shstrndx]; }
};

bool lies_within(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
  return offset <= size && length <= size - offset;
}

std::optional<ElfFile> read_elf(const char* bytes, std::size_t size) {
  ElfFile file;
  if (size < sizeof file.header || std::memcmp(bytes, ELFMAG, SELFMAG) != 0 || bytes[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  std::memcpy(&file.header, bytes, sizeof file.header);
  const std::size_t table_bytes = file.header.e_shnum * sizeof(Elf64_Shdr);
  if (file.header.e_shentsize != sizeof(Elf64_Shdr) || file.header.e_shstrndx >= file.header.e_shnum ||
      !lies_within(file.header.e_shoff, table_bytes, size))
    return std::nullopt;
  file.sections.resize(file.header.e_shnum);
  std::memcpy(file.sections.data(), bytes + file.header.e_shoff, table_bytes);
  if (!lies_within(file.names().sh_offset, file.names().sh_size, size)) return std::nullopt;
  return file;
}

/// The string that starts at `offset` of a string table, or nothing if that is outside it.
std::string_view string_at(std::string_view table, std::size_t offset) {
  return offset < table.size() ? table.substr(offset, table.find('\0', offset) - offset) : "";
}

/// The start of each attribute in a .nv.info section.
struct AttributeHeader {
  static constexpr std::uint8_t sized_format = 4;       ///< EIFMT_SVAL
  static constexpr std::uint8_t frame_size = 0x11;      ///< EIATTR_FRAME_SIZE
  static constexpr std::uint8_t register_count = 0x2f;  ///< EIATTR_REGCOUNT

  std::uint8_t format;
  std::uint8_t attribute;
  std::uint16_t value;  ///< In the sized format, this is the number of bytes that follow.
};

struct FunctionAttribute {
  std::uint32_t symbol;
  std::uint32_t value;
};

/// Returns the contents of a section, which are empty if it is missing or damaged.
std::string_view section_named(ElfFile& file, const char* cubin, std::optional<std::size_t> size,
                               std::string_view name) {
  const std::string_view names(cubin + file.names().sh_offset, file.names().sh_size);
  for (const Elf64_Shdr& section : file.sections) {
    if (string_at(names, section.sh_name) == name &&
        lies_within(section.sh_offset, section.sh_size, size.value_or(SIZE_MAX)))
      return {cubin + section.sh_offset, section.sh_size};
  }
  return {};
}

}  // namespace

std::string with_embedded_ptx(std::string cubin, std::string_view ptx) {
  std::optional<ElfFile> file = read_elf(cubin.data(), cubin.size());
  if (!file) return cubin;
  // Nothing that exists is moved. The PTX, a longer table of names and a longer table of sections go at the end.
  const Elf64_Shdr added{.sh_name = static_cast<Elf64_Word>(file->names().sh_size),
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = cubin.size(),
                         .sh_size = ptx.size(),
                         .sh_addralign = 1};
  cubin += ptx;
  const std::string names =
      cubin.substr(file->names().sh_offset, file->names().sh_size) + std::string(section_name) + '\0';
  file->names().sh_offset = cubin.size();
  file->names().sh_size = names.size();
  cubin += names;
  cubin.resize((cubin.size() + 7) / 8 * 8);
  file->sections.push_back(added);
  file->header.e_shoff = cubin.size();
  ++file->header.e_shnum;
  cubin.append(reinterpret_cast<const char*>(file->sections.data()), file->sections.size() * sizeof(Elf64_Shdr));
  std::memcpy(cubin.data(), &file->header, sizeof file->header);
  return cubin;
}

std::optional<std::string> embedded_ptx(const char* cubin, std::optional<std::size_t> size) {
  std::optional<ElfFile> file = read_elf(cubin, size.value_or(SIZE_MAX));
  if (!file) return std::nullopt;
  const std::string_view added = section_named(*file, cubin, size, section_name);
  if (!added.empty()) return std::string(added.substr(0, added.find('\0')));
  // ptxas ends each line of its copy with a zero byte.
  std::string copy(section_named(*file, cubin, size, ".nv_debug_ptx_txt"));
  std::ranges::replace(copy, '\0', '\n');
  return copy.empty() ? std::nullopt : std::optional(copy);
}

std::map<std::string, RegisterUse> register_counts_in(const char* cubin, std::optional<std::size_t> size) {
  std::optional<ElfFile> file = read_elf(cubin, size.value_or(SIZE_MAX));
  if (!file) return {};
  const auto section = [&](std::string_view name) { return section_named(*file, cubin, size, name); };
  const std::string_view symbols = section(".symtab"), symbol_names = section(".strtab");
  std::map<std::string, RegisterUse> counts;
  for (std::string_view rest = section(".nv.info"); rest.size() >= sizeof(AttributeHeader);) {
    AttributeHeader header{};
    std::memcpy(&header, rest.data(), sizeof header);
    const std::string_view body =
        rest.substr(sizeof header, header.format == AttributeHeader::sized_format ? header.value : 0);
    rest.remove_prefix(sizeof header + body.size());
    FunctionAttribute count{};
    const bool is_frame_size = header.attribute == AttributeHeader::frame_size;
    if ((header.attribute != AttributeHeader::register_count && !is_frame_size) || body.size() != sizeof count)
      continue;
    std::memcpy(&count, body.data(), sizeof count);
    Elf64_Sym symbol{};
    if (count.symbol >= symbols.size() / sizeof symbol) continue;
    std::memcpy(&symbol, symbols.data() + count.symbol * sizeof symbol, sizeof symbol);
    RegisterUse& use = counts[std::string(string_at(symbol_names, symbol.st_name))];
    (is_frame_size ? use.stack_bytes : use.registers) = count.value;
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second.registers == 0; });
  return counts;
}

}  // namespace warpgauge::cuda
