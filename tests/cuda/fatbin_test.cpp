#include "engine/cuda/image/fatbin.hpp"

#include <gmock/gmock.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>
#include <random>

#include "base/error.hpp"

namespace warpgauge::cuda {
namespace {

using Compression = FatbinEntry::Compression;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string ptx = ".version 8.0\n.target sm_80\n" + std::string(300, '\n');

template <class T>
void put(std::string& bytes, std::size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// Laid out as nvcc 12 and 13 write it.
std::string entry(std::uint32_t architecture, Compression compression = Compression::none, std::uint16_t kind = 1,
                  std::uint64_t flags = 0) {
  std::string payload(1000, '\0');
  if (compression == Compression::none) payload = ptx + '\0';
  if (compression == Compression::lz4)
    payload.resize(LZ4_compress_default(ptx.data(), payload.data(), static_cast<int>(ptx.size()), 1000));
  if (compression == Compression::zstd) payload.resize(ZSTD_compress(payload.data(), 1000, ptx.data(), ptx.size(), 1));
  std::string header(80, '\0');
  put(header, 0, kind);
  put<std::uint32_t>(header, 4, header.size());
  put<std::uint32_t>(header, 16, payload.size());
  payload.resize((payload.size() + 7) / 8 * 8);
  put<std::uint64_t>(header, 8, payload.size());
  put(header, 28, architecture);
  put(header, 40, flags | (compression == Compression::lz4 ? 0x2000 : compression == Compression::zstd ? 0x8000 : 0));
  put<std::uint64_t>(header, 56, ptx.size());
  return header + payload;
}

std::string fatbin(const std::string& entries) {
  std::string header("\x50\xed\x55\xba\x01\x00\x10\x00........", 16);
  put<std::uint64_t>(header, 8, entries.size());
  return header + entries;
}

void read_all(const std::string& bytes) {
  for (const FatbinEntry& found : read_fatbin(bytes)) unpack(found);
}

TEST(Fatbin, UnpacksEveryCompression) {
  for (const Compression compression : {Compression::none, Compression::lz4, Compression::zstd}) {
    const std::string bytes = fatbin(entry(80, compression));
    EXPECT_EQ(unpack(read_fatbin(bytes).at(0)), ptx);
  }
}

TEST(Fatbin, ChoosesTheNewestPortablePtxThatTheDeviceRuns) {
  const std::string bytes = fatbin(entry(75) + entry(86) + entry(90, Compression::none, 2) +
                                   entry(90, Compression::none, 1, 0x100000) + entry(120));
  const auto entries = read_fatbin(bytes);
  EXPECT_TRUE(choose_ptx(entries, 90).value().architecture_specific);
  EXPECT_EQ(choose_ptx(entries, 100).value().architecture, 86U);
  EXPECT_FALSE(choose_ptx(entries, 70));
}

TEST(Fatbin, DamageNamesItsByte) {
  const std::string first = entry(75), intact = fatbin(first + entry(80, Compression::zstd));
  const std::size_t second = 16 + first.size();
  const auto damaged = [&](std::size_t offset, std::uint32_t value) {
    std::string bytes = intact;
    put(bytes, offset, value);
    return [bytes] { read_all(bytes); };
  };
  const std::string at_second = "at byte " + std::to_string(second) + ": ";
  EXPECT_THAT(damaged(0, 7), ThrowsMessage<Error>(HasSubstr("at byte 0")));
  EXPECT_THAT(damaged(8, 99999), ThrowsMessage<Error>(HasSubstr("shorter than its stated")));
  EXPECT_THAT(damaged(second + 4, 0), ThrowsMessage<Error>(HasSubstr(at_second + "an entry's header")));
  EXPECT_THAT(damaged(second + 12, ~0U), ThrowsMessage<Error>(HasSubstr(at_second + "an entry runs past")));
  EXPECT_THAT(damaged(second + 16, 5000), ThrowsMessage<Error>(HasSubstr(at_second + "compressed data")));
  EXPECT_THAT(damaged(second + 60, 1), ThrowsMessage<Error>(HasSubstr(at_second + "an entry is larger")));
  EXPECT_THAT(damaged(second + 80, 0), ThrowsMessage<Error>(HasSubstr(at_second + "its Zstandard")));
}

TEST(Fatbin, EveryTruncationIsAnError) {
  const std::string bytes = fatbin(entry(80, Compression::lz4));
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(read_all(bytes.substr(0, size)), Error);
}

TEST(Fatbin, RandomDamageIsReadOrRefused) {
  const std::string intact = fatbin(entry(75, Compression::lz4) + entry(80, Compression::zstd));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = intact;
    for (int flips = 0; flips < 3; ++flips) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      read_all(bytes);
    } catch (const Error& error) {
      ASSERT_THAT(error.message(), HasSubstr("at byte"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace warpgauge::cuda
