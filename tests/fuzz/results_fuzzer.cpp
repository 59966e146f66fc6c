// Links: wg_kernel wg_report
// A stored result is read, compared with itself, and written in every format.

#include <cstdint>
#include <string>

#include "kernel/compare/stored_runs.hpp"
#include "model/result_reading.hpp"
#include "report/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpgauge;
  try {
    KernelReport both{read_results(std::string(data, data + size), {})};
    // Reports quote the source lines of findings, and the fuzzer must not pick the files that are opened.
    for (TestResult& result : both.results) {
      result.file = "absent.cu";
      for (Finding& finding : result.findings) finding = {finding.kind, finding.severity, finding.message};
    }
    both.rankings = kernel::compare_with_stored({"before", both.results}, both.results, kernel::Limits());
    for (const report::Format& format : report::formats) format.write(both);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): refusing bad input is right.
  }
  return 0;
}
