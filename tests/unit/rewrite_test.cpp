#include "agent/rewrite/rewrite.hpp"

#include <gtest/gtest.h>

namespace warpgauge::agent {
namespace {

struct Counted {
  std::string precision;
  unsigned flops = 0;
  bool misses = false;
  bool operator==(const Counted&) const = default;
};

Counted counted(const std::string& instruction) {
  constexpr std::string_view probes = ".func warpgauge_observe() {\n}\n.func warpgauge_compute() {\n}\n";
  const std::string ptx = ".version 8.8\n.target sm_100a\n.address_size 64\n.entry k() {\n.reg .b32 %r;\n" +
                          instruction + " %r, %r, %r, %r;\n}\n";
  std::vector<Site> sites;
  const bool misses = rewrite(ptx, probes, ~0U, sites).kernels.at("k");
  return {sites.back().instruction, sites.back().flops, misses};
}

TEST(Rewrite, CountsAThreadsShareOfEachKindOfMatrixProduct) {
  const std::string aligned = ".sync.aligned.";
  EXPECT_EQ(counted("mma" + aligned + "m16n8k16.row.col.f32.bf16.bf16.f32"), (Counted{"bf16", 128}));
  EXPECT_EQ(counted("mma.sp" + aligned + "m16n8k32.row.col.f32.f16.f16.f32"), (Counted{"fp16", 128}));
  EXPECT_EQ(counted("mma.sp::ordered_metadata" + aligned + "m16n8k32.row.col.f32.f16.f16.f32"), (Counted{"fp16", 128}));
  EXPECT_EQ(counted("mma" + aligned + "m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32"), (Counted{"fp8", 256}));
  EXPECT_EQ(counted("mma" + aligned + "m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"),
            (Counted{"fp4", 512}));
  EXPECT_EQ(counted("tcgen05.mma.cta_group::1.kind::f16"), (Counted{"", 0, true}));
}

}  // namespace
}  // namespace warpgauge::agent
