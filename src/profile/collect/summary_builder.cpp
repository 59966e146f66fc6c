#include "profile/collect/summary_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpgauge::profile {
namespace {

using probes::field_of;
using probes::site_bits;
using probes::Topic;

Action action_in(u64 form) { return static_cast<Action>(std::min<u64>(form & probes::form::action_mask, 2)); }

/// Pieces come in the order of their addresses, so those of one buffer come together.
void add_use(std::vector<Summary::Use>& uses, const Buffer* buffer, u64 offset, const Traffic& traffic) {
  if (buffer == nullptr) return;
  if (uses.empty() || uses.back().buffer != buffer || uses.back().offset != offset)
    uses.push_back({buffer, offset, {}});
  uses.back().traffic += traffic;
}

void add_piece(Summary& summary, const probes::Tally& tally, ProcessView& process, u64 step, u64 granularity_bytes) {
  const u64 address = field_of(tally.key, 0, 56) * probes::granule_bytes;
  const Traffic traffic{tally.values[0] * probes::sector_bytes, tally.values[1] * probes::sector_bytes,
                        tally.values[2] * probes::sector_bytes, tally.values[3]};
  summary.traffic += traffic;
  Buffer* allocation = process.allocations.find(address, probes::granule_bytes);
  Buffer* tensor = process.tensors.find(address, probes::granule_bytes);
  add_use(summary.allocations, allocation, 0, traffic);
  add_use(summary.tensors, tensor, 0, traffic);
  if (allocation != nullptr && granularity_bytes != 0) {
    const u64 offset = std::max(address, allocation->address) - allocation->address;
    add_use(summary.pieces, allocation, offset / granularity_bytes * granularity_bytes, traffic);
  }
  for (const auto& [buffer, uses] :
       {std::pair(allocation, &summary.allocations), std::pair(tensor, &summary.tensors)}) {
    note_use(buffer, step);
    if (buffer != nullptr)
      buffer->most_touched_bytes = std::max(buffer->most_touched_bytes, uses->back().traffic.touched_bytes);
  }
}

Summary::Word word_of(const probes::Tally& tally, ProcessView& process) {
  const bool is_shared = field_of(tally.key, 56, 1) != 0;
  const u64 address = field_of(tally.key, 0, 56) * 4;
  const Buffer* buffer = is_shared ? nullptr : process.innermost(address);
  return {is_shared,
          buffer,
          address - (buffer != nullptr ? buffer->address : 0),
          tally.values[0],
          tally.values[2],
          static_cast<u32>(tally.values[1]),
          process.site(field_of(~tally.values[3], 0, site_bits))};
}

void add_tally(Summary& summary, const probes::Tally& tally, ProcessView& process) {
  const u64 key = tally.key, *values = tally.values;
  const Topic topic = probes::topic_of(key);
  if (topic == Topic::site) {
    const u64 form = field_of(key, 0, probes::form::bits);
    summary.sites.push_back({process.site(field_of(key, probes::form::bits, site_bits)), action_in(form),
                             (form & probes::form::shared) != 0, values[0], values[1], values[2],
                             values[1] * (form >> probes::form::size_shift)});
  } else if (topic == Topic::arithmetic) {
    const Site* site = process.site(field_of(key, 0, site_bits));
    summary.arithmetic.push_back({site, values[0] * site->flops});
  } else if (topic == Topic::word) {
    summary.words.push_back(word_of(tally, process));
  } else if (topic == Topic::block) {
    summary.blocks.push_back({field_of(key, 0, 34), process.site(field_of(key, 34, site_bits)), values[0], values[1]});
  } else if (topic == Topic::dependency) {
    const u64 earlier = field_of(key, 4, site_bits);
    summary.dependencies.push_back({process.site(field_of(key, 4 + site_bits, site_bits)),
                                    earlier != 0 ? process.site(earlier) : nullptr,
                                    static_cast<probes::Distance>(std::min<u64>(field_of(key, 0, 4), 4)), values[0]});
  }
}

}  // namespace

const Site* ProcessView::site(u64 id) {
  const auto [entry, is_new] = sites.try_emplace(id);
  if (is_new) entry->second.code = fmt::format("pc {:#x}", (id & (probes::machine_code_site - 1)) * 16);
  return &entry->second;
}

const Buffer* ProcessView::innermost(u64 address) {
  const Buffer* tensor = tensors.find(address);
  return tensor != nullptr ? tensor : allocations.find(address);
}

Summary summarize(std::span<const probes::Tally> tallies, ProcessView& process, u64 step, u64 granularity_bytes) {
  // The device ships them in no fixed order.
  std::vector<probes::Tally> sorted(tallies.begin(), tallies.end());
  std::ranges::sort(sorted, {}, &probes::Tally::key);
  Summary summary;
  for (const probes::Tally& tally : sorted) {
    if (probes::topic_of(tally.key) == Topic::piece)
      add_piece(summary, tally, process, step, granularity_bytes);
    else
      add_tally(summary, tally, process);
  }
  return summary;
}

Access decode(const probes::Access& access, ProcessView& process) {
  return {access.address,
          access.form >> probes::form::size_shift,
          action_in(access.form),
          access.block,
          access.thread,
          process.site(access.site),
          process.innermost(access.address)};
}

void note_use(Buffer* buffer, u64 step) {
  if (buffer == nullptr) return;
  if (!buffer->first_use) buffer->first_use = step;
  buffer->last_use = step;
}

}  // namespace warpgauge::profile
