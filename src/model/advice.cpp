#include "model/advice.hpp"

#include <fmt/format.h>

#include "model/suite.hpp"

namespace warpgauge {

std::string Advice::where() const {
  if (!node.empty()) return Diagnosis{.node = node, .gpu = gpu, .peer = peer}.place();
  std::string text = place.text();
  if (!operator_name.empty()) text = text.empty() ? operator_name : operator_name + " at " + text;
  if (text.empty()) text = kernel;
  if (rank) return fmt::format("{}{}rank {}", text, text.empty() ? "" : " on ", *rank);
  if (text.empty()) text = subject;
  return gpu ? fmt::format("{} on GPU {}", text, *gpu) : text;
}

}  // namespace warpgauge
