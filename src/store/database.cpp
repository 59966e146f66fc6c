#include "store/database.hpp"

#include <sqlite3.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace warpgauge::store {
namespace {

constexpr int lock_patience_ms = 30'000;

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return sqlite3_bind_int64(statement, index, *whole);
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, index, *real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

Value column(sqlite3_stmt* statement, int index) {
  switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL:
      return nullptr;
    case SQLITE_INTEGER:
      return std::int64_t{sqlite3_column_int64(statement, index)};
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, index);
    default:
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
      return std::string(text, sqlite3_column_bytes(statement, index));
  }
}

}  // namespace

bool is_network_file_system(std::uint32_t type) {
  // NFS, SMB, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, AFS, 9P, and FUSE, which may be any of them.
  constexpr auto types = std::to_array<std::uint32_t>({0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x0bd00bd0, 0x47504653,
                                                       0x19830326, 0x00c36400, 0x5346414f, 0x01021997, 0x65735546});
  return std::find(types.begin(), types.end(), type) != types.end();
}

Database::Database(fs::path path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open(path_.c_str(), &connection);
  connection_.reset(connection);
  if (status != SQLITE_OK) fail();
  sqlite3_busy_timeout(connection, lock_patience_ms);
  query("PRAGMA foreign_keys = ON");
}

void Database::choose_journal() {
  struct statfs file_system = {};
  const bool local = statfs(path_.c_str(), &file_system) == 0 && !is_network_file_system(file_system.f_type);
  // A change of journal does not wait for other connections. If it is refused, the present one is still safe.
  sqlite3_exec(connection_.get(), local ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE", nullptr,
               nullptr, nullptr);
}

void Database::fail() const {
  throw environment_error(std::string("the run store cannot be used: ") + sqlite3_errmsg(connection_.get()),
                          "check the file and its disk, or set WARPGAUGE_HOME to another folder", {path_});
}

std::vector<Row> Database::query(const std::string& statement, const Row& values) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (bind(prepared, static_cast<int>(i) + 1, values[i]) != SQLITE_OK) fail();
  }
  std::vector<Row> rows;
  for (int status = 0; (status = sqlite3_step(prepared)) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) fail();
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) row.push_back(column(prepared, i));
  }
  return rows;
}

void Database::transaction(const std::function<void()>& work) {
  query("BEGIN IMMEDIATE");
  try {
    work();
    query("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace warpgauge::store
