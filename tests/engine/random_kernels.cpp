#include "random_kernels.hpp"

#include <fmt/core.h>

#include <vector>

namespace warpgauge::engine {
namespace {

// The registers %vN hold data. Each %iN is written once, so that it can be hoisted if it depends only on indexes.
class KernelWriter {
 public:
  KernelWriter(std::mt19937& random, bool blocks_overlap)
      : random_(random), blocks_overlap_(blocks_overlap), wildness_(pick({0, 0, 0, 5, 15, 40})) {}

  std::string write() {
    add("ld.param.u64 %a, [first]; ld.param.u64 %b, [second]; mad.lo.u32 %t, %tid.y, %ntid.x, %tid.x;");
    for (u32 i = 0; i < data_registers; ++i) {
      if (!is_wild()) add(fmt::format("mad.lo.u32 %v{}, %t, {}, %ctaid.x;", i, random_() % 100));
    }
    if (!is_wild()) add("mad.lo.u32 %s, %t, 16, tile; st.shared.v4.b32 [%s], {%t, %t, %t, %t}; bar.sync 0;");
    statements(3 + random_() % 8, 0);
    access(true, "global");
    return R"(.version 8.0
      .target sm_90
      .address_size 64
      .file 1 "kernel.cu"
      .entry k(.param .u64 first, .param .u64 second) {
      .reg .pred %p<999>; .reg .b32 %v<8>, %i<999>, %t, %s; .reg .b64 %d<999>, %a, %b, %w;
      .shared .align 16 .b8 tile[4096];
      )" + body_ +
           "}\n";
  }

 private:
  static constexpr u32 data_registers = 4;

  u32 pick(std::initializer_list<u32> choices) { return choices.begin()[random_() % choices.size()]; }
  bool is_wild() { return random_() % 100 < wildness_; }
  std::string data() { return fmt::format("%v{}", random_() % data_registers); }
  void add(const std::string& text) { body_ += fmt::format(".loc 1 {} 0\n{}\n", ++line_, text); }
  /// Adds `opcode result, inputs` with a new result register of this kind, and returns that.
  std::string define(const char* kind, const std::string& opcode, const std::string& inputs) {
    std::string result = fmt::format("%{}{}", kind, registers_++);
    add(fmt::format("{} {}, {};", opcode, result, inputs));
    return result;
  }

  std::string condition() {
    const u32 kind = random_() % 5, limit = pick({1, 5, 32, 40, 64, 100});
    const std::string value = kind == 0   ? define("i", "and.b32", data() + ", 127")
                              : kind == 1 ? define("i", "mad.lo.u32", "%ctaid.x, 3, %t")
                              : kind == 2 ? "%tid.x"
                                          : "%t";
    return define("p", random_() % 2 == 0 ? "setp.lt.u32" : "setp.ge.u32", fmt::format("{}, {}", value, limit));
  }

  // With the thread's own element, accesses of one size never race.
  std::string element(bool writes) {
    if (!is_wild() && (writes || random_() % 3 != 0)) return "%t";
    switch (random_() % 6) {
      case 0:
        return define("i", "xor.b32", fmt::format("%t, {}", pick({1, 7, 32})));
      case 1:
        return define("i", "and.b32", data() + ", 31");
      case 2:
        return define("i", "shr.u32", fmt::format("%t, {}", pick({1, 4, 9})));
      case 3:
        return define("i", "mad.lo.u32", "%tid.x, %ntid.y, %tid.y");
      case 4:
        return define("i", "rem.u32", define("i", "add.u32", "%t, %ctaid.x") + ", 32");
      default:
        return is_wild() ? define("i", "mad.lo.u32", "%ctaid.x, 12, %t") : "%tid.x";
    }
  }

  std::string address(const std::string& space, u32 size, bool writes) {
    const u32 stride = is_wild() ? size * pick({1, 2}) : std::max(size, stride_);
    const std::string offset = fmt::format("{}, {}", element(writes), stride);
    const u32 shift = is_wild() ? size * pick({1, 32}) : 0;
    if (space == "shared") return fmt::format("[{}+{}]", define("i", "mad.lo.u32", offset + ", tile"), shift);
    const u32 pitch = blocks_overlap_ && random_() % 3 == 0 ? 64 : RandomKernel::bytes_per_block;
    std::string within = define("i", "mad.lo.u32", offset + fmt::format(", {}", shift));
    if (!blocks_overlap_) within = define("i", "rem.u32", fmt::format("{}, {}", within, pitch));
    const std::string position = define("i", "mad.lo.u32", fmt::format("%ctaid.x, {}, {}", pitch, within));
    const char* buffer = (writes ? random_() % 4 != 0 : is_wild() || random_() % 8 == 0) ? "%b" : "%a";
    return "[" + define("d", "add.s64", define("d", "mul.wide.s32", position + ", 1") + ", " + buffer) + "]";
  }

