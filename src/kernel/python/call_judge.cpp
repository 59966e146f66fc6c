#include "kernel/python/call_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernel/check/values.hpp"
#include "kernel/python/tensor_types.hpp"

namespace warpgauge::kernel {
namespace {

bool same_tensors(const std::vector<TensorRecord>& a, const std::vector<TensorRecord>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const TensorRecord& x, const TensorRecord& y) {
    return x.name == y.name && x.type == y.type && x.shape == y.shape;
  });
}

std::string tensors_text(const std::vector<TensorRecord>& tensors) {
  std::vector<std::string> parts;
  for (const TensorRecord& tensor : tensors) {
    const std::string name = tensors.size() == 1 ? "" : tensor.name + ": ";
    std::string sizes;
    for (const std::uint64_t size : tensor.shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
    parts.push_back(fmt::format("{}{}[{}]", name, tensor.type, sizes));
  }
  return parts.empty() ? "nothing" : join(parts, ", ");
}

std::optional<Finding> check_layout(const CallRecord& actual, const CallRecord& expected) {
  if (!same_tensors(actual.inputs, expected.inputs)) {
    return Finding{.kind = FindingKind::program_failed,
                   .message = "the kernel's report names other inputs than it was given"};
  }
  if (!same_tensors(actual.outputs, expected.outputs)) {
    return Finding{.kind = FindingKind::wrong_result,
                   .message = fmt::format("the kernel returns {}, where the reference returns {}",
                                          tensors_text(actual.outputs), tensors_text(expected.outputs))};
  }
  for (std::size_t i = 0; i < actual.outputs.size(); ++i) {
    const TensorRecord &ours = actual.outputs[i], &theirs = expected.outputs[i];
    // A reference is free to compute on the host.
    if (ours.device == theirs.device || theirs.device == "cpu") continue;
    return Finding{
        .kind = FindingKind::wrong_result,
        .message = fmt::format("{} is on the {}, and the reference's is on the GPU", ours.name, ours.device)};
  }
  return std::nullopt;
}

BufferRole tensor_role(const TensorRecord& tensor) {
  const protocol::Element element = tensor_element(tensor.type);
  using Names = std::vector<std::string>;
  return {tensor.name, element, element.fields.size() == 1 ? Names{""} : Names{"real", "imag"}, tensor.shape};
}

std::vector<BufferRole> tensor_roles(const std::vector<CallPair>& calls, const std::vector<AppliedTolerance>& least) {
  const CallRecord& first = *calls.front().actual;
  std::vector<BufferRole> roles;
  roles.reserve(first.inputs.size() + first.outputs.size());
  for (const TensorRecord& input : first.inputs) roles.emplace_back(tensor_role(input)).is_read = true;
  for (std::size_t i = 0; i < first.outputs.size(); ++i) {
    BufferRole& role = roles.emplace_back(tensor_role(first.outputs[i]));
    role.is_poisoned = true;
    role.unwritten_hint = "if that is meant, make it with torch.zeros";
    for (const CallPair& call : calls) {
      if (call.expected != nullptr)
        role.reference_error = std::max(role.reference_error, call.expected->outputs[i].rounding_error);
    }
  }
  for (BufferRole& role : roles) {
    // Only the reference says how long the sums are, so a kernel cannot loosen its own tolerance.
    if (calls.front().expected != nullptr) role.sum_length = calls.front().expected->longest_sum;
    for (const AppliedTolerance& each : least) {
      if (each.buffer == role.name) role.least_tolerance = {each.rtol, each.atol};
    }
  }
  return roles;
}

Contents contents_after(const CallRecord& call) {
  Contents contents;
  for (const auto* tensors : {&call.inputs, &call.outputs}) {
    for (const TensorRecord& tensor : *tensors) contents.emplace_back(*tensor.after);
  }
  return contents;
}

/// fp8 values are compared bytewise, so an expected value is replaced by the actual one if the two are adjacent.
void allow_for_fp8_rounding(const CallRecord& call, Contents& expected_contents) {
  std::size_t index = 0;
  for (const auto* tensors : {&call.inputs, &call.outputs}) {
    for (const TensorRecord& tensor : *tensors) {
      Content& content = expected_contents[index++];
      if (!tensor.type.starts_with("float8_e4m3") && !tensor.type.starts_with("float8_e5m2")) continue;
      std::string expected(content.at(0), content.size());
      // An input that the reference leaves alone must stay exactly as it is.
      if (tensors == &call.inputs && expected == *tensor.before) continue;
      for (std::size_t i = 0; i < std::min(expected.size(), tensor.after->size()); ++i) {
        if (are_fp8_neighbours(tensor.type, expected[i], (*tensor.after)[i])) expected[i] = (*tensor.after)[i];
      }
      content = Content(std::move(expected));
    }
  }
}

Observation observe(const CallPair& call) {
  Observation observation{.inputs = call.inputs, .actual = contents_after(*call.actual)};
  if (call.expected != nullptr) {
    observation.expected = contents_after(*call.expected);
    allow_for_fp8_rounding(*call.actual, observation.expected);
  }
  for (const TensorRecord& input : (call.expected != nullptr ? call.expected : call.actual)->inputs) {
    observation.initial.emplace_back(*input.before);
  }
  for (const TensorRecord& output : call.actual->outputs) {
    const protocol::Element element = tensor_element(output.type);
    observation.initial.emplace_back(

        poison_content(element, output.after->size() / element.size, call.inputs.other_poison));
  }
  return observation;
}

}  // namespace

bool same_layout(const CallRecord& a, const CallRecord& b) {
  return same_tensors(a.inputs, b.inputs) && same_tensors(a.outputs, b.outputs);
}

Judgement judge_calls(const std::vector<CallPair>& calls, const Settings& settings,
                      const std::vector<AppliedTolerance>& least) {
  std::vector<Observation> observations;
  for (const CallPair& call : calls) {
    if (auto finding = call.expected == nullptr ? std::nullopt : check_layout(*call.actual, *call.expected)) {
      return {{std::move(*finding)}};
    }
    observations.push_back(observe(call));
  }
  return judge_buffers(tensor_roles(calls, least), settings, observations);
}

double non_finite_share(const CallRecord& call) {
  double count = 0, of = 0;
  for (const auto* tensors : {&call.inputs, &call.outputs}) {
    for (const TensorRecord& tensor : *tensors) {
      const protocol::Element element = tensor_element(tensor.type);
      if (tensor.before == tensor.after || !is_float(element.fields[0].type)) continue;
      const Content content(*tensor.after);
      const Values values(element, content);
      for (std::size_t i = 0; i < values.size(); ++i) count += std::isfinite(values[i]) ? 0 : 1;
      of += static_cast<double>(values.size());
    }
  }
  return count / std::max(of, 1.0);
}

}  // namespace warpgauge::kernel
