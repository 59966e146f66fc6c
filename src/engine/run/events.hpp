#pragma once

// The events that the interpreter emits while it runs a block. A check observes them through the block's ObserverList.
//
// An event describes one instruction of one warp, with a mask of the lanes that take part. Unless its comment says
// otherwise, it is emitted before the instruction takes effect, and after its addresses have passed the bounds check.
// The references in an event are valid only during the call.

#include <functional>
#include <span>

#include "engine/memory/block_pattern.hpp"
#include "engine/memory/request.hpp"
#include "engine/memory/tensor_memory.hpp"
#include "engine/program/program.hpp"
#include "engine/run/warp.hpp"
#include "engine/run/warpgroups.hpp"

namespace warpgauge::engine {

class Block;
struct CollectiveExchange;
struct Frame;

namespace matrix {
class SharedMatrix;
}

/// Who makes an access. All but the first are asynchronous, and the comments say what shows that they have finished.
enum class Agent : u8 {
  thread,
  async_copy,    ///< cp.async: a wait for its group or its mbarrier.
  bulk_copy,     ///< A bulk copy into shared memory, or clusterlaunchcontrol: its mbarrier.
  remote_store,  ///< st.async or red.async: its mbarrier.
  bulk_group,    ///< A bulk copy to global memory: a wait for its group.
  wgmma,         ///< A wait for its group, by any warp of the warpgroup.
  tensor_core,   ///< tcgen05.mma or tcgen05.cp: the mbarrier of a later tcgen05.commit.
  tensor_load,   ///< tcgen05.wait::ld, or a use of the result.
  tensor_store,  ///< tcgen05.wait::st.
};

/// What an arrival at a barrier publishes.
enum class ReleaseKind : u8 {
  plain,        ///< All that the lanes have done.
  relaxed,      ///< Their writes are left out, unless a fence has followed them.
  tensor_core,  ///< The same as plain, and also the completion of their tcgen05 operations.
};

namespace mbarrier {
enum Action : u32 {
  initialize,
  invalidate,
  arrive,
  arrive_and_drop,
  expect_bytes,
  complete_bytes,
  wait_for_token,
  wait_for_parity
};
}

namespace event {

/// A new block is about to run. A Block object is reused for many blocks, so observers reset their state here.
struct BlockStart {
  Block& block;
};

/// The block starts to run, or continues after it was parked. It may now be on another worker.
struct BlockResume {
  Block& block;
};

/// Every thread of the block has exited, or a fault has ended its cluster. After a fault, blocks of other clusters may
/// never get this event.
struct BlockEnd {
  Block& block;
};

/// Some lanes are about to enter the kernel or a device function, whose registers are in `frame`.
struct FunctionEntry {
  Warp& warp;
  Frame& frame;
};

/// The warp's active lanes are about to run `op`, whose guard has not been applied yet. Only a traced warp emits this.
/// There is none for an instruction that was folded into a constant, or hoisted: see program/invariants.hpp.
struct Instruction {
  Warp& warp;
  const Op& op;
};

/// The warp's active lanes have exited. Warps that end their block together in lockstep omit this event.
struct ThreadExit {
  Warp& warp;
};

/// A load from global, shared, constant or parameter memory. An instruction whose lanes touch several regions emits one
/// event for each region, as stores, atomics and asynchronous copies do.
struct Load {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
};

struct Store {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  const ValueDigests& digests;  ///< Valid only if the region's `can_race` is set.
};

struct Atomic {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  bool overwrites;  ///< The new value does not depend on the old one, as with atomicExch.
};

/// The warps have run in lockstep up to a barrier or to their end, and their stores are about to be made. They have
/// emitted no Load or Store event, so none of them is traced and no region is watched. See lockstep.hpp.
struct LockstepPhase {
  Block& block;
  std::span<const BlockAccess> accesses;  ///< In program order.
  const RegisterRow* values;              ///< What the stores write.
  std::span<const u32> warp_order;        ///< The effect is that of each warp in turn making all its accesses.
};

/// A load or a store of local memory has been made. Only a traced warp emits this.
struct LocalAccess {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Lanes<Address>& addresses;
  LaneMask lanes;
};

/// An argument or a return value has been copied from one call's frame to another's. Only a traced warp emits this.
struct ParameterCopy {
  const Frame& to;
  const LocalRange& destination;
  const Frame& from;
  const LocalRange& source;
  LaneMask lanes;
};

/// printf has loaded one argument of one lane. The Load or LocalAccess event for that load named the same op.
struct PrintfArgument {
  Warp& warp;
  const Op& op;
  unsigned lane;
};

/// A cp.async has read its source, which was a Load event. From now on it may write the bytes of `request`.
struct AsyncCopyStart {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  const ValueDigests& digests;
  u64 id;  ///< Identifies this execution of the instruction within the block.
};

/// The lanes have waited for a cp.async, and its data is about to be written. `op` is the op that started the copy.
struct AsyncCopyEnd {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  const ValueDigests& digests;
  u64 id;  ///< The id in its AsyncCopyStart.
};

/// The lanes have started a cp.async, which is an agent of its own. It may access the bytes of `request` at any time,
/// until a wait for its group or for its mbarrier completes it.
struct AsyncAccess {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  const ValueDigests* digests;  ///< Of the values that it writes. Null for its source.
};

/// An agent that these lanes have started accesses whole ranges, which are all in shared or all in global memory. The
/// engine makes the access at once, so the bytes of a write are already in place.
struct BulkAccess {
  Warp& warp;
  const Op& op;
  LaneMask lanes;
  AccessKind kind;
  std::span<const MemorySpan> spans;
  Agent agent;
  Address mbarrier = 0;                  ///< The one that it completes with, if any.
  const Warpgroup* warpgroup = nullptr;  ///< Set if each of these warps makes the access.
};

/// Receives the source address, the destination address and the size of one piece of a copy.
using PieceVisitor = std::function<void(Address, Address, u32)>;

/// An agent has copied or reduced `from` into `to`. Bytes of `to` that no piece covers were filled with a constant.
struct BulkCopy {
  Warp& warp;
  const Op& op;
  unsigned lane;
  std::span<const MemorySpan> from;
  std::span<const MemorySpan> to;
  bool reduces = false;
  std::function<void(const PieceVisitor&)> visit_pieces = {};
};

/// A warpgroup has executed a wgmma. matrix/wgmma.hpp describes the op's operands.
struct WarpgroupProduct {
  const Warpgroup& warps;
  const Op& op;
  std::span<const matrix::SharedMatrix> a;  ///< The rows of each warp. It is empty if A is in registers.
  const matrix::SharedMatrix& b;
  bool accumulates;
};

/// The active lanes are about to read accumulators of a wgmma. AsyncResults numbers the sets of them, and the op of a
/// wgmma has its own in Op::offset.
struct AccumulatorUse {
  Warp& warp;
  const Op& op;
  u32 set;
  u32 copied_to;  ///< The set that they are moved to, or 0 if the lanes compute with them.
};

/// The lanes, or an agent that they have started, access tensor memory. Freeing it counts as a write.
struct TensorAccess {
  Warp& warp;
  const Op& op;
  LaneMask lanes;
  AccessKind kind;
  TensorArea area;
  Agent agent;
};

/// The warp has waited for all its loads from tensor memory, or all its stores.
struct TensorWait {
  Warp& warp;
  Agent agent;
};

/// An area of tensor memory has been allocated, which leaves it undefined, or filled by tcgen05.cp.
struct TensorFill {
  TensorArea area;
  bool is_defined;
};

/// tcgen05.ld or tcgen05.st has moved these registers. Lane l of register r is the word `first + words[32 * r + l]`.
struct TensorTransfer {
  Warp& warp;
  const Op& op;
  AccessKind kind;
  std::span<const Operand> registers;
  u32 first;
  std::span<const u16> words;
  bool packs;  ///< Each register also has the word after that one.
};

/// tcgen05.mma has computed the part of its result that is in some lanes of one block.
struct TensorProduct {
  Warp& warp;
  const Op& op;
  unsigned lane;
  TensorArea result;
  std::span<const u8> row_lanes;  ///< The lane of tensor memory that holds each row.
  const matrix::SharedMatrix* a;  ///< If it is null, A is in the same lanes, from `a_column`.
  u32 a_column;
  std::span<const matrix::SharedMatrix> b;  ///< Their rows, one matrix after another, are the columns of the result.
  bool accumulates;
};

/// A lane does something with the tensor map at `map`, which is in global memory.
struct TensorMapOperation {
  enum class Action : u8 {
    edit,
    copy_and_release,  ///< tensormap.cp_fenceproxy.
    release,           ///< It applies to all maps, and `map` is 0.
    acquire,
    use,
  };

