// Statistics, number formats, fills and tolerances. The properties are seeded.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "kernel/check/tolerance.hpp"
#include "protocol/fill.hpp"
#include "stats/stopping_rule.hpp"
#include "stats/summary.hpp"

namespace warpgauge {
namespace {

using protocol::Scalar;

TEST(Summary, IntervalUsesTheTabulatedRanks) {
  std::vector<double> samples(100);
  std::iota(samples.rbegin(), samples.rend(), 1);
  const stats::Summary summary = stats::summarize(samples, 0);
  EXPECT_EQ(summary.median, 50.5);
  EXPECT_EQ(summary.median_interval->low, 40);
  EXPECT_EQ(summary.median_interval->high, 61);
  EXPECT_FALSE(stats::summarize({1, 2, 3, 4, 5}, 0).median_interval);
  EXPECT_EQ(stats::summarize({1, 2, 3, 4, 5, 6}, 0).median_interval->high, 6);
}

TEST(Summary, TiedSamplesStillGiveAnIntervalOfOneTick) {
  const auto interval = stats::summarize(std::vector<double>(50, 3104), 32).median_interval;
  EXPECT_EQ(interval->high - interval->low, 32);
}

TEST(StoppingRule, IntervalsCoverTheTrueMedianOfSkewedTimes) {
  std::mt19937 generator(1);
  std::lognormal_distribution<double> time(std::log(1e5), 0.03);
  int covered = 0;
  constexpr int trials = 300;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> samples;
    while (!stats::StoppingRule(0, 5).verdict(samples, 32, 0)) {
      for (int i = 0; i < 10; ++i) samples.push_back(std::round(time(generator) / 32) * 32);
    }
    const auto interval = *stats::summarize(samples, 32).median_interval;
    EXPECT_LE(interval.high - interval.low, 1010);
    covered += interval.low <= 1e5 && 1e5 <= interval.high ? 1 : 0;
  }
  EXPECT_GE(covered, 0.92 * trials);
}

TEST(StoppingRule, NamesWhyItStopped) {
  EXPECT_STREQ(*stats::StoppingRule(2, 5).verdict({1, 9}, 0, 0), "runs");
  EXPECT_FALSE(stats::StoppingRule(3, 5).verdict({1, 9}, 0, 99));
  EXPECT_STREQ(*stats::StoppingRule(0, 5).verdict({1, 9}, 0, 6), "time-limit");
}

TEST(Scalars, EverySixteenBitFloatSurvivesARoundTripAndTiesGoToEven) {
  for (const Scalar type : {Scalar::f16, Scalar::bf16}) {
    for (std::uint16_t bits = 0, next = 1; bits != 0xffff; ++bits, ++next) {
      const double value = load(type, &bits), above = load(type, &next);
      if (std::isnan(value)) continue;
      std::uint16_t stored = 0;
      store(type, value, &stored);
      ASSERT_EQ(stored, bits);
      if (type == Scalar::bf16) {
        ASSERT_EQ(value, std::bit_cast<float>(std::uint32_t{bits} << 16));
      }
      if (!std::isfinite(above)) continue;
      store(type, (value + above) / 2, &stored);
      ASSERT_EQ(stored, bits % 2 == 0 ? bits : next);
    }
  }
  const std::uint16_t one = 0x3c00, smallest = 1;
  EXPECT_EQ(load(Scalar::f16, &one), 1);
  EXPECT_EQ(load(Scalar::f16, &smallest), 0x1p-24);
  EXPECT_EQ(highest(Scalar::f16), 65504);
}

TEST(Fill, IsSeededSignedAndRotatesWholeElements) {
  protocol::BufferPlan plan{"x", {4, {{Scalar::f32, 0}}}, 1000};
  const std::string first = initial_content(plan, {1});
  EXPECT_EQ(first, initial_content(plan, {1}));
  EXPECT_NE(first, initial_content(plan, {2}));
  const std::uint64_t moved = rotation_bytes(plan, 5);
  EXPECT_TRUE(moved > 0 && moved % 4 == 0);
  EXPECT_EQ(initial_content(plan, {1, false, 5}), first.substr(moved) + first.substr(0, moved));
  plan.parameter = 1;
  EXPECT_NE(first, initial_content(plan, {1}));
}

TEST(Fill, PoisonIsNotANumberInEveryFloatType) {
  for (const Scalar type : {Scalar::f16, Scalar::bf16, Scalar::f32, Scalar::f64}) {
    const protocol::BufferPlan plan{"x", {traits(type).size, {{type, 0}}}, 1, {protocol::Fill::Kind::poison}};
    EXPECT_TRUE(std::isnan(load(type, initial_content(plan, {0}).data())));
    EXPECT_TRUE(std::isnan(load(type, initial_content(plan, {0, true}).data())));
    EXPECT_NE(initial_content(plan, {}), initial_content(plan, {0, true}));
  }
}

TEST(Tolerance, AllowsAnyOrderOfASumButNotALostTerm) {
  std::mt19937 generator(2);
  for (const float low : {-1.0F, 0.0F}) {
    for (const int length : {16, 1000, 20000}) {
      std::uniform_real_distribution<float> draw(low, 1);
      std::vector<double> exact(100), rounded(100);
      double squares = 0, mean = 0;
      for (std::size_t output = 0; output < exact.size(); ++output) {
        float sum = 0;
        for (int i = 0; i < length; ++i) {
          const float term = draw(generator);
          sum += term;
          exact[output] += term;
        }
        rounded[output] = sum;
        squares += exact[output] * exact[output] / 100;
        mean += exact[output] / 100;
      }
      const kernel::OutputProfile profile{std::sqrt(squares), std::sqrt(squares - mean * mean), 1.0 * length};
      const kernel::Tolerance tolerance = kernel::choose_tolerance(Scalar::f32, profile, {}, {});
      for (std::size_t output = 0; output < exact.size(); ++output) {
        const double allowed = tolerance.atol + tolerance.rtol * std::abs(exact[output]);
        EXPECT_LE(std::abs(rounded[output] - exact[output]), allowed);
        EXPECT_LT(allowed, 0.5);
      }
    }
  }
}

}  // namespace
}  // namespace warpgauge
