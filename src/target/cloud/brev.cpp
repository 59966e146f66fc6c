// Brev, through its own program, which holds the login and the SSH key.

#include <nlohmann/json.hpp>

#include "base/locations.hpp"
#include "base/text.hpp"
#include "target/cloud/rest_api.hpp"

namespace warpgauge::target {
namespace {

class Brev : public Cloud {
 public:
  explicit Brev(const Target& target)
      : target_(target), home_(fs::path(environment_variable("HOME").value_or("")) / ".brev") {
    if (!find_on_path("brev")) {
      throw input_error("target \"" + target.name + "\" needs the brev program, which is not on PATH",
                        "install it, and run `brev login`", target.place);
    }
  }

  std::string account() override {
    const fs::path active = home_ / "active_org.json";
    return fs::exists(active) ? text_in(Json::parse(read_file(active), nullptr, false), "id") : "";
  }

  std::vector<Offer> offers() override {
    const Json types = ask({"search", "--json", "--gpu-name=" + target_.text("gpu")});
    std::vector<Offer> offers;
    for (const Json& type : items_of(types)) {
      // Its search takes A100 for A10.
      if (lowercase(text_in(type, "gpu_name")) != lowercase(target_.text("gpu"))) continue;
      if (positive_in(type, "gpu_count") != target_.number("gpu_count").value_or(1)) continue;
      offers.push_back(
          {type.at("type"), type.at("gpu_name"), text_in(type, "cloud"), positive_in(type, "price_per_hour")});
    }
    return offers;
  }

  std::vector<Instance> instances() override {
    const Json list = ask({"ls", "--json"});
    std::vector<Instance> all;
    for (const Json& entry : items_of(list.at("workspaces"))) {
      Instance instance{entry.at("id"), text_in(entry, "name"), entry.at("status")};
      if (instance.state == "RUNNING" && text_in(entry, "shell_status") == "READY")
        instance.stage = Instance::Stage::running;
      // Where Brev's own setup fails, the machine runs and bills, and its shell never gets ready.
      if (instance.state != "DELETING" && text_in(entry, "build_status") == "CREATE_FAILED")
        instance.state = "CREATE_FAILED";
      if (instance.state == "FAILURE" || instance.state == "STOPPED" || instance.state == "CREATE_FAILED")
        instance.stage = Instance::Stage::broken;
      if (instance.state == "DELETING") instance.stage = Instance::Stage::ending;
      instance.address = {.host = instance.name, .config = home_ / "ssh_config"};
      all.push_back(std::move(instance));
    }
    return all;
  }

  std::optional<std::string> create(const Order& order) override {
    const ProcessResult result =
        call({"create", order.name, "--type=" + order.offer.id, "--detached", "--jupyter=false"});
    // The program says this of a type that it skips, before it has asked for anything.
    if (!result.succeeded() && contains(result.err, "is currently unavailable (no capacity)"))
      throw Setback(Setback::Kind::no_stock, "brev has no capacity for " + order.offer.id,
                    "try another gpu or region, or try later");
    demand("create", result);
    return std::nullopt;
  }

  bool terminate(const std::string& id) override {
    const ProcessResult result = call({"delete", "--", id});
    if (!result.succeeded() && contains(result.out + result.err, "not found")) return false;
    demand("delete", result);
    return true;
  }

  void open_door(const Instance&, const Order&) override { demand("refresh", call({"refresh"})); }

 private:
  static ProcessResult call(std::vector<std::string> words) {
    words.insert(words.begin(), "brev");
    return run({.arguments = words, .timeout = Seconds(120)});
  }

  static void demand(const std::string& verb, const ProcessResult& result) {
    if (result.succeeded()) return;
    if (contains(result.out + result.err, "logged out"))
      throw Setback(Setback::Kind::refused, "brev is logged out", "run `brev login`");
    const std::string_view said = trim(result.err.empty() ? result.out : result.err);
    throw Setback(Setback::Kind::unsure,
                  "`brev " + verb + "` " + result.describe_ending() + ": " + printable(valid_utf8(said.substr(0, 400))),
                  "see that `brev ls` works");
  }

  /// Notices may stand before the JSON.
  static Json ask(const std::vector<std::string>& words) {
    const ProcessResult result = call(words);
    demand(words.front(), result);
    const std::string text = "\n" + result.out;
    return Json::parse(text.substr(std::min({text.find("\n{"), text.find("\n["), text.size()})));
  }

  Target target_;
  fs::path home_;
};

}  // namespace

const CloudKind& brev_cloud() {
  static const CloudKind kind = {
      "brev",
      "",
      {{"gpu", "GPU, such as H100", true}, {"gpu_count", "GPUs (default: 1)", false, Key::Kind::whole_number}},
      open_cloud<Brev>};
  return kind;
}

}  // namespace warpgauge::target
