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
    bool is_cut_off = false;  ///< It ends inside quotes.

    /// Empty for no column, and past the end of a short row.
    [[nodiscard]] std::string_view at(std::optional<std::size_t> column) const;
  };

  /// The heading is the first line with all of `required`. Null where there is none. A row is any later line
  /// with several cells.
  static std::optional<CsvTable> find(std::string_view text, const std::string& file,
                                      const std::vector<std::string_view>& required);

  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
  /// Throws unless the row has every cell, or those through `last`.
  void require_whole(const Row& row, std::optional<std::size_t> last = std::nullopt) const;
  /// The cell under that heading. Throws where it is empty.
  [[nodiscard]] std::string kernel_name(const Row& row, std::string_view name) const;

  std::vector<std::string> heading;
  std::vector<Row> rows;
};

/// "1,234.5" or "1.2e+03". Null for "", "n/a" and "nan"; all else that is no number of at least 0 is an error.
std::optional<double> read_cell_number(std::string_view cell, std::string_view name, const Place& place);

}  // namespace warpgauge::kernel
