#pragma once

#include <functional>
#include <memory>
#include <string>

#include "store/database.hpp"

namespace warpgauge::trace {

/// A profiler's database, which is read row by row and never written. Unlike a store::Database, it may be damaged.
class SqliteFile {
 public:
  explicit SqliteFile(const std::string& path);

  /// Whether a table or a view is there, and has that column.
  bool has(const std::string& table, const std::string& column = "1");

  /// The first of `columns` that the table has; else "NULL".
  std::string column_of(const std::string& table, std::initializer_list<const char*> columns);

  /// Gives the rows up to any damage, which it notes.
  void for_each(const std::string& query, const std::function<void(store::Cursor)>& visit);

  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::string damage_;
};

}  // namespace warpgauge::trace