  Warp& warp;
  const Op& op;
  unsigned lane;
  Address map;
  Action action;
};

/// The active lanes execute a fence.proxy.async that covers shared memory.
struct ProxyFence {
  Warp& warp;
};

/// The active lanes' cp.async operations will also complete with the current phase of this mbarrier.
struct AsyncArrival {
  Warp& warp;
  const Lanes<Address>& mbarriers;
};

/// The active lanes have waited for their asynchronous operations of one kind: see Warp::has_waited_for().
struct AsyncWait {
  Warp& warp;
  AsyncGroup group;
  s64 groups_left;
  bool reads_only = false;  ///< The wait covers only the reading of their sources.
};

/// The active lanes execute __threadfence() or one of its variants.
struct Fence {
  Warp& warp;
  Scope scope;
};

/// The active lanes execute griddepcontrol.
struct GridDependency {
  Warp& warp;
  bool waits;  ///< True for .wait, and false for .launch_dependents.
};

/// The active lanes arrive at one of the block's sixteen barriers. A warp that is not traced omits this event if all
/// its threads wait at the same __syncthreads() as the first arrival, and it is not the last to arrive.
struct BarrierArrival {
  Warp& warp;
  const Op& op;
  u32 barrier;
  u32 threads;    ///< The thread count that the instruction gives, or 0 for the whole block.
  bool is_first;  ///< No other thread is at this barrier yet.
};

/// Every live thread of the block has arrived at a barrier, and all are about to continue.
struct BlockBarrier {
  Block& block;
  u32 barrier;
};

/// The lanes, or an agent that they have started, use an mbarrier.
struct MbarrierOperation {
  Warp& warp;
  const Op& op;
  LaneMask lanes;
  const MemorySpan& object;
  mbarrier::Action action;
};

// These three describe mbarriers, the cluster's barrier, and named barriers for part of a block. What lanes did before
// they released a barrier happens before what any lanes do after they acquire it, once that phase has completed.

struct BarrierRelease {
  Warp& warp;
  LaneMask lanes;
  Address object;
  ReleaseKind kind = ReleaseKind::plain;
};

struct BarrierComplete {
  Address object;
  bool is_mbarrier;
};

struct BarrierAcquire {
  Warp& warp;
  LaneMask lanes;
  Address object;
  const Op* wait = nullptr;  ///< For an mbarrier, the op that waited.
};

/// The active lanes arrive at a shuffle, a vote, __syncwarp() or another warp collective. A warp that is not traced may
/// omit this event and CollectiveResult if all 32 lanes arrive together with a full mask.
struct CollectiveArrival {
  Warp& warp;
  const Op& op;
};

/// A warp collective has completed for these lanes.
struct WarpSync {
  Warp& warp;
  LaneMask lanes;
  bool orders_memory;  ///< True for __syncwarp(), and false for shuffles and votes.
};

/// The active lanes are about to receive the results of a warp collective.
struct CollectiveResult {
  Warp& warp;
  const Op& op;
  const CollectiveExchange& exchange;
};

/// No thread of the block can run, and `lane` waits at a warp collective for lanes that will never arrive. If any
/// observer handles this event, the waiting lanes then continue. Otherwise the launch ends as a deadlock.
struct MissingLanes {
  Warp& warp;
  const Op& op;
  unsigned lane;
  LaneMask mask;
  LaneMask missing;
};

template <class... Events>
struct List {};

using All = List<GridDependency, BlockStart, BlockResume, BlockEnd, FunctionEntry, Instruction, ThreadExit, Load, Store,
                 Atomic, LocalAccess, ParameterCopy, PrintfArgument, AsyncCopyStart, AsyncCopyEnd, AsyncAccess,
                 AsyncArrival, AsyncWait, Fence, BarrierArrival, BlockBarrier, MbarrierOperation, BarrierRelease,
                 BarrierComplete, BarrierAcquire, BulkAccess, BulkCopy, WarpgroupProduct, AccumulatorUse, TensorAccess,
                 TensorWait, TensorFill, TensorTransfer, TensorProduct, TensorMapOperation, ProxyFence,
                 CollectiveArrival, WarpSync, CollectiveResult, MissingLanes, LockstepPhase>;

}  // namespace event
}  // namespace warpgauge::engine
