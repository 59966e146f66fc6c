#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace warpgauge::kernel {

/// The bytes of one buffer, which never change and which copies share. A large content is kept in a temporary file, and
/// only the window that was read last stays in memory, so that comparing buffers takes little memory at any size.
class Content {
 public:
  explicit Content(std::string bytes);
  /// The file must not change afterwards, but it may be removed.
  static Content of_file(const fs::path& path);

  [[nodiscard]] std::size_t size() const { return storage_->size; }

  /// Returns the address of a byte. The bytes after it may be read too.
  [[nodiscard]] const char* at(std::size_t offset) const {
    if (offset / window_bytes != storage_->window) storage_->move_window(offset / window_bytes);
    return storage_->data + offset;
  }

  void write_to(const fs::path& path) const;

  bool operator==(const Content& other) const;

 private:
  static constexpr std::size_t window_bytes = 4 << 20;

  struct Storage {
    Storage() = default;
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage();

    void map(const fs::path& path);
    void move_window(std::size_t next);

    std::string small;  ///< Holds the bytes if they fit in one window. Otherwise `data` is a file's mapping.
    char* data = nullptr;
    std::size_t size = 0, window = 0;
  };

  [[nodiscard]] std::string_view window_at(std::size_t offset) const;

  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
};

}  // namespace warpgauge::kernel
