#pragma once

#include <map>
#include <memory>

#include "base/files.hpp"
#include "profile/collect/pass.hpp"

namespace warpgauge::profile {

/// Reads the rings that the program's processes make in a folder, while they write them.
class Collector {
 public:
  Collector(fs::path folder, Pass& pass);
  ~Collector();

  /// Returns whether there was anything to read.
  bool read_some();
  /// Once no process is left.
  void finish();

 private:
  class Source;

  void look_for_changes();

  fs::path folder_;
  Pass& pass_;
  std::map<fs::path, std::unique_ptr<Source>> sources_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace warpgauge::profile
