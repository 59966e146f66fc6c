#include "mcp/resources.hpp"

#include <nlohmann/json.hpp>

#include "advice/playbooks.hpp"
#include "mcp/call/pages.hpp"

namespace warpgauge::mcp {
namespace {

constexpr std::string_view playbook_scheme = "warpgauge://playbooks/";

}  // namespace

Json list_resources(const Message& request) {
  const std::vector<advice::Playbook>& playbooks = advice::playbooks();
  const std::string cursor = request.text("cursor");
  auto next = cursor.empty() ? playbooks.begin() : std::ranges::find(playbooks, cursor, &advice::Playbook::id);
  if (!cursor.empty() && next == playbooks.end()) throw Refusal{Fault::invalid_params, "the cursor is unknown"};
  Json result = {{"resources", Json::array()}};
  for (std::size_t bytes = 0; next != playbooks.end(); ++next) {
    Json entry = {{"uri", std::string(playbook_scheme) + next->id},
                  {"name", next->id},
                  {"title", next->title},
                  {"description", next->summary},
                  {"mimeType", "text/markdown"}};
    bytes += json_text(entry).size() + 1;
    if (bytes > most_result_bytes - 200) break;
    result["resources"].push_back(std::move(entry));
  }
  if (next != playbooks.end()) result["nextCursor"] = next->id;
  return result;
}

Json read_resource(const Message& request) {
  const std::string uri = request.text("uri");
  const advice::Playbook* playbook =
      uri.starts_with(playbook_scheme) ? advice::find_playbook(uri.substr(playbook_scheme.size())) : nullptr;
  if (playbook == nullptr) {
    throw Refusal{request.is_stateless() ? Fault::invalid_params : Fault::old_resource_not_found,
                  "there is no resource \"" + uri + "\"; resources/list has them"};
  }
  return {{"contents", Json::array({{{"uri", uri}, {"mimeType", "text/markdown"}, {"text", playbook->text}}})}};
}

}  // namespace warpgauge::mcp
