#include "gpu.hpp"
#include "ptx/linker.hpp"
#include "ptx/parser.hpp"

namespace warpgauge::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string header = ".version 8.0\n.target sm_80\n.address_size 64\n";

TEST(Parser, ResolvesNamesThroughScopesAndKeepsUnknownInstructions) {
  const ptx::Module module = ptx::parse(header + R"(.entry k() .maxntid 64, 2 {
    .reg .b32 x; .reg .pred %p<2>;
    { .reg .b32 x; done: @!%p1 future.op.L2::64B x, [x+-4], {x, 0f3F800000}, done; }
    done: mov.b32 x, (1 << 4) + 2; })");
  const ptx::Function& kernel = module.functions.at(0);
  const ptx::Instruction& unknown = kernel.body.at(0);
  EXPECT_EQ(kernel.max_threads, (Dim3{64, 2, 1}));
  EXPECT_EQ(unknown.form(), "future.op.L2::64B");
  EXPECT_TRUE(unknown.guard->negated);
  EXPECT_EQ(unknown.operands[1].value, -4);
  EXPECT_EQ(kernel.labels[unknown.operands[3].index].instruction, 0U);
  EXPECT_NE(unknown.operands[0].index, kernel.body[1].operands[0].index);
  EXPECT_EQ(kernel.body[1].operands[1].value, 18);
}

TEST(Parser, ReadsInitializers) {
  const ptx::Module module =
      ptx::parse(header + ".global .u8 a[2][3] = {{1}, {2, 3}};\n.global .u64 p = generic(a)+4;");
  EXPECT_THAT(module.variables[0].initializer, ElementsAre(1, 0, 0, 2, 3, 0));
  EXPECT_EQ(module.variables[1].relocations.at(0).addend, 4);
}

TEST(Parser, NamesTheLineOfDamage) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{{".entry k() { mov.b32", "the text ends"},
                                                        {".entry k() { bra nowhere; }", "nowhere is not declared"},
                                                        {".global .u32 a[2] = {1, 2, 3};", "longer than the variable"},
                                                        {".global .u64 a[99999999999][99999999999];", "larger than"},
                                                        {".entry k() { .reg .b32 %r<99999999>; }", "more than"},
                                                        {".entry k() " + std::string(100, '{'), "nest too deeply"},
                                                        {".global .u32 a = 1 / 0;", "divides by zero"},
                                                        {"\x01", "stray byte"}}) {
    try {
      ptx::parse(header + text, "damaged.ptx");
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_THAT(error.message(), HasSubstr(message));
      EXPECT_EQ(error.place(), (Place{"damaged.ptx", 4}));
    }
  }
}

TEST(Linker, JoinsDefinitionsAndKeepsPrivateNamesApart) {
  std::vector<ptx::Module> modules;
  modules.push_back(ptx::parse(header + R"(.global .u32 own = 7;
    .visible .func (.param .b32 result) get() { .reg .b32 r; ld.global.u32 r, [own]; st.param.b32 [result], r; })"));
  modules.push_back(
      ptx::parse(kernel_with(".param .b32 got; call (got), get, (); ld.param.b32 %r0, [got];"
                             "ld.global.u32 %r1, [own]; st.global.v2.u32 [%a], {%r0, %r1};",
                             ".global .u32 own = 9; .extern .func (.param .b32 result) get();")));
  Gpu gpu(header);
  gpu.module = gpu.engine.load(ptx::link(std::move(modules)));
  const auto out = gpu.zeros<int>(2);
  expect_clean(gpu.run("k", {{1}, {1}}, out));
  EXPECT_THAT(copy_of(out), ElementsAre(7, 9));
}

// Forms that the H100's recording lacks. Each leaves its result in %r0.
TEST(Instructions, GiveWhatThePtxManualSays) {
  for (const auto& [body, expected] : std::vector<std::pair<std::string, u32>>{
           {"add.cc.u32 %r1, -1, 2; addc.u32 %r0, %r1, 10;", 12},
           {"sub.cc.u32 %r1, 1, 2; subc.u32 %r0, 10, 3;", 6},
           {"mad.lo.cc.u32 %r1, -1, 2, 5; madc.hi.u32 %r0, -1, 2, 0;", 2},
           {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96;", 0x96},
           {"fns.b32 %r0, 0xaaaaaaaa, 2, 2;", 5},
           {"cvt.pack.sat.u8.s32.b32 %r0, 300, -5, 0x1234;", 0x1234ff00},
           {"setp.lt.s32 %p0|%p1, 2, 1; selp.u32 %r0, 1, 2, %p1;", 1},
           {"slct.u32.s32 %r0, 1, 2, -1;", 2},
           {"mov.b64 {%h0, %h1, %h2, %h3}, 0x0004000300020001; mov.b32 %r0, {%h3, %h1};", 0x00020004},
           {"add.s16x2 %r0, 0x0001ffff, 0x00010002;", 0x00020001},
           {"list: .branchtargets a, b; mov.u32 %r1, 1; brx.idx %r1, list; a: trap; b: mov.u32 %r0, 8;", 8},
           {"mov.u32 %r1, 0f3F800001; mul.f32 %r2, %r1, %r1; sub.f32 %r0, %r2, 0f3F800002;", 0x28800000}}) {
    Gpu gpu(kernel_with(body + "st.global.u32 [%a], %r0;"));
    const auto out = gpu.zeros<u32>(1);
    expect_clean(gpu.run("k", {{1}, {1}}, out));
    EXPECT_EQ(out[0], expected) << body;
  }
}

TEST(DeviceMemory, KeepsItsLimitAndCarriesInitializationThroughCopies) {
  DeviceMemory memory(1000, true);
  const Address from = memory.allocate(400, MemoryKind::device).value();
  const Address to = memory.allocate(400, MemoryKind::device).value();
  EXPECT_FALSE(memory.allocate(400, MemoryKind::device));
  EXPECT_FALSE(memory.allocate(~u64{0}, MemoryKind::device));
  memory.mark_initialized(from, 100);
  memory.mark_initialized(to, 400);
  EXPECT_FALSE(memory.first_uninitialized(to, 400));
  memory.copy(reinterpret_cast<void*>(to + 8), reinterpret_cast<void*>(from), 200);
  EXPECT_EQ(memory.first_uninitialized(to, 400), to + 108);
  EXPECT_TRUE(memory.free(from));
  EXPECT_FALSE(memory.free(from));
  EXPECT_TRUE(memory.find_freed(from + 399));
  EXPECT_TRUE(memory.allocate(400, MemoryKind::device));
}

}  // namespace
}  // namespace warpgauge::engine
