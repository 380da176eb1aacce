// The verdicts on one curve, from an estimate of each side. docs/verdicts.md gives the model.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "allocwatch/v1/analysis.pb.h"
#include "analysis/compare/estimate.h"
#include "analysis/compare/layout.h"
#include "analysis/compare/options.h"

namespace allocwatch {

// Bounds on a difference of levels.
struct Interval {
  double low = 0;
  double high = 0;
};

struct CellVerdict {
  // Unspecified where the cell could not be compared.
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  v1::Doubt doubt = v1::DOUBT_UNSPECIFIED;
  // As in v1::CellComparison.
  bool single = false;
  bool tail = false;
  bool minor = false;
  uint32_t processes_needed = 0;
  // Inconclusive among many cards, though it would be `slower` for the card alone.
  bool suspect = false;
  // It is `slower` or `faster`, and the slower side had no quiet core.
  bool cpu_contended = false;
  // 0 for a side that failed, and then `failure` says why.
  double a_ns = 0;
  double b_ns = 0;
  const FailureSummary* failure = nullptr;
  // B's typical level less A's.
  double change = 0;
  // The cell's own 90% interval. Absent for a single measurement and for the tail.
  std::optional<Interval> own_interval;
  // For `slower` and `faster`: the interval of the band that shows the change. It holds together
  // with every other in the comparison.
  std::optional<Interval> band_interval;
  // Where no change was found: the least ratio, either way, that is ruled out. Otherwise 0.
  double unseen_ratio = 0;
};

struct CurveVerdict {
  // One for each size of the layout.
  std::vector<CellVerdict> cells;
  // Spread between runs or hosts had a part in the intervals.
  bool used_spread = false;
  // The sides were measured by two revisions of one method.
  bool revised = false;
  // A size is `same` beside an A that had no quiet core there.
  bool contended_baseline = false;
};

// Judges curves that share one error rate. Not thread-safe.
class Judge {
 public:
  // `error_rate` is divided among the curves of `layouts`.
  Judge(const JudgeOptions& options, double error_rate, absl::Span<const CurveLayout> layouts);

  CurveVerdict operator()(const CurveLayout& layout, const CurveEstimate& a,
                          const CurveEstimate& b);

  // Judges one curve of many cards, each a pair of A and B. Among them it holds the false discovery
  // rate (Benjamini and Hochberg, 1995): a lone card needs more evidence in a larger lab, and a
  // given share of slow cards needs the same in any.
  using EstimatePair = std::pair<const CurveEstimate*, const CurveEstimate*>;
  std::vector<CurveVerdict> JudgeEach(const CurveLayout& layout,
                                      absl::Span<const EstimatePair> cards);

 private:
  class Contrast;

  void JudgeSingle(const Contrast& contrast, const CellEstimate& a, const CellEstimate& b,
                   CellVerdict& cell);
  void RuleOutChanges(const Contrast& contrast, std::vector<CellVerdict>& cells);
  void FindChanges(const Contrast& contrast, size_t width, std::vector<CellVerdict>& cells);
  double Critical(double tail, double degrees);

  JudgeOptions options_;
  // The one-sided error rate of a band for each of its cells, and that of a whole curve.
  double cell_tail_;
  double curve_tail_;
  // By tail and whole degrees of freedom.
  std::map<std::pair<double, int>, double> critical_values_;
};

}  // namespace allocwatch
