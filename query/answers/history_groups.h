// Sorts a scope's steady runs into groups by one or two facts, of which one may be a period.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "query/select/coverage.h"
#include "query/select/selection.h"

namespace allocwatch::query {

// More would take long to answer and longer to read.
inline constexpr size_t kMaxHistoryGroups = 1000;

// Runs of one block and configuration, all in one group.
struct RunBatch {
  CardHistoryId card_history;
  std::vector<Key> runs;
  // One that stands for just these runs, if any.
  std::optional<storage::RollupId> rollup;
};

struct RunGroup {
  // One for each fact; empty where it is unknown.
  std::vector<std::string> values;
  std::vector<CardSide> cards;
  // By model, each in order of host.
  std::map<std::string, std::vector<RunBatch>> batches;
  absl::Time first_time = absl::InfiniteFuture();
  absl::Time last_time = absl::InfinitePast();
};

// Whether the fact tells models apart, which are never set against one another.
bool NamesModel(const std::string& fact);

// In the order of GetHistoryResponse. InvalidArgument past kMaxHistoryGroups.
absl::StatusOr<std::vector<RunGroup>> GroupRuns(Scope& scope, const std::vector<std::string>& by,
                                                CoverageBuilder& coverage);

// For each cell: the median over hosts of each host's median over its runs.
RunSummary PoolBatches(Reader& reader, const std::vector<RunBatch>& batches);

}  // namespace allocwatch::query
