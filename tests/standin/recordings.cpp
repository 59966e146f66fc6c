#include "recordings.hpp"

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

namespace standin {
namespace {

using nlohmann::json;

const json& machine() {
  static const json answers = json::parse(std::ifstream(RECORDINGS "/machine.json"));
  return answers;
}

const json& scenario() {
  static const json asked =
      json::parse(std::getenv("STANDIN_SCENARIO") != nullptr ? std::getenv("STANDIN_SCENARIO") : "{}");
  return asked;
}

struct Series {
  std::vector<double> samples;
  std::size_t next = 0;
};

std::map<std::pair<std::string, std::string>, Series> read_series() {
  std::map<std::pair<std::string, std::string>, Series> all;
  std::ifstream file(RECORDINGS "/timing-modes.tsv");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string kernel, way, copy;
    fields >> kernel >> way >> copy;
    all[{kernel, way}].samples.assign(std::istream_iterator<double>(fields), {});
  }
  return all;
}

}  // namespace

int attribute(const std::string& name) { return scenario().value(name, machine()["attributes"].at(name).get<int>()); }
std::string device_name() { return machine()["nvml"]["Name"]; }
std::size_t memory_bytes() { return machine()["nvml"]["MemoryInfo"]["total"]; }

double next_sample_ns(const std::string& kernel, const std::string& way) {
  static auto all = read_series();
  Series& series = all.at({kernel, way});
  return series.samples[series.next++ % series.samples.size()];
}

Load idle() { return {machine()["nvml"]["ClockInfo 1"], machine()["nvml"]["CurrentClocksEventReasons"], 1}; }

Load after_sustained_load(double busy_s) {
  const json& rows = machine()["sustained"];
  std::size_t row = 0;
  while (row + 1 < rows.size() && rows[row][0] < busy_s) ++row;
  return {rows[row][2], rows[row][5], rows[0][1].get<double>() / rows[row][1].get<double>()};
}

std::string scenario_text(const std::string& key, const std::string& fallback) {
  return scenario().value(key, fallback);
}
double scenario_number(const std::string& key, double fallback) { return scenario().value(key, fallback); }

bool scenario_covers(const std::string& key, double position) {
  return scenario().contains(key) && scenario()[key][0] <= position && position < scenario()[key][1];
}

}  // namespace standin
