#include "analysis/compare/judge.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "absl/container/inlined_vector.h"
#include "analysis/compare/tails.h"
#include "analysis/constants.h"
#include "analysis/summary/stats.h"
#include "model/verdict.h"

namespace allocwatch {
namespace {

// `same` has to hold for every cell at once to hold for the comparison, so it needs no correction
// for their number: each takes two one-sided tests at this level.
constexpr double kEquivalenceTail = 0.05;

constexpr size_t kCardsForTwoThreads = 64;

// The ratio, either way, at the end of `change` ± `margin` that is farther from 1. Times below the
// offset count as the offset.
double FarthestRatio(double a_ns, double change, double margin, double offset_ns) {
  const double b_ns =
      (a_ns + offset_ns) * std::exp(change + std::copysign(margin, change)) - offset_ns;
  return 1 + std::abs(b_ns - a_ns) / std::max(offset_ns, std::min(a_ns, b_ns));
}

// Too little evidence for an alarm among so many cards is no evidence that a card is the same.
void KeepSuspects(const CurveLayout& layout, const CurveVerdict& lenient, CurveVerdict& strict) {
  for (size_t i = 0; i < strict.cells.size(); ++i) {
    CellVerdict& cell = strict.cells[i];
    const CellVerdict& before = lenient.cells[i];
    cell.suspect = (before.suspect || IsRegression(before.verdict)) && !IsChange(cell.verdict);
    if (!cell.suspect || cell.verdict != v1::VERDICT_SAME) continue;
    cell.verdict = v1::VERDICT_INCONCLUSIVE;
    cell.doubt = v1::DOUBT_DRIFT;
    cell.minor = layout.is_control;
  }
}

}  // namespace

// B less A, over the sizes that both sides measured with several processes.
class Judge::Contrast {
 public:
  // The mean change over neighbouring sizes.
  struct Band {
    double change = 0;
    // The variance of `change` less that of the whole curve.
    double shape_variance = 0;
  };

  Contrast(const CurveLayout& layout, const CurveEstimate& a, const CurveEstimate& b,
           double threshold)
      : layout_(layout), a_(a), b_(b), threshold_(std::log(threshold)) {
    for (size_t i = 0; i < a.cells.size(); ++i) {
      const CellEstimate& before = a.cells[i];
      const CellEstimate& after = b.cells[i];
      if (before.measured && after.measured && !before.single && !after.single) {
        indexes_.push_back(i);
      }
    }
  }

  const CurveLayout& layout() const { return layout_; }
  size_t size() const { return indexes_.size(); }
  // Its place in the layout.
  size_t index(size_t at) const { return indexes_[at]; }
  double change(size_t at) const { return b_.cells[index(at)].level - a_.cells[index(at)].level; }
  double least_threshold() const { return threshold_; }
  double level_variance() const { return a_.level_variance + b_.level_variance; }
  double spread_degrees() const { return std::max(a_.spread_degrees, b_.spread_degrees); }
  double degrees() const { return kPriorDegrees + spread_degrees(); }
  double processes() const { return std::min(a_.processes, b_.processes); }
  double sampling_share() const { return (a_.sampling_share + b_.sampling_share) / 2; }

  Band BandAt(size_t first, size_t width) const {
    Band band;
    for (size_t at = first; at < first + width; ++at) {
      band.change += change(at);
      band.shape_variance +=
          a_.cells[index(at)].shape_variance + b_.cells[index(at)].shape_variance;
    }
    const auto count = static_cast<double>(width);
    band.change /= count;
    band.shape_variance *= (kNeighbourCorrelation + (1 - kNeighbourCorrelation) / count) / count;
    if (layout_.sizes.back() > 0) {
      band.shape_variance += (a_.share + b_.share) * Square(kModeSwitch / count);
    }
    return band;
  }

  double MedianChange(size_t first, size_t width) const {
    absl::InlinedVector<double, kUsualSizeCount> changes(width);
    for (size_t at = 0; at < width; ++at) changes[at] = change(first + at);
    return Median(absl::MakeSpan(changes));
  }

