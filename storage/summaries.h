// The summaries of runs, and roll-ups of them. Both outlive the raw samples.

#pragma once

#include <optional>

#include "model/summary.h"
#include "storage/card_histories.h"
#include "storage/sqlite.h"
#include "storage/summary_codec.h"

namespace allocwatch::storage {

absl::Status SaveSummary(Connection& db, Key run, const RunSummary& summary);

// Only for a run whose samples are stored.
absl::Status DeleteSummary(Connection& db, Key run);

// Whether the run has an undamaged summary that this release's code made.
absl::StatusOr<bool> HasCurrentSummary(Connection& db, Key run);

// Empty for a run that has not ended. DataLoss if it is damaged, or missing along with the samples.
absl::StatusOr<std::optional<RunSummary>> LoadSummary(Connection& db, Key run,
                                                      CurveChoice wanted = EveryCurve);

// The runs of one configuration within one span of a card's undisturbed runs.
struct RollupId {
  CardHistoryId card_history;
  // Which span: see query/index/rollup.h.
  int64_t block = 0;
  Key configuration = 0;
};

absl::Status SaveRollup(Connection& db, const RollupId& id, const RunSummary& summary);
absl::StatusOr<std::optional<RunSummary>> LoadRollup(Connection& db, const RollupId& id,
                                                     CurveChoice wanted = EveryCurve);

}  // namespace allocwatch::storage
