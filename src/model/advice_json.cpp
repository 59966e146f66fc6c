#include "model/advice_json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/json_fields.hpp"

namespace warpgauge {

void to_json(Json& json, const Advice& advice) {
  Json gain;
  if (const auto& most = advice.gain) {
    gain = {{"of", most->of},
            {"up_to_share", json_number(most->share)},
            {"up_to_" + most->unit, short_number(std::ceil(most->amount))}};
  }
  json = {{"rule", advice.rule},
          {"is_fault", advice.is_fault},
          {"subject", advice.subject},
          {"where", advice.where()},
          {"file", nonempty(advice.place.file)},
          {"line", advice.place.line == 0 ? Json() : Json(advice.place.line)},
          {"kernel", nonempty(advice.kernel)},
          {"operator", nonempty(advice.operator_name)},
          {"node", nonempty(advice.node)},
          {"gpu", or_null(advice.gpu)},
          {"peer", or_null(advice.peer)},
          {"rank", or_null(advice.rank)},
          {"evidence", advice.evidence},
          {"action", advice.action},
          {"gain", gain},
          {"no_gain_reason", advice.gain ? Json() : Json(advice.no_gain_reason)},
          {"playbook", advice.playbook},
          {"count", advice.count}};
}

void add_advice_fields(Json& json, const std::vector<Advice>& all, std::size_t top) {
  Json listed = Json::array();
  for (std::size_t i = 0; i < all.size() && (top == 0 || i < top); ++i) listed.push_back(all[i]);
  json["advice"] = std::move(listed);
  json["advice_count"] = all.size();
}

}  // namespace warpgauge
