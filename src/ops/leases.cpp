#include "ops/leases.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "ops/operations.hpp"
#include "target/cloud/sweep.hpp"

namespace warpgauge::ops {
namespace {

using target::LeaseStatus;

std::string lease_state_name(LeaseStatus::State state) {
  constexpr const char* names[] = {"held", "abandoned", "watched", "released"};
  return names[static_cast<int>(state)];
}

std::string instances_of(const LeaseStatus& lease) {
  const auto& ids = lease.record.ids;
  return ids.empty() ? lease.record.name : join({ids.begin(), ids.end()}, ", ");
}

std::string abandoned_sentence(const LeaseStatus& lease) {
  return fmt::format(
      "{} instance {} may still be running, and billing: {}\n  end it with `warpgauge leases --release`, or in the "
      "provider's console and then delete {}",
      lease.record.provider, instances_of(lease), lease.reason, lease.folder.native());
}

class Leases : public Operation {
 public:
  [[nodiscard]] Description describe() const override {
    return {"leases",
            "List the rented machines, or end those that no command is using",
            "warpgauge leases --release",
            "leases",
            Effect::destroys,
            "leases:array"};
  }

  Parameters parameters() override {
    return {{"release", &release_, "", "End every machine that no live command holds"}};
  }

  Outcome run(const Context& context, Json& json) override {
    Outcome outcome;
    std::vector<std::vector<report::Cell>> rows = {
        {{"Lease"}, {"Target"}, {"Provider"}, {"Instance"}, {"State"}, {"Age"}, {"An hour"}}};
    json["leases"] = Json::array();
    if (release_) context.progress("ending machines, and waiting until they are gone");
    for (const LeaseStatus& lease : target::sweep(release_ ? target::Sweep::thorough : target::Sweep::list)) {
      const target::LeaseRecord& record = lease.record;
      const double age_s = target::seconds_since_1970() - record.ordered_at_s;
      const bool is_abandoned = lease.state == LeaseStatus::State::abandoned;
      json["leases"].push_back({{"name", record.name},
                                {"target", record.target},
                                {"provider", record.provider},
                                {"instance_ids", record.ids},
                                {"state", lease_state_name(lease.state)},
                                {"reason", lease.reason.empty() ? Json() : Json(lease.reason)},
                                {"age_s", record.orders > 0 ? Json(age_s) : Json()},
                                {"dollars_per_hour", or_null(record.dollars_per_hour)}});
      rows.push_back({{record.name},
                      {record.target},
                      {record.provider},
                      {record.ids.empty() ? "none seen" : instances_of(lease)},
                      {lease_state_name(lease.state), is_abandoned ? report::Colour::red : report::Colour::plain},
                      {record.orders > 0 ? fmt::format("{:.0f} min", age_s / 60) : ""},
                      {record.dollars_per_hour ? fmt::format("${:.2f}", *record.dollars_per_hour) : "unknown"}});
      if (!lease.reason.empty())
        context.warn(is_abandoned ? abandoned_sentence(lease) : record.name + ": " + lease.reason);
      if (is_abandoned && release_) outcome.code = ExitCode::no_verdict;
    }
    outcome.text = rows.size() == 1 ? "No machine is rented.\n" : report::table(context.style, rows, 5);
    return outcome;
  }

 private:
  bool release_ = false;
};

}  // namespace

std::unique_ptr<Operation> make_leases() { return std::make_unique<Leases>(); }

void sweep_before(const Operation& operation, const Context& context) try {
  if (dynamic_cast<const Leases*>(&operation) != nullptr) return;
  for (const LeaseStatus& lease : target::sweep(target::Sweep::brief)) {
    if (lease.state == LeaseStatus::State::abandoned) context.warn(abandoned_sentence(lease));
    if (lease.ended_a_machine)
      context.warn(fmt::format("{} instance {}, which an earlier command left, is now ended", lease.record.provider,
                               instances_of(lease)));
  }
} catch (const Error&) {
  // With no home folder there is no journal.
  return;
}

}  // namespace warpgauge::ops
