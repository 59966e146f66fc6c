#include "kernel/check/content.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/error.hpp"

namespace warpgauge::kernel {
namespace {

Error file_error(const char* action, const fs::path& path) {
  return environment_error(std::string("cannot be ") + action + ": " + std::strerror(errno),
                           "check the free space in TMPDIR", {path});
}

}  // namespace

Content::Content(std::string bytes) {
  if (bytes.size() <= window_bytes) {
    storage_->small = std::move(bytes);
    storage_->data = storage_->small.data();
    storage_->size = storage_->small.size();
    return;
  }
  const TemporaryFolder folder;
  write_file(folder.path() / "content", bytes);
  storage_->map(folder.path() / "content");
}

Content Content::of_file(const fs::path& path) {
  if (fs::file_size(path) <= window_bytes) return Content(read_file(path));
  Content content("");
  content.storage_->map(path);
  return content;
}

void Content::write_to(const fs::path& path) const {
  std::ofstream file(path, std::ios::binary);
  for (std::size_t offset = 0; offset < size(); offset += window_bytes) file << window_at(offset);
  if (!file.flush()) throw file_error("written", path);
}

bool Content::operator==(const Content& other) const {
  if (storage_ == other.storage_) return true;
  if (size() != other.size()) return false;
  for (std::size_t offset = 0; offset < size(); offset += window_bytes) {
    if (window_at(offset) != other.window_at(offset)) return false;
  }
  return true;
}

std::string_view Content::window_at(std::size_t offset) const {
  return {at(offset), std::min(window_bytes, size() - offset)};
}

Content::Storage::~Storage() {
  if (size > window_bytes) munmap(data, size);
}

void Content::Storage::map(const fs::path& path) {
  const std::size_t bytes = fs::file_size(path);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* mapping = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
  close(file);
  if (mapping == MAP_FAILED) throw file_error("mapped", path);
  data = static_cast<char*>(mapping);
  size = bytes;
}

void Content::Storage::move_window(std::size_t next) {
  if (size > window_bytes) madvise(data, size, MADV_DONTNEED);
  window = next;
}

}  // namespace warpgauge::kernel
