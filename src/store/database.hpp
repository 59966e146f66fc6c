#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/files.hpp"

struct sqlite3;

namespace warpgauge::store {

using Value = std::variant<std::nullptr_t, std::int64_t, double, std::string>;
using Row = std::vector<Value>;

/// A SQLite file that many processes may use at once.
class Database {
 public:
  explicit Database(fs::path path);

  /// Runs one statement. Values are always bound, never spliced into it.
  std::vector<Row> query(const std::string& statement, const Row& values = {});

  /// Holds the write lock throughout, and rolls back if `work` throws.
  void transaction(const std::function<void()>& work);

  /// Write-ahead logging where the file system supports it, which network ones do not.
  void choose_journal();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  [[noreturn]] void fail() const;

  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

/// For statfs()'s f_type.
bool is_network_file_system(std::uint32_t type);

}  // namespace warpgauge::store
