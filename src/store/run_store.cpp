#include "store/run_store.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/schema.hpp"

namespace warpgauge::store {
namespace {

const std::string select_runs = "SELECT id, alias, command, status, created_ns FROM runs ";

fs::path store_file(const fs::path& folder) {
  make_folders(folder);
  return folder / "runs.db";
}

/// 32 hex digits, as MLflow's are.
std::string new_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

const std::string& text(const Value& value) { return std::get<std::string>(value); }

}  // namespace

RunStore::RunStore(const fs::path& folder) : database_(store_file(folder)) {
  migrate(database_);
  database_.choose_journal();
}

std::string RunStore::record(const Run& run) {
  std::string id = new_id();
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  database_.transaction([&] {
    database_.query("INSERT INTO runs VALUES (?, ?, ?, ?, ?)",
                    {id, run.alias, run.command, run.status, std::int64_t{now.count()}});
    database_.query("INSERT INTO documents VALUES (?, ?)", {id, run.document});
    for (const auto& [key, value] : run.metrics)
      database_.query("INSERT INTO metrics VALUES (?, ?, ?)", {id, key, value});
    for (const auto& [key, value] : run.params)
      database_.query("INSERT INTO params VALUES (?, ?, ?)", {id, key, value});
    for (const auto& [key, value] : run.tags) database_.query("INSERT INTO tags VALUES (?, ?, ?)", {id, key, value});
  });
  return id;
}

Run RunStore::load(const Row& row) {
  Run run{text(row[0]), text(row[1]), text(row[2]), text(row[3]), std::get<std::int64_t>(row[4])};
  for (const Row& metric : database_.query("SELECT key, value FROM metrics WHERE run = ?", {run.id})) {
    const auto* value = std::get_if<double>(&metric[1]);
    run.metrics[text(metric[0])] = value != nullptr ? *value : NAN;
  }
  for (const Row& param : database_.query("SELECT key, value FROM params WHERE run = ?", {run.id})) {
    run.params[text(param[0])] = text(param[1]);
  }
  for (const Row& tag : database_.query("SELECT key, value FROM tags WHERE run = ?", {run.id})) {
    run.tags[text(tag[0])] = text(tag[1]);
  }
  return run;
}

std::vector<Run> RunStore::list(const std::optional<std::string>& alias, std::int64_t limit) {
  Row values = {limit == 0 ? std::int64_t{-1} : limit};
  if (alias) values.emplace_back(*alias);
  const std::string statement = select_runs + "WHERE status = 'FINISHED' " + (alias ? "AND alias = ?2 " : "") +
                                "ORDER BY created_ns DESC LIMIT ?1";
  std::vector<Run> runs;
  for (const Row& row : database_.query(statement, values)) runs.push_back(load(row));
  return runs;
}

Run RunStore::find(const std::string& id) {
  const std::string prefix = lowercase(id);
  const std::vector<Row> rows =
      database_.query(select_runs + "WHERE id >= ? AND id < ? LIMIT 2", {prefix, prefix + "~"});
  if (rows.empty() || id.empty())
    throw input_error("there is no run \"" + id + "\"", "`warpgauge runs list` shows them");
  if (rows.size() > 1) throw input_error("several runs begin with \"" + id + "\"", "give more of the id");
  Run run = load(rows[0]);
  run.document = text(database_.query("SELECT json FROM documents WHERE run = ?", {run.id}).at(0)[0]);
  return run;
}

}  // namespace warpgauge::store
