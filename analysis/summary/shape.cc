#include "analysis/summary/shape.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "analysis/summary/stats.h"

namespace allocwatch {
namespace {

constexpr double kBytesPerMib = 1 << 20;

// A ratio in which a few hundred nanoseconds do not count.
double Rise(double from_ns, double to_ns) {
  return (to_ns + kTimerNoiseNs) / (from_ns + kTimerNoiseNs);
}

// The slope between two cells on logarithmic axes.
double Exponent(const CellSummary& from, const CellSummary& to) {
  return std::log(Rise(from.typical_ns, to.typical_ns)) /
         std::log(static_cast<double>(to.size_bytes) / static_cast<double>(from.size_bytes));
}

// It must still be growing with the size over each of its last two steps, which a step up to a
// plateau is not. And it must have risen far, or else have grown that way from its first size.
bool IsLinear(absl::Span<const CellSummary> cells, double flat_ns) {
  const auto grows = [&](size_t from) {
    return Exponent(cells[from], cells[from + 1]) >= kLinearExponent;
  };
  return grows(cells.size() - 3) && grows(cells.size() - 2) &&
         (Rise(flat_ns, cells.back().typical_ns) >= kLinearRise ||
          (grows(0) && Exponent(cells.front(), cells.back()) >= kLinearExponent));
}

double MedianTypical(absl::Span<const CellSummary> cells) {
  std::vector<double> times;
  for (const CellSummary& cell : cells) times.push_back(cell.typical_ns);
  return Median(absl::MakeSpan(times));
}

// Theil and Sen's slope, over the largest sizes, where the flat cost matters least.
double NsPerMib(absl::Span<const CellSummary> cells) {
  cells = cells.last(std::min<size_t>(cells.size(), 6));
  std::vector<double> slopes;
  for (size_t i = 0; i < cells.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      slopes.push_back((cells[i].typical_ns - cells[j].typical_ns) * kBytesPerMib /
                       static_cast<double>(cells[i].size_bytes - cells[j].size_bytes));
    }
  }
  return Median(absl::MakeSpan(slopes));
}

bool PaysForPreviousFree(absl::Span<const CellSummary> growing) {
  if (growing.size() < 4) return false;
  for (size_t i = growing.size() - 3; i < growing.size(); ++i) {
    const double previous = growing[i - 1].typical_ns;
    if (std::abs(growing[i].min_ns / previous - 1) > 0.1 || growing[i].typical_ns < 1.5 * previous)
      return false;
  }
  return true;
}

}  // namespace

v1::CurveShape FitShape(const CurveSummary& curve) {
  v1::CurveShape shape;
  shape.set_series(curve.series);
  shape.set_phase(curve.phase);
  const absl::Span<const CellSummary> cells = curve.cells;
  if (cells.size() < 3) return shape;

  // The first guess at the flat cost is refined once the knee is known.
  double flat = MedianTypical(cells.first(std::max<size_t>(1, cells.size() / 3)));
  size_t flat_count = cells.size();
  for (int pass = 0; pass < 2; ++pass) {
    flat_count = cells.size();
    while (flat_count > 1 && Rise(flat, cells[flat_count - 1].typical_ns) > kKneeFactor) {
      --flat_count;
    }
    flat = MedianTypical(cells.first(flat_count));
  }
  if (!IsLinear(cells, flat)) {
    shape.set_kind(v1::CurveShape::KIND_FLAT);
    shape.set_flat_ns(flat);
    if (flat_count < cells.size()) shape.set_knee_bytes(cells[flat_count - 1].size_bytes);
    return shape;
  }
  const double slope = NsPerMib(cells.subspan(std::min(flat_count - 1, cells.size() - 2)));
  shape.set_kind(v1::CurveShape::KIND_LINEAR);
  shape.set_ns_per_mib(slope);
  shape.set_pays_for_previous_free(PaysForPreviousFree(cells.subspan(flat_count - 1)));
  if (slope * static_cast<double>(cells[0].size_bytes) / kBytesPerMib < flat / 2) {
    shape.set_flat_ns(flat);
    shape.set_knee_bytes(cells[flat_count - 1].size_bytes);
  }
  return shape;
}

std::vector<v1::Stall> FindStalls(const CurveSummary& curve) {
  std::vector<v1::Stall> stalls;
  for (const CellSummary& cell : curve.cells) {
    const uint32_t samples = cell.counted_samples();
    if (cell.stall_count < 2 || cell.stall_count >= samples) continue;
    const double total = cell.mean_ns * samples;
    const double stalled = static_cast<double>(cell.stall_ns) * cell.stall_count;
    if (stalled < total / 2) continue;
    v1::Stall& stall = stalls.emplace_back();
    stall.set_series(curve.series);
    stall.set_phase(curve.phase);
    stall.set_size_bytes(cell.size_bytes);
    stall.set_stall_count(cell.stall_count);
    stall.set_sample_count(samples);
    stall.set_stall_ns(cell.stall_ns);
    // Rounding in storage can leave a small difference of two large sums anywhere.
    stall.set_usual_ns(std::clamp<double>((total - stalled) / (samples - cell.stall_count),
                                          std::min(cell.min_ns, cell.high_ns), cell.high_ns));
    stall.set_mean_ns(cell.mean_ns);
  }
  return stalls;
}

}  // namespace allocwatch
