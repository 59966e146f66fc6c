// matrix::multiply_accumulate() against the reference, for each GPU, type and instruction set.

#include <fmt/core.h>

#include <cmath>

#include "gpu.hpp"
#include "tensor_reference.hpp"

namespace warpgauge::engine::reference {
namespace {

using matrix::Family;

std::vector<float> floats_of(const std::string& type, const std::vector<u32>& bits) {
  std::vector<float> values(bits.size());
  matrix::to_floats(*matrix::element_named(type), bits.data(), bits.size(), values.data());
  return values;
}

std::vector<u32> computed(const Problem& problem, Isa isa) {
  const Form& form = problem.form;
  const auto element = [](const std::string& type) { return *matrix::element_named(type); };
  const std::vector<float> a = floats_of(form.a, problem.a), b = floats_of(form.b, problem.b),
                           a_scales = floats_of(form.scale, problem.a_scales),
                           b_scales = floats_of(form.scale, problem.b_scales);
  std::vector<u32> sums = problem.c;
  matrix::multiply_accumulate({form.architecture,
                               isa,
                               form.family,
                               {problem.m, problem.n, form.k},
                               element(form.a),
                               element(form.b),
                               element(form.d),
                               element(form.d),
                               problem.saturates,
                               a.data(),
                               b.data(),
                               form.is_sparse ? problem.b_rows.data() : nullptr,
                               form.scale_blocks,
                               a_scales.data(),
                               b_scales.data(),
                               element(form.scale)},
                              sums.data());
  return sums;
}

void expect_as_reference(const Problem& problem, Values values) {
  const Form& form = problem.form;
  const std::vector<u32> expected = problem.result();
  for (const Isa isa : usable_isas()) {
    const std::vector<u32> sums = computed(problem, isa);
    const auto [ours, right] = std::ranges::mismatch(sums, expected);
    if (ours == sums.end()) continue;
    ADD_FAILURE() << fmt::format(
        "sm_{} {} x {} to {}, k {}, sparse {}, values {}, ISA {}: element {} is {:x}, not {:x}", form.architecture,
        form.a, form.b, form.d, form.k, form.is_sparse, static_cast<int>(values), static_cast<int>(isa),
        ours - sums.begin(), *ours, *right);
  }
}

TEST(TensorCore, ConvertsEveryElementExactly) {
  for (const std::string type : {"b1", "u4", "s4", "u8", "s8", "e2m1", "e2m3", "e3m2", "e4m3", "e5m2", "ue8m0", "ue4m3",
                                 "f16", "bf16", "tf32"}) {
    std::vector<u32> bits;
    // The bits above an element are to be ignored, and the count is not a multiple of any vector's width.
    for (u32 i = 0; i < (width_of_type(type) > 8 ? 65539U : 259U); ++i) bits.push_back(i * 0x10001);
    const std::vector<float> values = floats_of(type, bits);
    for (std::size_t i = 0; i < bits.size(); ++i) {
      const double right = decode(type, bits[i]).value();
      ASSERT_TRUE(std::isnan(right) ? std::isnan(values[i]) : values[i] == right) << type << " " << bits[i];
    }
  }
}

TEST(TensorCore, SumsAsTheReferenceDoes) {
  const std::vector<Form> forms{
      {70, Family::wmma, "f16", "f16", "f32", 16, 4, 23},
      {70, Family::wmma, "f16", "f16", "f16", 16, 4, 23},
      {75, Family::mma, "f16", "f16", "f32", 8, 8, 24},
      {80, Family::mma, "bf16", "bf16", "f32", 16, 8, 24},
      {80, Family::mma, "f16", "f16", "f16", 16, 8, 24},
      {86, Family::mma, "tf32", "tf32", "f32", 8, 4, 24},
      {89, Family::mma, "e4m3", "e5m2", "f32", 32, 16, 13},
      {89, Family::mma, "e4m3", "e4m3", "f16", 32, 16, 13},
      {90, Family::mma, "e5m2", "e4m3", "f32", 32, 16, 25},
      {100, Family::mma, "e4m3", "e4m3", "f16", 16, 8, 25},
      {90, Family::wmma, "tf32", "tf32", "f32", 8, 4, 25},
      {90, Family::wgmma, "f16", "f16", "f32", 16, 16, 25},
      {90, Family::wgmma, "f16", "f16", "f16", 16, 16, 25},
      {90, Family::wgmma, "bf16", "bf16", "f32", 16, 16, 25},
      {90, Family::wgmma, "tf32", "tf32", "f32", 8, 8, 25},
      {90, Family::wgmma, "e5m2", "e5m2", "f32", 32, 32, 13},
      {100, Family::tcgen05, "f16", "bf16", "f32", 16, 16, 25},
      {100, Family::tcgen05, "e4m3", "e4m3", "f32", 32, 32, 25},
      {100, Family::tcgen05, "e2m1", "e3m2", "f16", 32, 32, 25},
      {100, Family::tcgen05, "e2m3", "e5m2", "f32", 32, 32, 25, false, 1},
      {100, Family::tcgen05, "e2m1", "e2m1", "f32", 32, 32, 25, false, 1},
      {100, Family::tcgen05, "e2m1", "e2m1", "f32", 64, 64, 35, false, 2},
      {100, Family::tcgen05, "e2m1", "e2m1", "f32", 64, 64, 35, false, 4, "ue4m3"},
      {90, Family::wgmma, "u8", "s8", "s32", 32},
      {80, Family::mma, "s4", "u4", "s32", 64},
  };
  std::mt19937_64 random(1);
  for (Form form : forms) {
    for (const Values values : all_values) {
      for (const bool is_sparse : {false, true}) {
        form.is_sparse = is_sparse;
        Problem problem(form, 8, is_sparse ? 8 : 24, values, random);
        problem.saturates = form.d == "s32" && is_sparse;
        expect_as_reference(problem, values);
      }
    }
  }
}

TEST(TensorCore, TakesTheLargestShapes) {
  std::mt19937_64 random(2);
  const Values values = Values::ordinary;
  expect_as_reference({{90, Family::wgmma, "bf16", "bf16", "f32", 16, 16, 25}, 8, 256, values, random}, values);
  expect_as_reference({{100, Family::tcgen05, "e4m3", "e4m3", "f32", 32, 32, 25, true, 1}, 8, 136, values, random},
                      values);
  expect_as_reference({{100, Family::tcgen05, "tf32", "tf32", "f32", 8, 8, 25}, 128, 16, values, random}, values);
  expect_as_reference({{90, Family::wgmma, "b1", "b1", "s32", 256}, 8, 24, values, random}, values);
}

}  // namespace
}  // namespace warpgauge::engine::reference
