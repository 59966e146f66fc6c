// Vast.ai's API: v0, and v1 for the list of instances.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/http.hpp"
#include "base/text.hpp"
#include "target/cloud/rest_api.hpp"

namespace warpgauge::target {
namespace {

class Vast : public Cloud {
 public:
  explicit Vast(const Target& target) : target_(target), api_(vast_cloud(), target, "https://console.vast.ai") {}

  std::string account() override { return api_.account(); }

  std::vector<Offer> offers() override {
    std::string gpu = target_.text("gpu");
    std::replace(gpu.begin(), gpu.end(), '_', ' ');
    Json query = {{"verified", {{"eq", true}}},   {"external", {{"eq", false}}},
                  {"rentable", {{"eq", true}}},   {"rented", {{"eq", false}}},
                  {"gpu_name", {{"eq", gpu}}},    {"num_gpus", {{"eq", 1}}},
                  {"type", "on-demand"},          {"order", Json::array({Json::array({"dph_total", "asc"})})},
                  {"allocated_storage", disk_gb}, {"limit", 20}};
    if (const auto gigabytes = target_.number("min_gpu_ram")) query["gpu_ram"] = {{"gte", *gigabytes * 1000}};
    const Json reply = api_.send({"POST", "/api/v0/bundles/", json_text(query)});
    std::vector<Offer> offers;
    for (const Json& offer : items_of(reply.at("offers"))) {
      offers.push_back({text_in(offer, "id"), text_in(offer, "gpu_name"), text_in(offer, "geolocation"),
                        positive_in(offer, "dph_total")});
    }
    return offers;
  }

  std::vector<Instance> instances() override {
    const std::string first = "/api/v1/instances/?limit=25&select_filters=" + url_encoded("{}") +
                              "&order_by=" + url_encoded(R"([{"col": "id", "dir": "asc"}])");
    std::vector<Instance> all;
    follow_pages([&](const std::string& token) {
      const Json page = api_.get(first + (token.empty() ? "" : "&after_token=" + url_encoded(token)));
      for (const Json& row : items_of(page.at("instances"))) all.push_back(read_row(row));
      return text_in(page, "next_token");
    });
    return all;
  }

  std::optional<std::string> create(const Order& order) override {
    // A container has a key that can end only itself.
    const std::string deadline = fmt::format(
        "(sleep {:.0f}; until curl -fsS -X DELETE -H \"Authorization: Bearer $CONTAINER_API_KEY\" "
        "{}$CONTAINER_ID/; do sleep 60; done) >/dev/null 2>&1 &",
        order.lifetime.count(), quote_word(api_.url() + "/api/v0/instances/"));
    const Json contract = {{"client_id", "me"},
                           {"image", target_.keys.contains("image") ? target_.text("image") : default_image},
                           {"disk", disk_gb},
                           {"label", order.name},
                           {"runtype", "ssh_direc ssh_proxy"},
                           {"cancel_unavail", true},
                           {"onstart", deadline}};
    const auto is_taken = [](int status, const std::string& text) {
      return status == 404 || status == 410 || contains(text, "no_such_ask");
    };
    const Json reply =
        api_.send({"PUT", "/api/v0/asks/" + url_encoded(order.offer.id) + "/", json_text(contract), {}, is_taken});
    if (positive_in(reply, "new_contract")) return text_in(reply, "new_contract");
    throw Setback(is_taken(200, text_in(reply, "error")) ? Setback::Kind::no_stock : Setback::Kind::unsure,
                  "vastai made no contract for offer " + order.offer.id, "try another gpu or region, or try later");
  }

  bool terminate(const std::string& id) override {
    return api_.remove({"DELETE", "/api/v0/instances/" + url_encoded(id) + "/", "{}"});
  }

  void open_door(const Instance& instance, const Order& order) override {
    api_.send({"POST", "/api/v0/instances/" + url_encoded(instance.id) + "/ssh/",
               json_text({{"ssh_key", order.public_key}})});
  }

 private:
  static constexpr int disk_gb = 32;
  static constexpr const char* default_image = "vastai/base-image:@vastai-automatic-tag";

  static Instance read_row(const Json& row) {
    Instance instance{std::to_string(row.at("id").get<std::int64_t>()), text_in(row, "label"),
                      text_in(row, "actual_status")};
    if (instance.state == "running") instance.stage = Instance::Stage::running;
    if (instance.state == "exited" || instance.state == "offline" || instance.state == "unknown")
      instance.stage = Instance::Stage::broken;
    const Json& direct = member_of(member_of(row, "ports"), "22/tcp");
    const auto port = direct.empty() ? positive_in(row, "ssh_port") : positive_in(direct.front(), "HostPort");
    if (port && *port < 65536) {
      instance.address = {.host = text_in(row, direct.empty() ? "ssh_host" : "public_ipaddr"),
                          .user = "root",
                          .port = static_cast<int>(*port)};
    }
    instance.dollars_per_hour = positive_in(row, "dph_total");
    return instance;
  }

  Target target_;
  RestApi api_;
};

}  // namespace

const CloudKind& vast_cloud() {
  static const CloudKind kind = {"vastai",
                                 "VASTAI_API_KEY",
                                 {{"gpu", "GPU, such as RTX_4090", true},
                                  {"min_gpu_ram", "The least GPU memory, in GB", false, Key::Kind::number},
                                  {"image", "Container image"}},
                                 open_cloud<Vast>};
  return kind;
}

}  // namespace warpgauge::target
