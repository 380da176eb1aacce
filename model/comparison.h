// What several layers read from a comparison or a change.

#pragma once

#include <algorithm>

#include "allocwatch/v1/query.pb.h"
#include "model/verdict.h"

namespace allocwatch {

// Inconclusive, and not a control or a negligible phase.
inline bool IsUndecided(const v1::SizeRange& range) {
  return range.verdict() == v1::VERDICT_INCONCLUSIVE && !range.extreme().minor();
}

inline bool IsSame(const v1::SizeRange& range) { return range.verdict() == v1::VERDICT_SAME; }

// Leaves the ranges that are not the same. A comparison that has its cells keeps them all.
inline void DropSameRanges(v1::CompareHostsResponse& answer) {
  const auto drop = [](v1::Comparison& comparison) {
    if (!comparison.cells().empty()) return;
    auto& ranges = *comparison.mutable_ranges();
    ranges.erase(std::remove_if(ranges.begin(), ranges.end(), IsSame), ranges.end());
  };
  for (v1::HostStanding& host : *answer.mutable_hosts()) {
    for (v1::CardStanding& card : *host.mutable_cards()) {
      if (card.has_past()) drop(*card.mutable_past());
      if (card.has_peers()) drop(*card.mutable_peers());
    }
  }
}

inline bool OnlyRebooted(const v1::Attribution& attribution) {
  return attribution.groups_size() == 1 && attribution.groups(0) == "boot";
}

// A slowdown or failure with nothing but a reboot behind it.
inline bool IsRebootControl(const v1::CardChange& change) {
  return change.kind() == v1::CardChange::KIND_TIMING && IsRegression(change.verdict()) &&
         OnlyRebooted(change.attribution());
}

}  // namespace allocwatch
