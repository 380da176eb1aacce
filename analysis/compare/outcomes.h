// What a run has at each size of a layout: a measurement, the reason that it failed, or neither.

#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/types/span.h"
#include "analysis/compare/layout.h"
#include "model/summary.h"

namespace allocwatch {

// Calls `measured(index, cell)` or `failed(index, failure)` for the sizes of `layout` that have an
// outcome in `curve`, a result of FindCurve. A size fails where at least half of the processes that
// tried it did. One that the host's limits forbid was not tried.
template <typename Measured, typename Failed>
void VisitOutcomes(const CurveSummary& curve, const CurveLayout& layout, Measured measured,
                   Failed failed) {
  const absl::Span<const CellSummary> cells = curve.phase == layout.phase
                                                  ? absl::MakeConstSpan(curve.cells)
                                                  : absl::Span<const CellSummary>();
  const absl::Span<const FailureSummary> failures = curve.failures;
  // One crash among many processes does not explain a missing size: it was not in the plan.
  const FailureSummary* whole = nullptr;
  if (!failures.empty() && failures[0].size_bytes == 0) {
    whole = &failures[0];
    for (const CellSummary& cell : cells) {
      if (cell.process_count > failures[0].process_count) whole = nullptr;
    }
  }
  // A crash hides the sizes that had not had their turn. Those just above one that crashed are
  // taken to fail as well, so that two runs agree whatever their order was.
  bool after_crash = failures.size() == 1;
  const auto* cell = cells.begin();
  const auto* failure = failures.begin();
  for (size_t i = 0; i < layout.sizes.size(); ++i) {
    const uint64_t size = layout.sizes[i];
    while (cell != cells.end() && cell->size_bytes < size) ++cell;
    while (failure != failures.end() && failure->size_bytes < size) ++failure;
    const bool has_cell = cell != cells.end() && cell->size_bytes == size;
    const bool has_failure = failure != failures.end() && failure->size_bytes == size;
    if (failures.size() > 1 && (has_cell || has_failure)) after_crash = !has_cell;
    const FailureSummary* reason = has_failure ? failure : after_crash ? whole : nullptr;
    if (reason != nullptr && reason->kind == v1::Failure::KIND_OVER_LIMIT) reason = nullptr;
    if (has_cell && !(has_failure && size > 0 && reason != nullptr &&
                      reason->process_count >= std::max(2U, cell->process_count))) {
      measured(i, *cell++);
    } else if (reason != nullptr) {
      failed(i, *reason);
    }
  }
}

}  // namespace allocwatch
