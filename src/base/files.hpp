#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpgauge {

namespace fs = std::filesystem;

/// Reads a file of our own making.
std::string read_file(const fs::path& path);

/// Reads a file that a person wrote, without its byte-order mark. What is missing, is not UTF-8 or ASCII text, or
/// is over `limit_bytes` is an input error.
std::string read_user_text(const fs::path& path, std::uintmax_t limit_bytes);

void write_file(const fs::path& path, std::string_view content);
void make_folders(const fs::path& path);

/// Relative to the working folder where the file is inside it.
std::string display_path(const fs::path& path);

std::optional<fs::path> find_on_path(std::string_view program);

/// A private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace warpgauge
