#include "engine/program/register_allocation.hpp"

#include <algorithm>
#include <queue>
#include <utility>

namespace warpgauge::engine {
namespace {

// Each lane writes only its own part of a register, so ordinary single-thread liveness analysis is correct however the
// warp diverges.
struct Lifetime {
  /// An inclusive range of ops, so a result never shares a slot with an input of its own op.
  u32 first = ~u32{0};
  u32 last = 0;
  u32 first_live = ~u32{0};        ///< The first op before which it holds a value that may be read.
  std::vector<u32> read_first_in;  ///< Blocks.
  std::vector<u32> written_in;
  bool live_on_entry = false;

  void include(u32 op, bool is_live_before = true) {
    first_live = std::min(first_live, is_live_before ? op : op + 1);
    first = std::min(first, op);
    last = std::max(last, op);
  }
};

std::vector<Lifetime> scan_blocks(const Function& function, const std::vector<VirtualRegister>& registers,
                                  const ControlFlow& flow, const std::vector<OpRange>& ranges) {
  std::vector<Lifetime> lifetimes(registers.size());
  for (const u32 block : flow.order) {
    const auto ends_with_block = [&](const std::vector<u32>& blocks) {
      return !blocks.empty() && blocks.back() == block;
    };
    for (u32 op = ranges[block].begin; op < ranges[block].end; ++op) {
      const OpInfo& info = function.infos[op];
      const auto read = [&](const Operand& operand) {
        if (registers[operand.reg].fixed_slot) return;
        Lifetime& lifetime = lifetimes[operand.reg];
        lifetime.include(op);
        if (!ends_with_block(lifetime.written_in) && !ends_with_block(lifetime.read_first_in))
          lifetime.read_first_in.push_back(block);
      };
      if (info.guard) read(*info.guard);
      for (const Operand& operand : info.operands) {
        if (operand.role != Operand::Role::write) read(operand);
      }
      for (const Operand& operand : info.operands) {
        if (operand.role != Operand::Role::write) continue;
        Lifetime& lifetime = lifetimes[operand.reg];
        lifetime.include(op, false);
        const bool replaces = !ranges[block].guarded[op - ranges[block].begin] || registers[operand.reg].is_temporary;
        if (replaces && !ends_with_block(lifetime.written_in)) lifetime.written_in.push_back(block);
      }
    }
  }
  return lifetimes;
}

// Walks back from each register's reads until it meets the writes.
void extend_across_blocks(std::vector<Lifetime>& lifetimes, const ControlFlow& flow,
                          const std::vector<OpRange>& ranges) {
  std::vector<std::vector<u32>> predecessors(flow.blocks.size());
  for (const u32 block : flow.order) {
    for (const u32 successor : flow.blocks[block].successors) predecessors[successor].push_back(block);
  }
  std::vector<u32> writes(flow.blocks.size());
  std::vector<u32> live_in(flow.blocks.size());
  for (u32 reg = 1; reg < lifetimes.size(); ++reg) {
    Lifetime& lifetime = lifetimes[reg];
    for (const u32 block : lifetime.written_in) writes[block] = reg;
    std::vector<u32> pending = std::move(lifetime.read_first_in);
    while (!pending.empty()) {
      const u32 block = pending.back();
      pending.pop_back();
      if (std::exchange(live_in[block], reg) == reg) continue;
      lifetime.include(ranges[block].begin);
      lifetime.live_on_entry |= block == flow.order.front();
      for (const u32 predecessor : predecessors[block]) {
        lifetime.include(ranges[predecessor].end - 1);
        if (writes[predecessor] != reg) pending.push_back(predecessor);
      }
    }
  }
}

class SlotPool {
 public:
  Operand take(Width width) {
    std::vector<Operand>& free = free_[static_cast<std::size_t>(width)];
    if (free.empty()) {
      // Predicates are packed into rows of their own.
      const u32 bytes = bytes_of(width);
      const u32 whole = std::max<u32>(bytes, sizeof(RegisterRow));
      for (u32 offset = whole; offset != 0; offset -= bytes)
        free.push_back({Slot(OperandBank::frame, size_ + offset - bytes), 0, width});
      size_ += whole;
    }
    Operand slot = free.back();
    free.pop_back();
    if (slot.reg == 0) slot.reg = ++count_;
    return slot;
  }
  void give_back(const Operand& slot) { free_[static_cast<std::size_t>(slot.width)].push_back(slot); }

  [[nodiscard]] u32 rows() const { return size_ / sizeof(RegisterRow); }
  [[nodiscard]] u32 count() const { return count_; }

 private:
  std::array<std::vector<Operand>, 3> free_;
  u32 size_ = 0;
  u32 count_ = 0;
};

}  // namespace

std::vector<bool> find_live_on_entry(const Function& function, const std::vector<VirtualRegister>& registers,
                                     const ControlFlow& flow, const std::vector<OpRange>& ranges) {
  std::vector<Lifetime> lifetimes = scan_blocks(function, registers, flow, ranges);
  extend_across_blocks(lifetimes, flow, ranges);
  std::vector<bool> is_live(lifetimes.size());
  for (std::size_t reg = 0; reg < lifetimes.size(); ++reg) is_live[reg] = lifetimes[reg].live_on_entry;
  return is_live;
}

void allocate_registers(Function& function, const std::vector<VirtualRegister>& registers, const ControlFlow& flow,
                        const std::vector<OpRange>& ranges) {
  std::vector<Lifetime> lifetimes = scan_blocks(function, registers, flow, ranges);
  extend_across_blocks(lifetimes, flow, ranges);

  std::vector<std::pair<u32, u32>> by_start;
  for (u32 reg = 1; reg < lifetimes.size(); ++reg) {
    if (lifetimes[reg].first <= lifetimes[reg].last) by_start.emplace_back(lifetimes[reg].first, reg);
  }
  std::sort(by_start.begin(), by_start.end());
  std::priority_queue<std::pair<u32, u32>, std::vector<std::pair<u32, u32>>, std::greater<>> by_end;
  std::vector<Operand> slots(registers.size());
  SlotPool pool;
  for (const auto& [start, reg] : by_start) {
    for (; !by_end.empty() && by_end.top().first < start; by_end.pop()) pool.give_back(slots[by_end.top().second]);
    slots[reg] = pool.take(registers[reg].width);
    by_end.emplace(lifetimes[reg].last, reg);
    function.live_ranges.push_back({slots[reg], lifetimes[reg].first_live, lifetimes[reg].last});
    if (lifetimes[reg].live_on_entry) function.read_before_written.push_back(slots[reg]);
  }
  function.register_rows = pool.rows();
  function.register_count = pool.count();
  for (u32 reg = 1; reg < registers.size(); ++reg) {
    if (const std::optional<Slot>& fixed = registers[reg].fixed_slot) slots[reg] = {*fixed, ++function.register_count};
  }

  const auto place = [&](Operand& operand) {
    if (operand.reg == 0) return;
    operand.slot = slots[operand.reg].slot;
    operand.reg = slots[operand.reg].reg;
  };
  for (OpInfo& info : function.infos) {
    if (info.guard) place(*info.guard);
    std::for_each(info.operands.begin(), info.operands.end(), place);
  }
}

}  // namespace warpgauge::engine
