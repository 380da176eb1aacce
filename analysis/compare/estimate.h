// What one side of a comparison knows about a curve: from one run, or pooled over runs, cards or
// hosts. A level is ln(time + the layout's offset). Its noise has two parts: that of the whole
// curve, which all sizes share, and that of its shape, which each size has for itself.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "analysis/compare/layout.h"
#include "model/summary.h"

namespace allocwatch {

struct CellEstimate {
  // Set where it is not measured because it failed.
  const FailureSummary* failure = nullptr;
  // What is tested, and that of the typical time, which is shown.
  float level = 0;
  float typical_level = 0;
  // How far the fastest process lies below that. 0 where runs are pooled.
  float to_fastest = 0;
  float shape_variance = 0;
  float mean_ns = 0;
  // The quartiles of the processes' tails, and the time with stalls, as multiples of the typical
  // time. All 0 for another tool's summary.
  float tail_low = 0;
  float tail_high = 0;
  float stall_cost = 0;
  bool measured = false;
  // It rests on one process, or on summaries.
  bool single = false;
  // The levels are of a mean, because the source gave no median.
  bool mean_only = false;
  // This size had no quiet core, or its curve counts as contended.
  bool cpu_contended = false;

  bool HasSamples() const { return stall_cost > 0; }
  bool HasOutcome() const { return measured || failure != nullptr; }
};

struct CurveEstimate {
  // One for each size of the layout. Empty where the side lacks the curve.
  std::vector<CellEstimate> cells;
  double level_variance = 0;
  // The variances as a share of one run's: 1 for a run, less for several.
  double share = 1;
  // Of the spread between runs or hosts that the variances have taken in.
  double spread_degrees = 0;
  // Of one run, and the share of its variance that more processes would reduce.
  double processes = 0;
  double sampling_share = 0;
  uint32_t method = 0;
  // The median over what was pooled, as the levels are.
  double method_revision = 0;
  bool cpu_contended = false;

  bool empty() const { return cells.empty(); }
};

using Estimates = absl::Span<const CurveEstimate* const>;

// One run, with the prior for its drift. `curve` is a result of FindCurve, and must outlive the
// estimate. The memory of `spare`, such as the cells of an earlier estimate, is used again.
CurveEstimate Estimate(const CurveSummary& curve, const CurveLayout& layout,
                       std::vector<CellEstimate> spare = {});

// Whether parts drift each on its own, or together as the cards of one host do.
enum class Drift : uint8_t { kIndependent, kShared };

// The median of `parts`, each one vote. A cell fails where most of them do. Empty for no parts.
CurveEstimate Pool(Estimates parts, Drift drift);

// Whether `slower` ran on a contended core, or by an older revision of the method, which did not
// avoid the contention that `faster` does.
bool CpuMayHaveSlowed(const CurveEstimate& slower, const CurveEstimate& faster);

// Drops failures that only say that a host cannot run the probe. Between different hosts, that is
// not a sign that anything broke.
void ForgetUnsupported(CurveEstimate& estimate);

}  // namespace allocwatch
