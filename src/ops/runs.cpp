#include <nlohmann/json.hpp>

#include "base/locations.hpp"
#include "ops/operations.hpp"
#include "report/run_text.hpp"
#include "store/run_store.hpp"

namespace warpgauge::ops {
namespace {

Json run_json(const Run& run) {
  Json metrics = Json::object();
  for (const auto& [key, value] : run.metrics) metrics[key] = json_number(value);
  return {{"run_id", run.id},
          {"alias", run.alias},
          {"status", run.status},
          {"command", run.command},
          {"created", report::utc_text(run.created_ns)},
          {"metrics", metrics},
          {"params", run.params},
          {"tags", run.tags}};
}

class RunsList : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"runs list", "List the recorded runs, newest first", "warpgauge runs list --alias add"};
  }

  Parameters parameters() override {
    return {{"alias", &alias_, "NAME", "Only runs with this alias; a test's is its first file's name, without .cu"},
            {"limit", &limit_, "N", "At most this many (default: all)"}};
  }

  Outcome run(const Context& context, Json& json) override {
    const std::vector<Run> runs =
        store::RunStore(data_folder()).list(alias_ ? std::optional(alias_->text) : std::nullopt, limit_.value_or(0));
    json["runs"] = Json::array();
    for (const Run& run : runs) json["runs"].push_back(run_json(run));
    return {.text = report::runs_text(context.style, runs)};
  }

 private:
  std::optional<Given> alias_;
  std::optional<std::int64_t> limit_;
};

class RunsShow : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"runs show", "Show one recorded run", "warpgauge runs show 3f2a9c --json"};
  }

  Parameters parameters() override {
    return {{.name = "run",
             .destination = &id_,
             .value_name = "RUN",
             .help = "Its id, or the id's beginning",
             .positional = true}};
  }

  Outcome run(const Context& context, Json& json) override {
    const Run run = store::RunStore(data_folder()).find(id_->text);
    json.update(run_json(run));
    json["artifacts"] = Json::array();
    json.update(Json::parse(run.document));
    return {.text = report::run_text(context.style, run)};
  }

 private:
  std::optional<Given> id_;
};

}  // namespace

std::unique_ptr<Operation> make_runs_list() { return std::make_unique<RunsList>(); }
std::unique_ptr<Operation> make_runs_show() { return std::make_unique<RunsShow>(); }

}  // namespace warpgauge::ops
