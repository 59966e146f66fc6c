#include "engine/cuda/image/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstring>

#include "base/error.hpp"

namespace warpgauge::cuda {
namespace {

constexpr std::uint32_t fatbin_magic = 0xba55ed50;
constexpr std::uint64_t most_unpacked_bytes = std::uint64_t{1} << 30;

struct Header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entries_bytes;
};
static_assert(sizeof(Header) == fatbin_header_bytes);

struct EntryHeader {
  static constexpr std::uint16_t ptx_kind = 1;
  static constexpr std::uint64_t lz4_flag = 0x2000;
  static constexpr std::uint64_t zstd_flag = 0x8000;
  static constexpr std::uint64_t architecture_specific_flag = 0x100000;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;  ///< With padding.
  std::uint32_t compressed_bytes;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint32_t name_offset;
  std::uint32_t name_bytes;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpacked_bytes;
};

Error damage(std::size_t offset, const std::string& what) {
  return input_error("the fatbin is damaged at byte " + std::to_string(offset) + ": " + what,
                     "rebuild the program or the fatbin");
}

template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
  if (bytes.size() - offset < sizeof(T)) throw damage(offset, "it ends inside a header");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// `header` is all of an entry's header. The options are not needed to run the code, so damage to them is no error.
std::string_view options_in(std::string_view header, std::uint32_t options_offset) {
  struct Range {
    std::uint32_t offset, bytes;
  };
  if (options_offset == 0 || options_offset + sizeof(Range) > header.size()) return {};
  const auto range = read_at<Range>(header, options_offset);
  const std::string_view options = range.offset < header.size() ? header.substr(range.offset, range.bytes) : "";
  return options.substr(0, options.find('\0'));
}

FatbinEntry entry_at(std::string_view bytes, std::size_t offset, const EntryHeader& header) {
  const std::size_t left = bytes.size() - offset;
  if (header.header_bytes < sizeof header || header.header_bytes > left) {
    throw damage(offset, "an entry's header claims " + std::to_string(header.header_bytes) + " bytes");
  }
  if (header.payload_bytes > left - header.header_bytes) throw damage(offset, "an entry runs past the end");
  FatbinEntry entry{.is_ptx = header.kind == EntryHeader::ptx_kind,
                    .architecture = header.architecture,
                    .architecture_specific = (header.flags & EntryHeader::architecture_specific_flag) != 0,
                    .unpacked_bytes = header.payload_bytes,
                    .payload = bytes.substr(offset + header.header_bytes, header.payload_bytes),
                    .ptxas_options = options_in(bytes.substr(offset, header.header_bytes), header.options_offset),
                    .offset = offset};
  if ((header.flags & (EntryHeader::lz4_flag | EntryHeader::zstd_flag)) == 0) return entry;
  if (header.compressed_bytes > header.payload_bytes) throw damage(offset, "compressed data runs past its entry");
  const bool zstd = (header.flags & EntryHeader::zstd_flag) != 0;
  entry.compression = zstd ? FatbinEntry::Compression::zstd : FatbinEntry::Compression::lz4;
  entry.unpacked_bytes = header.unpacked_bytes;
  entry.payload = entry.payload.substr(0, header.compressed_bytes);
  return entry;
}

std::string unpack_lz4(const FatbinEntry& entry) {
  constexpr std::uint64_t best_ratio = 255;
  if (entry.unpacked_bytes > entry.payload.size() * best_ratio) throw damage(entry.offset, "its size is impossible");
  std::string text(entry.unpacked_bytes, '\0');
  const int size = LZ4_decompress_safe(entry.payload.data(), text.data(), static_cast<int>(entry.payload.size()),
                                       static_cast<int>(text.size()));
  if (size != static_cast<int>(text.size())) throw damage(entry.offset, "its LZ4 data does not unpack");
  return text;
}

std::string unpack_zstd(const FatbinEntry& entry) {
  const auto stated = ZSTD_getFrameContentSize(entry.payload.data(), entry.payload.size());
  if (stated != entry.unpacked_bytes && stated != ZSTD_CONTENTSIZE_UNKNOWN) {
    throw damage(entry.offset, "its Zstandard frame is not of the stated size");
  }
  std::string text(entry.unpacked_bytes, '\0');
  const std::size_t size = ZSTD_decompress(text.data(), text.size(), entry.payload.data(), entry.payload.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (size != text.size()) throw damage(entry.offset, "its Zstandard data does not unpack");
  return text;
}

}  // namespace

bool starts_as_fatbin(std::string_view bytes) {
  return bytes.size() >= sizeof fatbin_magic && read_at<std::uint32_t>(bytes, 0) == fatbin_magic;
}

std::uint64_t fatbin_size(std::string_view header_bytes) {
  const auto header = read_at<Header>(header_bytes, 0);
  if (header.magic != fatbin_magic) throw damage(0, "it does not start with a fatbin header");
  if (header.header_bytes < sizeof header) throw damage(offsetof(Header, header_bytes), "its header is too short");
  if (header.entries_bytes >> 40 != 0) throw damage(offsetof(Header, entries_bytes), "its size is impossible");
  return header.header_bytes + header.entries_bytes;
}

std::vector<FatbinEntry> read_fatbin(std::string_view bytes) {
  const std::uint64_t size = fatbin_size(bytes);
  if (size > bytes.size())
    throw damage(bytes.size(), "it is shorter than its stated " + std::to_string(size) + " bytes");
  bytes = bytes.substr(0, size);
  std::vector<FatbinEntry> entries;
  for (std::size_t offset = read_at<Header>(bytes, 0).header_bytes; offset < size;) {
    const auto header = read_at<EntryHeader>(bytes, offset);
    entries.push_back(entry_at(bytes, offset, header));
    offset += header.header_bytes + header.payload_bytes;
  }
  return entries;
}

std::string unpack(const FatbinEntry& entry) {
  if (entry.unpacked_bytes > most_unpacked_bytes || entry.payload.size() > most_unpacked_bytes) {
    throw damage(entry.offset, "an entry is larger than the limit of 1 GiB");
  }
  std::string text = entry.compression == FatbinEntry::Compression::lz4    ? unpack_lz4(entry)
                     : entry.compression == FatbinEntry::Compression::zstd ? unpack_zstd(entry)
                                                                           : std::string(entry.payload);
  if (entry.is_ptx) text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

std::optional<FatbinEntry> choose_ptx(const std::vector<FatbinEntry>& entries, std::uint32_t architecture) {
  const auto rank = [](const FatbinEntry& entry) { return std::pair(entry.architecture, entry.architecture_specific); };
  std::optional<FatbinEntry> best;
  for (const FatbinEntry& entry : entries) {
    const bool runs =
        entry.architecture_specific ? entry.architecture == architecture : entry.architecture <= architecture;
    if (entry.is_ptx && runs && (!best || rank(entry) > rank(*best))) best = entry;
  }
  return best;
}

std::optional<FatbinEntry> choose_machine_code(const std::vector<FatbinEntry>& entries, std::uint32_t architecture) {
  std::optional<FatbinEntry> best;
  for (const FatbinEntry& entry : entries) {
    const bool runs =
        entry.architecture == architecture || (!entry.architecture_specific && entry.architecture < architecture &&
                                               entry.architecture / 10 == architecture / 10);
    if (!entry.is_ptx && runs && (!best || entry.architecture > best->architecture)) best = entry;
  }
  return best;
}

}  // namespace warpgauge::cuda
