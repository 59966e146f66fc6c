#include "advice/rules/server_views.hpp"

#include <cmath>
#include <numeric>

namespace warpgauge::advice {

std::vector<const LoadResult*> meant_loads(const Results& results) {
  std::vector<const LoadResult*> loads;
  if (results.server == nullptr) return loads;
  const ServeRun& run = *results.server;
  for (const LoadResult& load : run.results) {
    const bool was_cut_short = load.count(RequestRecord::Ending::cancelled) > 0;
    if (!was_cut_short && (!run.searched || !run.best || load.meets(run.slo))) loads.push_back(&load);
  }
  return loads;
}

Advice about(const ServeRun& run, const LoadResult& load, const std::string& rule) {
  return {.rule = rule, .subject = run.model + " at " + load.load.text()};
}

double mean_ns(const LoadResult& load, LoadResult::Latency latency) {
  const std::vector<double> samples = load.samples_ns(latency);
  return samples.empty() ? NAN
                         : std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

Gain latency_gain(const LoadResult& load, double saved_ns) {
  return {"latency", saved_ns / mean_ns(load, LoadResult::Latency::e2e), saved_ns, "ns"};
}

bool is_short_of_cache(const LoadResult& load) {
  return load.server.preemptions > 0 || (load.server.most_cache_use >= 0.95 && load.server.most_waiting > 0);
}

}  // namespace warpgauge::advice