  // What is left of the size of `change` between the faster side and the slower side's fastest
  // process. Little is, where a size has two modes and the processes fell unevenly between them.
  double ChangeOfFastest(size_t at, double change) const {
    return std::abs(change) - (change > 0 ? b_ : a_).cells[index(at)].to_fastest;
  }

  // Whether the side that `change` makes the slower one ran a size on a contended core.
  bool SlowerSideContended(double change, size_t at) const {
    return (change > 0 ? b_ : a_).cells[index(at)].cpu_contended;
  }

  // How far a band must go in the direction of `change` to count.
  double Threshold(double change, size_t first, size_t width) const {
    double contended = 0;
    for (size_t at = first; at < first + width; ++at) {
      contended += SlowerSideContended(change, at) ? 1 : 0;
    }
    const bool excused = contended >= kContendedShare * static_cast<double>(width) ||
                         (change > 0 ? CpuMayHaveSlowed(b_, a_) : CpuMayHaveSlowed(a_, b_));
    return excused ? std::max(threshold_, std::log(kContentionRatio)) : threshold_;
  }

 private:
  const CurveLayout& layout_;
  const CurveEstimate& a_;
  const CurveEstimate& b_;
  double threshold_;
  absl::InlinedVector<size_t, kUsualSizeCount> indexes_;
};

Judge::Judge(const JudgeOptions& options, double error_rate, absl::Span<const CurveLayout> layouts)
    : options_(options),
      cell_tail_(error_rate / 2 / static_cast<double>(std::max(kFewestCells, CountCells(layouts)))),
      curve_tail_(error_rate / 2 / static_cast<double>(std::max(kFewestCurves, layouts.size()))) {}

CurveVerdict Judge::operator()(const CurveLayout& layout, const CurveEstimate& a,
                               const CurveEstimate& b) {
  const Contrast contrast(layout, a, b, options_.threshold);
  CurveVerdict curve = {.cells = std::vector<CellVerdict>(layout.sizes.size()),
                        .used_spread = contrast.spread_degrees() > 0,
                        .revised = a.method == b.method && a.method_revision != b.method_revision};
  const auto time_of = [&layout](const CellEstimate& cell) {
    return cell.measured
               ? std::max(1.0, std::exp(double{cell.typical_level}) - layout.drift.offset_ns)
               : 0;
  };
  for (size_t i = 0; i < curve.cells.size(); ++i) {
    const CellEstimate& before = a.cells[i];
    const CellEstimate& after = b.cells[i];
    CellVerdict& cell = curve.cells[i];
    cell.a_ns = time_of(before);
    cell.b_ns = time_of(after);
    if (before.measured && after.measured) {
      cell.change = after.typical_level - before.typical_level;
      if (before.single || after.single) JudgeSingle(contrast, before, after, cell);
    } else if (before.measured && after.failure != nullptr) {
      cell.verdict = v1::VERDICT_FAILING;
      cell.failure = after.failure;
    } else if (before.failure != nullptr && after.measured) {
      cell.verdict = v1::VERDICT_FASTER;
      cell.failure = before.failure;
    }
  }
  if (contrast.size() > 0) {
    RuleOutChanges(contrast, curve.cells);
    if (contrast.size() > 1) FindChanges(contrast, 1, curve.cells);
    if (contrast.size() > kChangeBand) FindChanges(contrast, kChangeBand, curve.cells);
    FindChanges(contrast, contrast.size(), curve.cells);
  }
  JudgeTails(a, b, options_.threshold, curve.cells);
  for (size_t i = 0; i < curve.cells.size(); ++i) {
    CellVerdict& cell = curve.cells[i];
    cell.minor = cell.verdict == v1::VERDICT_INCONCLUSIVE && (cell.minor || layout.is_control);
    cell.cpu_contended = (cell.verdict == v1::VERDICT_SLOWER && b.cells[i].cpu_contended) ||
                         (cell.verdict == v1::VERDICT_FASTER && a.cells[i].cpu_contended);
    curve.contended_baseline |=
        cell.verdict == v1::VERDICT_SAME && a.cells[i].cpu_contended && !layout.is_control;
  }
  return curve;
}

std::vector<CurveVerdict> Judge::JudgeEach(const CurveLayout& layout,
                                           absl::Span<const EstimatePair> cards) {
  std::vector<CurveVerdict> curves(cards.size());
  const auto judge_some = [&](Judge& judge, absl::Span<const size_t> some) {
    for (const size_t i : some) curves[i] = judge(layout, *cards[i].first, *cards[i].second);
  };
  const auto unchanged = [&curves](size_t i) {
    return std::none_of(curves[i].cells.begin(), curves[i].cells.end(),
                        [](const CellVerdict& cell) { return IsChange(cell.verdict); });
  };
  std::vector<size_t> changed(cards.size());
  std::iota(changed.begin(), changed.end(), 0);
  const auto all = absl::MakeConstSpan(changed);
  if (cards.size() < kCardsForTwoThreads) {
    judge_some(*this, all);
  } else {
    auto other = std::async(std::launch::async, [&, copy = *this]() mutable {
      judge_some(copy, all.first(all.size() / 2));
    });
    judge_some(*this, all.subspan(all.size() / 2));
    other.get();
  }
  // Those that changed are judged again by their share of the error rate, until all of them pass.
  while (std::erase_if(changed, unchanged) > 0) {
    const double share = static_cast<double>(changed.size()) / static_cast<double>(cards.size());
    Judge stricter = *this;
    stricter.cell_tail_ *= share;
    stricter.curve_tail_ *= share;
    for (const size_t i : changed) {
      const CurveVerdict before = std::move(curves[i]);
      curves[i] = stricter(layout, *cards[i].first, *cards[i].second);
      KeepSuspects(layout, before, curves[i]);
    }
  }
  return curves;
}

void Judge::JudgeSingle(const Contrast& contrast, const CellEstimate& a, const CellEstimate& b,
                        CellVerdict& cell) {
  cell.single = true;
  if (a.mean_only != b.mean_only && a.mean_ns > 0 && b.mean_ns > 0) {
    cell.a_ns = a.mean_ns;
    cell.b_ns = b.mean_ns;
  }
  const double change = std::log(cell.b_ns / cell.a_ns);
  // The margin keeps a ratio right at the limit from passing it by rounding.
  bool changed =
      std::abs(change) > std::log(std::max(options_.threshold, kSingleMeasurementRatio)) + 1e-4;
  // Another tool's mean over many iterations has no timer noise left.
  if (a.HasSamples() || b.HasSamples()) changed &= std::abs(cell.b_ns - cell.a_ns) > kTimerNoiseNs;
  // A long series of single measurements may show that it scatters by more than that.
  if (changed && contrast.spread_degrees() >= 2 * kPriorWeight) {
    const double variance = contrast.level_variance() + a.shape_variance + b.shape_variance;
    changed = std::abs(change) > Critical(cell_tail_, contrast.degrees()) * std::sqrt(variance);
  }
  if (changed) {
    cell.verdict = change > 0 ? v1::VERDICT_SLOWER : v1::VERDICT_FASTER;
  } else {
    cell.verdict = v1::VERDICT_INCONCLUSIVE;
    cell.doubt = v1::DOUBT_SINGLE_MEASUREMENT;
  }
}

void Judge::RuleOutChanges(const Contrast& contrast, std::vector<CellVerdict>& cells) {
  const CurveLayout& layout = contrast.layout();
  const double offset_ns = layout.drift.offset_ns;
  const double critical = Critical(kEquivalenceTail, contrast.degrees());
  const auto margin_of = [&](const Contrast::Band& band) {
    return critical * std::sqrt(contrast.level_variance() + band.shape_variance);
  };
  const size_t width = std::min(kSameBand, contrast.size());
  for (size_t at = 0; at < contrast.size(); ++at) {
    CellVerdict& cell = cells[contrast.index(at)];
    const double margin = margin_of(contrast.BandAt(at, 1));
    cell.own_interval = {cell.change - margin, cell.change + margin};

    const size_t first = std::min(at - std::min(at, width / 2), contrast.size() - width);
    const Contrast::Band band = contrast.BandAt(first, width);
    const double band_margin = margin_of(band);
    // Its neighbours can vouch for it, but never for less than its own ratio.
    const double size = std::abs(cell.change);
    const double band_reach = std::abs(band.change) + band_margin;
    cell.unseen_ratio = FarthestRatio(cell.a_ns, cell.change,
                                      std::clamp(band_reach - size, 0.0, margin), offset_ns);
    // Not enough for an alarm, but too much to call it the same.
    const double threshold = contrast.Threshold(cell.change, at, 1);
    const bool alone = std::min(std::abs(contrast.change(at)) - margin,
                                contrast.ChangeOfFastest(at, cell.change)) > threshold;
    const bool with_neighbours =
        std::abs(band.change) - band_margin > contrast.Threshold(cell.change, first, width);
    const bool likely_changed = size > threshold && (alone || with_neighbours);
    if (!likely_changed && cell.unseen_ratio < options_.resolution) {
      cell.verdict = v1::VERDICT_SAME;
      continue;
    }
    cell.verdict = v1::VERDICT_INCONCLUSIVE;
    const double most_ns = (FarthestRatio(cell.a_ns, cell.change, margin, offset_ns) - 1) *
                           std::max(offset_ns, std::min(cell.a_ns, cell.b_ns));
    cell.minor = most_ns < (options_.threshold - 1) * layout.cycle_ns[contrast.index(at)];
    if (contrast.SlowerSideContended(cell.change, at)) {
      cell.doubt = v1::DOUBT_CPU_CONTENDED;
    } else if (contrast.sampling_share() >= 0.5) {
      cell.doubt = v1::DOUBT_NOISE;
      cell.processes_needed = static_cast<uint32_t>(std::lround(2 * contrast.processes()));
    } else {
      cell.doubt = v1::DOUBT_DRIFT;
    }
  }
}

void Judge::FindChanges(const Contrast& contrast, size_t width, std::vector<CellVerdict>& cells) {
  const bool whole = width == contrast.size();
  const double tail = whole ? curve_tail_ : cell_tail_ * static_cast<double>(width);
  std::optional<double> curve_change;
  for (size_t first = 0; first + width <= contrast.size(); ++first) {
    const Contrast::Band band = contrast.BandAt(first, width);
    const double sign = band.change > 0 ? 1 : -1;
    const double size = sign * band.change;
    if (size <= contrast.least_threshold()) continue;
    const double threshold = contrast.Threshold(sign, first, width);
    // The median keeps one huge change from speaking for the sizes around it.
    if (size <= threshold || sign * contrast.MedianChange(first, width) <= threshold) continue;

    double least = size - Critical(tail, contrast.degrees()) *
                              std::sqrt(contrast.level_variance() + band.shape_variance);
    if (!whole && contrast.size() >= kSizesForShape) {
      // Against the rest of its curve, a band is free of the drift that all sizes share. Each of
      // its sizes brings its own degrees of freedom.
      if (!curve_change) curve_change = contrast.MedianChange(0, contrast.size());
      const double shared = std::max(0.0, sign * *curve_change);
      const double explained = shared + (kDriftLoading - 1) * std::max(0.0, shared - threshold);
      const double critical = Critical(tail, contrast.degrees() * static_cast<double>(width));
      least = std::max(least, size - explained - critical * std::sqrt(band.shape_variance));
    }
    if (least <= threshold) continue;
    for (size_t at = first; at < first + width; ++at) {
      CellVerdict& cell = cells[contrast.index(at)];
      const double own = sign * cell.change;
      // A size that moved far less than its neighbours cannot borrow their evidence.
      const double needed = std::max({threshold, contrast.Threshold(sign, at, 1), size / 2});
      if (IsChange(cell.verdict) || own <= needed) continue;
      cell.verdict = sign > 0 ? v1::VERDICT_SLOWER : v1::VERDICT_FASTER;
      cell.doubt = v1::DOUBT_UNSPECIFIED;
      cell.processes_needed = 0;
      cell.unseen_ratio = 0;
      const double near_end = sign * std::min(least, own);
      const double far_end = sign * (std::max(size, own) + size - least);
      cell.band_interval = {std::min(near_end, far_end), std::max(near_end, far_end)};
    }
  }
}

double Judge::Critical(double tail, double degrees) {
  const auto [known, added] = critical_values_.try_emplace({tail, static_cast<int>(degrees)});
  if (added) known->second = StudentQuantile(tail, known->first.second);
  return known->second;
}

}  // namespace allocwatch
