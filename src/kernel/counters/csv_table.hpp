#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace warpgauge::kernel {

/// The table in a profiler's output. What stands before its heading, or between its rows, may be the profiler's log
/// or the profiled program's own output.
class CsvTable {
 public:
  struct Row {
    std::vector<std::string> cells;
    Place place;

    /// Empty for no column, and past the end of a short row.
    [[nodiscard]] std::string_view at(std::optional<std::size_t> column) const;
  };

  /// The heading is the first line with all of `required`. Null where there is none. A row is a later line that
  /// has a cell for the first of them and one more. One that ends inside quotes was cut off, which is an error.
  static std::optional<CsvTable> find(std::string_view text, const std::string& file,
                                      const std::vector<std::string_view>& required);

  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
  /// For formats whose rows all have every cell.
  void require_whole(const Row& row) const;

  std::vector<std::string> heading;
  std::vector<Row> rows;
};

/// "1,234.5" or "1.2e+03". Null for "", "n/a" and "nan"; all else that is no number of at least 0 is an error.
std::optional<double> read_cell_number(std::string_view cell, std::string_view name, const Place& place);

}  // namespace warpgauge::kernel
