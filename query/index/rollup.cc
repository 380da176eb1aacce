#include "query/index/rollup.h"

#include "model/period.h"

namespace allocwatch::query {

std::vector<RollupSpan> SpansOfBlock(absl::Span<const storage::IndexedRun> steady, size_t block) {
  const size_t start = block * kRollupRuns;
  const absl::Span<const storage::IndexedRun> runs = steady.subspan(start, kRollupRuns);
  std::vector<RollupSpan> spans = {{static_cast<int64_t>(block), runs}};
  size_t first = 0;
  for (size_t end = 1; end <= runs.size(); ++end) {
    const bool closed = end < runs.size() ? PeriodNumber("week", runs[end].time) !=
                                                PeriodNumber("week", runs[first].time)
                                          : end == kRollupRuns && first > 0;
    if (!closed) continue;
    spans.push_back({-1 - static_cast<int64_t>(start + first), runs.subspan(first, end - first)});
    first = end;
  }
  return spans;
}

}  // namespace allocwatch::query
