// A run's summary as one blob, at about 35 bytes a cell. Medians, means and typical times come back
// exactly, and the other figures to within 0.03%.

#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "model/summary.h"

namespace allocwatch::storage {

// Says whether a curve is worth unpacking.
using CurveChoice = absl::FunctionRef<bool(absl::string_view series, absl::string_view phase)>;

inline bool EveryCurve(absl::string_view /*series*/, absl::string_view /*phase*/) { return true; }

std::string EncodeSummary(const RunSummary& summary);

// DataLoss where the bytes are damaged.
absl::StatusOr<RunSummary> DecodeSummary(absl::string_view bytes, CurveChoice wanted = EveryCurve);

// A roll-up keeps only each cell's median, mean and typical time, at about 21 bytes. Earlier
// releases stored it as a summary, which is read until its host has been reindexed.
std::string EncodeRollup(const RunSummary& pooled);
absl::StatusOr<RunSummary> DecodeRollup(absl::string_view bytes, CurveChoice wanted = EveryCurve);

}  // namespace allocwatch::storage
