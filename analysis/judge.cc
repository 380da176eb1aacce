#include "analysis/judge.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/string_view.h"
#include "analysis/scale.h"
#include "analysis/tails.h"

namespace allocwatch {
namespace {

// How far an unchanged host may drift between two runs without the processes of either showing it.
// With the default threshold, a whole curve has to move by 1.5 times.
constexpr double kLevelDrift = 0.31;
// The same for some sizes against the rest. Whatever takes pages from the kernel also depends on
// the state of the host's memory.
constexpr double kGpuShapeDrift = 0.03;
constexpr double kHostShapeDrift = 0.2;
// When a whole curve drifts, some sizes drift by up to this many times as much.
constexpr double kDriftLoading = 1.5;
// The allowances for drift count as this many degrees of freedom against measured spread.
constexpr double kDriftDegrees = 4;
constexpr double kFastestDrift = 0.31;
constexpr double kFT = 1;

constexpr double kSingleRatio = 1.5;
constexpr size_t kWindowWidths[] = {1, 3, 5, 9};

double ShapeDrift(absl::string_view series) {
  const absl::string_view probe = series.substr(0, series.find(','));
  return probe == "device" || probe == "pool" || probe == "vmm" ? kGpuShapeDrift : kHostShapeDrift;
}

// Welch and Satterthwaite's degrees of freedom for a difference.
double DifferenceDegrees(const CellEstimate& a, const CellEstimate& b) {
  const double parts =
      Square(a.variance) / a.degrees_of_freedom + Square(b.variance) / b.degrees_of_freedom;
  return parts > 0 ? Square(a.variance + b.variance) / parts
                   : a.degrees_of_freedom + b.degrees_of_freedom;
}

}  // namespace

// A cell with an interval, or the mean of a window of them.
struct Judge::Point {
  size_t index = 0;
  double change = 0;
  double fastest_change = 0;
  double error = 0;
  double shape_error = 0;
  double degrees = 0;
  double correlation = 0;
  // What is left of the allowances for drift: 1 between two runs with no history.
  double drift = 0;
  double processes = 0;
};

Judge::Judge(const JudgeOptions& options, double error_rate, size_t cell_count)
    : threshold_(std::log(options.threshold)),
      resolution_(std::log(options.resolution)),
      simultaneous_(error_rate / 2 / static_cast<double>(std::max<size_t>(1, cell_count))),
      pointwise_(0.05) {}

std::vector<CellVerdict> Judge::operator()(const CurveLayout& layout, const CurveEstimate& a,
                                           const CurveEstimate& b) {
  std::vector<CellVerdict> cells(a.size());
  std::vector<Point> points;
  points.reserve(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    CellVerdict& cell = cells[i];
    cell.a_level = a[i].level;
    if (a[i].measured && b[i].failure != nullptr) cell.verdict = v1::VERDICT_FAILING;
    if (a[i].failure != nullptr && b[i].measured) cell.verdict = v1::VERDICT_FASTER;
    if (!a[i].measured || !b[i].measured) continue;
    if (a[i].single || b[i].single) {
      JudgeSingle(a[i], b[i], cell);
      continue;
    }
    const double known = std::max(a[i].spread_degrees, b[i].spread_degrees);
    points.push_back({.index = i,
                      .change = b[i].level - a[i].level,
                      .fastest_change = b[i].fastest - a[i].fastest,
                      .error = a[i].variance + b[i].variance,
                      .shape_error = a[i].shape_variance + b[i].shape_variance,
                      .degrees = DifferenceDegrees(a[i], b[i]),
                      .correlation = (a[i].correlation + b[i].correlation) / 2,
                      .drift = std::sqrt((a[i].drift_share + b[i].drift_share) / 2) *
                               kDriftDegrees / (kDriftDegrees + known),
                      .processes = std::min(a[i].processes, b[i].processes)});
  }
  // A variance from a few processes is often too small by chance. Its neighbours' say how much.
  Point left = points.empty() ? Point() : points[0];
  for (size_t i = 0; i < points.size(); ++i) {
    const Point own = points[i];
    const Point& right = i + 1 < points.size() ? points[i + 1] : own;
    for (const auto field : {&Point::error, &Point::shape_error}) {
      const double around = (left.*field + own.*field + right.*field) / 3;
      points[i].*field = std::sqrt(std::clamp(around, own.*field, 4 * own.*field + 1e-4));
    }
    if (points.size() > 2) points[i].degrees *= 2;
    left = own;
    JudgeUnchanged(points[i], cells[own.index]);
  }
  FindChanges(points, ShapeDrift(layout.series), cells);
  JudgeTails(a, b, threshold_, cells);
  return cells;
}

void Judge::JudgeSingle(const CellEstimate& a, const CellEstimate& b, CellVerdict& cell) {
  const bool means = a.mean_only != b.mean_only && a.mean_ns > 0 && b.mean_ns > 0;
  if (means) cell.a_level = ToLevel(a.mean_ns);
  cell.change = (means ? ToLevel(b.mean_ns) : b.level) - cell.a_level;
  cell.single = true;
  double needed = std::max(threshold_, std::log(kSingleRatio));
  // A long series of single measurements may show that it scatters by more than that.
  if (const double known = std::max(a.spread_degrees, b.spread_degrees); known >= 8) {
    needed = std::max(needed, simultaneous_.At(known + 8) * std::sqrt(a.variance + b.variance));
  }
  if (std::abs(cell.change) > needed) {
    cell.verdict = cell.change > 0 ? v1::VERDICT_SLOWER : v1::VERDICT_FASTER;
  } else {
    cell.verdict = v1::VERDICT_INCONCLUSIVE;
    cell.doubt = v1::DOUBT_SINGLE_MEASUREMENT;
  }
}

void Judge::JudgeUnchanged(const Point& point, CellVerdict& cell) {
  // `same` has to hold for every cell at once to hold for the comparison, so it needs no correction
  // for their number.
  const double margin = pointwise_.At(point.degrees) * point.error;
  const double strict_margin = simultaneous_.At(point.degrees) * point.error;
  const double size = std::abs(point.change);
  cell.change = point.change;
  cell.has_interval = true;
  cell.low = point.change - margin;
  cell.high = point.change + margin;
  const bool clear_of_noise = size - strict_margin > threshold_;
  if (!clear_of_noise && size + margin < resolution_) {
    cell.verdict = v1::VERDICT_SAME;
    return;
  }
  cell.verdict = v1::VERDICT_INCONCLUSIVE;
  const double drift = kLevelDrift * point.drift;
  cell.low = point.change - strict_margin - drift;
  cell.high = point.change + strict_margin + drift;
  // The factor by which the error must shrink for either verdict, if the ratio stays as it is.
  const double to_change = (size - drift - threshold_) / strict_margin;
  const double to_same = (resolution_ - size) / margin;
  const double factor = clear_of_noise ? to_change : std::max(to_change, to_same);
  if (!(factor > 0.25)) {
    cell.doubt = v1::DOUBT_DRIFT;
    return;
  }
  cell.doubt = v1::DOUBT_NOISE;
  cell.processes_needed =
      static_cast<int>(std::ceil(point.processes * std::max(1.5, 1 / Square(factor))));
}

void Judge::FindChanges(const std::vector<Point>& points, double shape_drift,
                        std::vector<CellVerdict>& cells) {
  if (std::none_of(points.begin(), points.end(),
                   [this](const Point& point) { return std::abs(point.change) > threshold_; })) {
    return;
  }
  const bool has_shape = points.size() >= kSizesForShape;
  const auto median_of = [&points](double Point::*field) {
    std::vector<double> values;
    values.reserve(points.size());
    for (const Point& point : points) values.push_back(point.*field);
    return Median(absl::MakeSpan(values));
  };
  const double level = median_of(&Point::change);
  const double fastest_level = median_of(&Point::fastest_change);

  for (const size_t width : kWindowWidths) {
    for (size_t first = 0; first + width <= points.size(); ++first) {
      const auto window = absl::MakeConstSpan(points).subspan(first, width);
      const double sign = window[0].change > 0 ? 1 : -1;
      if (!std::all_of(window.begin(), window.end(),
                       [&](const Point& point) { return sign * point.change > threshold_; })) {
        continue;
      }
      const auto count = static_cast<double>(width);
      Point mean;
      for (const Point& point : window) {
        for (const auto field :
             {&Point::change, &Point::fastest_change, &Point::error, &Point::shape_error,
              &Point::degrees, &Point::correlation, &Point::drift}) {
          mean.*field += point.*field / count;
        }
      }
      // Pooling averages out only the part of the noise that neighbours do not share.
      const double correlation = std::max(mean.correlation, 0.25);
      const double shape_variance = Square(mean.shape_error);
      const double saved = shape_variance * (1 - correlation) * (1 - 1 / count);
      const double error = std::sqrt(std::max(Square(mean.error) - saved, Square(mean.error) / 2));
      const double critical = simultaneous_.At(mean.degrees * std::sqrt(count));

      const double size = sign * mean.change;
      double least = size - critical * error - kLevelDrift * mean.drift;
      if (has_shape) {
        least = std::max(least, size - kDriftLoading * std::max(0.0, sign * level) -
                                    critical * std::sqrt(shape_variance - saved) -
                                    shape_drift * mean.drift);
      }
      // Interference only ever adds time, so on a noisy host the fastest processes say more.
      if (has_shape && width >= 5 && mean.drift > 0.99 && size - kFT * error > threshold_) {
        least = std::max(least, std::min(size - kFT * error,
                                         sign * mean.fastest_change -
                                             kDriftLoading * std::max(0.0, sign * fastest_level) -
                                             kFastestDrift - shape_drift));
      }
      if (least <= threshold_) continue;

      for (const Point& point : window) {
        CellVerdict& cell = cells[point.index];
        // A size that moved far less than its neighbours cannot borrow their evidence.
        if (cell.Changed() || sign * point.change < size / 2) continue;
        cell.verdict = sign > 0 ? v1::VERDICT_SLOWER : v1::VERDICT_FASTER;
        cell.doubt = v1::DOUBT_UNSPECIFIED;
        cell.processes_needed = 0;
        const double near = sign * std::min(least, sign * point.change);
        const double far = sign * std::max(2 * size - least, sign * point.change);
        cell.low = std::min(near, far);
        cell.high = std::max(near, far);
      }
    }
  }
}

}  // namespace allocwatch
