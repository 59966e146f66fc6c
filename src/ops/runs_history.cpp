#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "ops/operations.hpp"
#include "ops/runs_arguments.hpp"
#include "report/run_text.hpp"
#include "store/history.hpp"

namespace warpgauge::ops {
namespace {

/// The one key among `runs` that is `typed`, or that ends in "/" and `typed` as a kernel's keys do.
std::string metric_meant(const std::string& typed, const std::vector<Run>& runs) {
  std::set<std::string> all;
  for (const Run& run : runs) {
    for (const auto& metric : run.metrics) all.insert(metric.first);
  }
  if (all.contains(typed)) return typed;
  std::vector<std::string> keys(all.begin(), all.end());
  std::erase_if(keys, [&](const std::string& key) { return !key.ends_with("/" + typed); });
  if (keys.size() == 1) return keys[0];
  const bool is_ambiguous = !keys.empty();
  if (!is_ambiguous) keys.assign(all.begin(), all.end());
  keys.resize(std::min<std::size_t>(keys.size(), 20));
  throw input_error((is_ambiguous ? "several metrics end in \"" : "no selected run has the metric \"") + typed + "\"",
                    keys.empty() ? "`warpgauge runs list` shows the runs" : suggest(typed, keys, "Metrics"));
}

/// What else than the code may explain a shift between the two.
std::vector<std::string> other_changes(const Run& before, const Run& after) {
  const auto circumstances = [](const Run& run) {
    std::map<std::string, std::string> known = run.params;
    for (const char* key : {"exp.alias", "chip", "device", "region", "workload_id"}) known[key] = run.tag(key);
    return known;
  };
  std::map<std::string, std::string> then = circumstances(before), now = circumstances(after);
  for (const auto& entry : then) now[entry.first];
  std::vector<std::string> changes;
  for (const auto& [key, value] : now) {
    if (then[key] != value) changes.push_back(fmt::format("{}: \"{}\" to \"{}\"", key, then[key], value));
  }
  return changes;
}

Json commit_json(const Run& run) { return run.tags.contains("commit") ? Json(run.tag("commit")) : Json(); }

std::string describe_shift(const store::Shift& shift, const std::vector<Run>& runs, Json& list) {
  const Run &before = runs[shift.last_before], &after = runs[shift.first_after];
  const double change = (shift.after - shift.before) / std::abs(shift.before);
  const std::vector<std::string> others = other_changes(before, after);
  list.push_back({{"run_id", after.id},
                  {"commit", commit_json(after)},
                  {"previous_run_id", before.id},
                  {"previous_commit", commit_json(before)},
                  {"before", shift.before},
                  {"after", shift.after},
                  {"change", std::isfinite(change) ? Json(change) : Json()},
                  {"other_changes", others}});
  std::string text =
      fmt::format("Shifted from {:.6g} to {:.6g}{} at run {}", shift.before, shift.after,
                  std::isfinite(change) ? fmt::format(" ({:+.1f}%)", change * 100) : "", after.id.substr(0, 12));
  const std::string commit = after.tag("commit").substr(0, 12), previous = before.tag("commit").substr(0, 12);
  if (!commit.empty()) text += commit == previous ? ", within commit " + commit : ", commit " + commit;
  if (!commit.empty() && !previous.empty() && commit != previous) text += " (after " + previous + ")";
  for (const std::string& other : others) text += "\n  also changed: " + other;
  return printable(text) + "\n";
}

class RunsHistory : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"runs history",
            "Show a metric over time, and the commits at which it shifted",
            "warpgauge runs history median_ns --alias matmul",
            "run_history",
            Effect::reads,
            "metric:string points:array shifts:array"};
  }

  Parameters parameters() override {
    Parameters all = selection_.parameters(false);
    all.push_back(store_.parameter());
    all.push_back({.name = "key",
                   .destination = &key_,
                   .value_name = "METRIC",
                   .help = "Its key, or the part after a slash",
                   .positional = true});
    return all;
  }

  Outcome run(const Context& context, Json& json) override {
    const std::unique_ptr<store::RunStore> store = store_.open(context);
    store::Query query = selection_.query();
    const auto having = [&](const std::string& key) {
      store::Query narrower = query;
      narrower.conditions.push_back({{.key = key}, store::Condition::Test::present});
      return store->search(narrower);
    };
    std::string key = key_->text;
    std::vector<Run> runs = having(key);
    if (runs.empty()) runs = having(key = metric_meant(key, store->search(query)));
    std::reverse(runs.begin(), runs.end());

    std::vector<double> values;
    std::vector<std::vector<report::Cell>> rows = {{{"Run"}, {"When"}, {"Commit"}, {key}}};
    Json points = Json::array(), shifts = Json::array();
    for (const Run& run : runs) {
      const double value = values.emplace_back(run.metrics.at(key));
      const std::string created = report::utc_text(run.created_ns);
      points.push_back(
          {{"run_id", run.id}, {"created", created}, {"commit", commit_json(run)}, {"value", json_number(value)}});
      rows.push_back(
          {{run.id.substr(0, 12)}, {created}, {run.tag("commit").substr(0, 12)}, {fmt::format("{}", value)}});
    }
    std::string verdict;
    for (const store::Shift& shift : store::find_shifts(values)) {
      verdict += describe_shift(shift, runs, shifts);
      rows[shift.first_after + 1].back().colour = report::Colour::yellow;
    }
    if (verdict.empty())
      verdict = runs.size() < 3 ? "Too few runs to tell a shift.\n" : "No shift stands out of the noise.\n";
    json.update({{"metric", key}, {"points", points}, {"shifts", shifts}});
    return {.text = report::table(context.style, rows, 3) + "\n" + verdict};
  }

 private:
  RunSelection selection_;
  StoreChoice store_;
  std::optional<Given> key_;
};

}  // namespace

std::unique_ptr<Operation> make_runs_history() { return std::make_unique<RunsHistory>(); }

}  // namespace warpgauge::ops
