// Links: wg_target
// What another machine sends: frames, and the survey in one of them.

#include <cstdint>
#include <stdexcept>
#include <string>

#include "protocol/frame.hpp"
#include "target/remote/bootstrap.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  try {
    while (const auto frame = warpgauge::protocol::take_frame(bytes)) warpgauge::target::read_survey(frame->body);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): refusing bad input is right.
  }
  return 0;
}
