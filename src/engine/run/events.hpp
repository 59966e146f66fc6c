#pragma once

// The events that the interpreter emits while it runs a block. A check observes them through the block's ObserverList.
//
// An event describes one instruction of one warp, with a mask of the lanes that take part. Unless its comment says
// otherwise, it is emitted before the instruction takes effect, and after its addresses have passed the bounds check.
// The references in an event are valid only during the call.

#include "engine/memory/request.hpp"
#include "engine/program/program.hpp"
#include "engine/run/warp.hpp"

namespace warpgauge::engine {

class Block;
struct CollectiveExchange;
struct Frame;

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

/// Every thread of the block has exited. After a fault, some blocks never get this event.
struct BlockEnd {
  Block& block;
};

/// Some lanes are about to enter the kernel or a device function, whose registers are in `frame`.
struct FunctionEntry {
  Warp& warp;
  Frame& frame;
};

/// The warp's active lanes are about to run `op`, whose guard has not been applied yet. Only a traced warp emits this.
struct Instruction {
  Warp& warp;
  const Op& op;
};

/// The warp's active lanes have exited.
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

/// The lanes have started an asynchronous operation, which is an agent of its own. It may access `bytes` bytes at each
/// address of `request` at any time, until a wait for its group or for its mbarrier completes it.
struct AsyncAccess {
  Warp& warp;
  const Op& op;
  AccessKind kind;
  const Request& request;
  u32 bytes;
  const ValueDigests* digests;  ///< Of the values that it writes. Null where they are not known.
  AsyncGroup group;             ///< The operation joins each lane's next group of this kind.
  Address mbarrier;             ///< If this is not 0, the operation joins no group, and completes with the mbarrier.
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

struct MbarrierOperation {
  Warp& warp;
  const Op& op;
  const MemoryAccess& access;
  const Request& request;
  mbarrier::Action action;
};

/// Lanes have arrived at an mbarrier, or at a named barrier for part of the block. Their earlier accesses happen before
/// the later accesses of any thread that then acquires the same object.
struct BarrierRelease {
  Warp& warp;
  LaneMask lanes;
  Address object;
};

/// Lanes have finished waiting for an mbarrier, or for a named barrier for part of the block.
struct BarrierAcquire {
  Warp& warp;
  LaneMask lanes;
  Address object;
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
                 BarrierAcquire, CollectiveArrival, WarpSync, CollectiveResult, MissingLanes>;

}  // namespace event
}  // namespace warpgauge::engine
