#include "kernel/launcher/recorder.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/locations.hpp"
#include "base/symbols/demangle.hpp"
#include "base/text.hpp"
#include "kernel/infer/scalar_guess.hpp"
#include "model/engine_report.hpp"
#include "protocol/record.hpp"

namespace warpgauge::kernel {
namespace {

using protocol::Record;

/// The recorder process enforces its own, much shorter limit on each call.
constexpr Seconds recorder_timeout{60};

Record call_record(const HostFunction& function, const std::vector<Number>& scalars) {
  std::string kinds;
  std::vector<double> types, values;
  auto scalar = scalars.begin();
  for (const Slot& parameter : function.parameters) {
    kinds += is_stream(parameter) ? 's' : parameter.is_pointer ? 'b' : 'n';
    types.push_back(static_cast<double>(parameter.scalar()));
    const auto pointers = static_cast<std::size_t>(std::ranges::count(kinds, 'b'));
    values.push_back(parameter.is_pointer ? parse_number(setting_for(parameter, pointers - 1)).value_or(0)
                                          : static_cast<double>(*scalar++));
  }
  return Record("call")
      .set_number("address", function.address)
      .set("kinds", kinds)
      .set_numbers("types", types)
      .set_numbers("values", values);
}

Dim3 dimensions_in(const Record& record, const std::string& key) {
  const std::vector<double> axes = record.numbers(key);
  const auto axis = [&](std::size_t index) { return static_cast<std::uint32_t>(axes.at(index)); };
  return {axis(0), axis(1), axis(2)};
}

/// The memory that a call has been given or has allocated so far.
class KnownMemory {
 public:
  void note(const Record& record) {
    if (record.tag() == "zeroed") zeroed_.insert(record.count("address"));
    if (record.has("bytes")) regions_[record.count("address")] = {record.count("bytes"), record.tag() == "allocation"};
  }

  [[nodiscard]] RecordedLaunch::Buffer at(std::uint64_t address) const {
    auto region = regions_.upper_bound(address);
    if (region == regions_.begin()) return {};
    const auto& [start, known] = *--region;
    if (address - start > known.bytes) return {};
    return {known.is_allocated ? std::optional(known.bytes - (address - start)) : std::nullopt,
            zeroed_.contains(address), address != start};
  }

 private:
  struct Region {
    std::uint64_t bytes;
    bool is_allocated;
  };

  std::map<std::uint64_t, Region> regions_;
  std::set<std::uint64_t> zeroed_;
};

/// The loader's words for a function that another file defines are "symbol lookup error: ...: undefined symbol: NAME".
std::string plain_error_text(std::string_view text) {
  constexpr std::string_view undefined = "undefined symbol: ";
  const std::size_t at = text.find(undefined);
  if (at == std::string_view::npos) return valid_utf8(trim(text.substr(0, text.find('\n'))));
  text.remove_prefix(at + undefined.size());
  return "it needs " + kernel_display_name(std::string(trim(text.substr(0, text.find_first_of(",\n"))))) +
         ", which another file defines";
}

}  // namespace

void Recorder::start() {
  const fs::path engine = runtime_folder() / "engine";
  folder_.emplace();
  Command command{.arguments = {runtime_folder() / "warpgauge-recorder", engine / module_->host_code.runtime,
                                module_->host_code.library},
                  .environment = {{"CUDA_VISIBLE_DEVICES", std::nullopt}, {engine_variable::report, "/dev/null"}},
                  .folder = folder_->path()};
  process_ = std::make_unique<Conversation>(command);
  for (const ptx::Function& function : module_->ptx.functions) {
    if (!function.is_kernel) continue;
    std::vector<double> sizes;
    for (const std::uint32_t parameter : function.parameters)
      sizes.push_back(static_cast<double>(function.variables[parameter].size));
    process_->say(Record("kernel").set("symbol", function.name).set_numbers("sizes", sizes).line());
  }
}

HostCall Recorder::read_answer(std::string_view text) const {
  HostCall call;
  KnownMemory memory;
  for (const Record& record : protocol::parse_records(text)) {
    memory.note(record);
    if (record.tag() == "end") call.error_text = plain_error_text(record.text("complaint"));
    const auto signature =
        record.tag() == "launch" ? module_->signatures.find(record.text("symbol")) : module_->signatures.end();
    if (signature == module_->signatures.end() || !signature->second.problem.empty()) continue;
    RecordedLaunch launch{dimensions_in(record, "grid"), dimensions_in(record, "block"),
                          static_cast<std::uint64_t>(std::min(record.number("shared_bytes"), 0x1p40)),
                          record.count("cooperative") != 0, dimensions_in(record, "cluster")};
    // An empty launch does nothing. It results from a size below the launcher's intended minimum.
    if (launch.grid.volume() == 0 || launch.block.volume() == 0) continue;
    while (record.has(std::to_string(launch.parameters.size())))
      launch.parameters.push_back(record.text(std::to_string(launch.parameters.size())));
    if (launch.parameters.size() != signature->second.parameters.size()) continue;
    for (const Slot& slot : signature->second.slots) {
      std::uint64_t address = 0;
      if (slot.is_pointer)
        launch.parameters[slot.parameter].copy(reinterpret_cast<char*>(&address), sizeof address, slot.offset);
      launch.buffers.push_back(memory.at(address));
    }
    call.launches[signature->first] = std::move(launch);
  }
  return call;
}

const HostCall& Recorder::call(const HostFunction& function, const std::vector<Number>& scalars) {
  const auto key = std::pair(function.address, scalars);
  if (const auto known = answers_.find(key); known != answers_.end()) return known->second;
  if (failure_) return *failure_;
  if (!process_) start();
  process_->say(call_record(function, scalars).line());
  std::string heard = "\n";
  while (!heard.ends_with('\n') || heard.rfind("\nend ") == std::string::npos) {
    if (process_->listen(heard, recorder_timeout) == Conversation::Turn::heard) continue;
    return failure_.emplace(HostCall{.error_text = plain_error_text(process_->complaints())});
  }
  return answers_.emplace(key, read_answer(std::string_view(heard).substr(1))).first->second;
}

}  // namespace warpgauge::kernel