  void access(bool writes, const std::string& space) {
    const u32 size = std::min(pick({4, 4, 4, 4, 1, 2, 8, 16}), is_wild() ? 16 : stride_);
    const std::string where = address(space, size, writes);
    const std::string guard = random_() % 6 == 0 ? "@" + condition() + " " : "";
    const bool is_wide = size == 8 && random_() % 2 == 0;
    const std::string type = is_wide    ? "b64"
                             : size > 4 ? fmt::format("v{}.b32", size / 4)
                                        : fmt::format("u{}", 8 * size);
    const std::string value = is_wide ? "%w" : size == 16 ? "{%v0, %v1, %v2, %v3}" : size == 8 ? "{%v2, %v1}" : data();
    const std::string qualifier = space == "global" && random_() % 12 == 0 ? "" : "." + space;
    if (is_wide) add("mov.b64 %w, {%v0, %v3};");
    add(writes ? fmt::format("{}st{}.{} {}, {};", guard, qualifier, type, where, value)
               : fmt::format("{}ld{}.{} {}, {};", guard, qualifier, type, value, where));
    if (is_wide) add("mov.b64 {%v0, %v3}, %w;");
  }

  void branch(u32 depth) {
    const u32 label = line_;
    add(fmt::format("@{} bra else{};", condition(), label));
    statements(1 + random_() % 3, depth + 1);
    add(fmt::format("bra end{0}; else{0}:", label));
    statements(random_() % 2, depth + 1);
    add(fmt::format("end{}:", label));
  }

  // Only a loop that all threads run equally often may have barriers.
  void loop(u32 depth) {
    const bool is_uniform = random_() % 3 != 0;
    const std::string counter = define("i", "and.b32", is_uniform ? "%ntid.z, 3" : data() + ", 3");
    const u32 label = line_;
    add(fmt::format("loop{}:", label));
    statements(1 + random_() % 4, is_uniform ? depth : depth + 1, false);
    add(fmt::format("sub.s32 {0}, {0}, 1;", counter));
    add(fmt::format("@{} bra loop{};", define("p", "setp.ge.s32", counter + ", 0"), label));
  }

  void rare_statement() {
    const u32 kind = random_() % 5;
    if (kind == 0) return add(fmt::format("@{} ret;", condition()));
    if (kind == 1) return add(fmt::format("activemask.b32 %s; shfl.sync.bfly.b32 {}, {}, 1, 31, %s;", data(), data()));
    if (kind == 2) return add("activemask.b32 %s; bar.warp.sync %s;");
    const std::string space = kind == 3 ? "shared" : "global";
    const std::string where = address(space, 4, random_() % 2 == 0);
    add(fmt::format("red.{}.add.u32 {}, {};", space, where, data()));
  }

  /// `depth` counts the divergent branches and loops around the statements.
  void statements(u32 count, u32 depth, bool may_loop = true) {
    for (u32 i = 0; i < count && registers_ < 800; ++i) {
      const u32 kind = random_() % 16;
      if (kind < 7) {
        access(kind % 2 != 0, kind < 4 ? "shared" : "global");
      } else if (kind < 9) {
        const std::string guard = random_() % 4 == 0 ? "@" + condition() + " " : "";
        const char* opcode = random_() % 2 == 0 ? "mad.lo.u32" : "fma.rn.f32";
        add(fmt::format("{}{} {}, {}, {}, %t;", guard, opcode, data(), data(), data()));
      } else if (kind < 12) {
        if (depth == 0 || (is_wild() && is_wild())) add("bar.sync 0;");
      } else if (kind < 14) {
        if (depth < 3) branch(depth);
      } else if (kind == 14) {
        if (may_loop && depth < 2) loop(depth);
      } else {
        rare_statement();
      }
    }
  }

  std::mt19937& random_;
  const bool blocks_overlap_;
  const u32 wildness_;  ///< The percentage of choices that may make the kernel wrong.
  const u32 stride_ = pick({4, 4, 8, 16});
  std::string body_;
  u32 line_ = 0;
  u32 registers_ = 0;
};

}  // namespace

RandomKernel::RandomKernel(std::mt19937& random) {
  constexpr std::array<Dim3, 6> shapes{{{64}, {128}, {256}, {100}, {16, 8}, {12, 10}}};
  block = shapes[random() % shapes.size()];
  blocks = 16 + random() % 16;
  blocks_overlap = random() % 5 == 0;
  ptx = KernelWriter(random, blocks_overlap).write();
}

}  // namespace warpgauge::engine
