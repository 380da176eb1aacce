#include "analysis/compare/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/container/fixed_array.h"
#include "analysis/compare/outcomes.h"
#include "analysis/constants.h"
#include "analysis/summary/stats.h"

namespace allocwatch {
namespace {

// The squared standard error of a trimmed mean, raised where too few processes stand behind it.
inline double SamplingVariance(double measured, double processes) {
  const double degrees = TrimmedDegreesOfFreedom(static_cast<int>(processes));
  if (degrees >= kFewestProcessDegrees) return measured;
  const double assumed = Square(kAssumedScatter) / processes;
  return std::max(measured, std::lerp(assumed, measured, degrees / kFewestProcessDegrees));
}

// A size that a run measured, with its errors on the scale of levels.
struct MeasuredCell {
  const CellSummary* summary;
  CellEstimate* estimate;
  // Squared standard errors. That of the shape is 0 for a curve too short to have one, whose
  // summary repeats the total there.
  double total_error;
  double shape_error;
  // The standard deviation of its processes.
  double scatter;
};

MeasuredCell WithErrors(const CellSummary& cell, double offset_ns, CellEstimate& estimate) {
  const double rescale = (cell.typical_ns + kTimerNoiseNs) / (cell.typical_ns + offset_ns);
  const double total = Square(rescale * cell.error);
  return {&cell, &estimate, total,
          cell.shape_error == cell.error ? 0 : Square(rescale * cell.shape_error),
          std::sqrt(total * cell.counted_processes())};
}

void EstimateCell(const CellSummary& cell, double scatter, bool reported, double offset_ns,
                  CellEstimate& estimate) {
  const float typical_level = std::log(cell.typical_ns + static_cast<float>(offset_ns));
  const float to_fastest =
      std::max(0.0F, typical_level - std::log(cell.low_ns + static_cast<float>(offset_ns)));
  const double credited = std::min<double>(to_fastest, kFastestDeviations * scatter);
  estimate.level = static_cast<float>(typical_level - kWeightOfFastest * credited);
  estimate.typical_level = typical_level;
  estimate.to_fastest = to_fastest;
  estimate.mean_ns = static_cast<float>(cell.mean_ns);
  estimate.measured = true;
  estimate.single = reported || cell.process_count < 2;
  estimate.mean_only = reported && cell.median_ns == 0;
  if (reported) return;
  constexpr auto kNoise = static_cast<float>(kTailNoiseNs);
  const float typical = cell.typical_ns + kNoise;
  estimate.tail_low = (cell.tail_low_ns + kNoise) / typical;
  estimate.tail_high = (cell.tail_high_ns + kNoise) / typical;
  estimate.stall_cost = 1;
  if (cell.stall_count >= 2) {
    estimate.stall_cost += std::max(0.0F, cell.stall_ns - cell.typical_ns) / typical *
                           static_cast<float>(cell.stall_count) /
                           static_cast<float>(std::max(cell.stall_count, cell.counted_samples()));
  }
}

// The variance of the median of `count` values, as a share of one value's. From three values on it
// is about 1.5 times that of their mean.
double PooledShare(size_t count, Drift drift) {
  return drift == Drift::kShared ? 1 : (count > 2 ? 1.5 : 1) / static_cast<double>(count);
}

// The figures of a cell that are pooled by their median.
constexpr std::array kPooledFields = {&CellEstimate::level,     &CellEstimate::typical_level,
                                      &CellEstimate::mean_ns,   &CellEstimate::tail_low,
                                      &CellEstimate::tail_high, &CellEstimate::stall_cost};

// A row for each part and a column for each size and pooled field, sorted. What a part did not
// measure comes last.
std::vector<float> SortedFields(Estimates parts, size_t width) {
  std::vector<float> table(parts.size() * width);
  float* next = table.data();
  for (const CurveEstimate* part : parts) {
    for (const CellEstimate& cell :
         absl::MakeConstSpan(part->cells).first(parts[0]->cells.size())) {
      for (const auto field : kPooledFields) {
        *next++ = cell.measured ? cell.*field : std::numeric_limits<float>::infinity();
      }
    }
  }
  SortColumns(absl::MakeSpan(table), width);
  return table;
}

// `sorted` points at the size's first column of SortedFields.
CellEstimate PoolCell(absl::Span<const CellEstimate* const> cells, Drift drift, const float* sorted,
                      size_t width) {
  CellEstimate pooled = {.measured = true, .single = true, .mean_only = true};
  const float* lower = sorted + (cells.size() - 1) / 2 * width;
  const float* upper = sorted + cells.size() / 2 * width;
  for (const auto field : kPooledFields) pooled.*field = (*lower++ + *upper++) / 2;
  double variance = 0;
  size_t contended = 0;
  for (const CellEstimate* cell : cells) {
    contended += cell->cpu_contended ? 1 : 0;
    variance += cell->shape_variance / static_cast<double>(cells.size());
    // Two runs of one process each are two processes, but summaries stay summaries.
    pooled.single &= cell->single && (cells.size() == 1 || !cell->HasSamples());
    pooled.mean_only &= cell->mean_only;
  }
  pooled.cpu_contended = 2 * contended >= cells.size();
  pooled.shape_variance = static_cast<float>(variance * PooledShare(cells.size(), drift));
  return pooled;
}

}  // namespace

CurveEstimate Estimate(const CurveSummary& curve, const CurveLayout& layout,
                       std::vector<CellEstimate> spare) {
  spare.assign(layout.sizes.size(), {});
  CurveEstimate estimate = {.cells = std::move(spare),
                            .method = curve.method,
                            .method_revision = static_cast<double>(curve.method_revision),
                            .cpu_contended = curve.cpu_contended};
  const DriftPrior& prior = layout.drift;
  const bool quiet_core = curve.method_revision > 0 && !curve.cpu_contended;
  estimate.level_variance = Square(quiet_core ? prior.quiet_level : prior.level);

  absl::FixedArray<MeasuredCell, kUsualSizeCount> room(layout.sizes.size());
  size_t count = 0;
  VisitOutcomes(
      curve, layout,
      [&](size_t i, const CellSummary& cell) {
        room[count++] = WithErrors(cell, prior.offset_ns, estimate.cells[i]);
      },
      [&](size_t i, const FailureSummary& failure) { estimate.cells[i].failure = &failure; });
  if (count == 0) return estimate;
  const absl::Span<const MeasuredCell> measured(room.data(), count);

  absl::FixedArray<double, kUsualSizeCount> level_errors(count);
  absl::FixedArray<double, kUsualSizeCount> counted(count);
  uint32_t processes = 1;
  for (size_t i = 0; i < count; ++i) {
    const MeasuredCell& cell = measured[i];
    EstimateCell(*cell.summary, cell.scatter, curve.reported, prior.offset_ns, *cell.estimate);
    cell.estimate->cpu_contended = curve.cpu_contended || cell.summary->cpu_contended;
    processes = std::max(processes, cell.summary->process_count);
    counted[i] = std::max(1U, cell.summary->counted_processes());
    level_errors[i] = std::max(0.0, cell.total_error - cell.shape_error);
  }
  estimate.processes = processes;

  const double level_error = Median(absl::MakeSpan(level_errors));
  double shape_errors = 0;
  for (size_t i = 0; i < count; ++i) {
    const MeasuredCell& cell = measured[i];
    const double shape =
        cell.shape_error > 0 ? cell.shape_error : std::max(0.0, cell.total_error - level_error);
    cell.estimate->shape_variance =
        static_cast<float>(Square(prior.shape) + SamplingVariance(shape, counted[i]));
    shape_errors += shape;
  }
  const double usual_count = Median(absl::MakeSpan(counted));
  const double sampling = SamplingVariance(level_error, usual_count);
  const double drift = estimate.level_variance + Square(kDriftPerScatter) * usual_count * sampling;
  estimate.level_variance = sampling + drift;
  const double reducible = sampling + shape_errors / static_cast<double>(count);
  estimate.sampling_share = reducible / (reducible + drift);
  return estimate;
}

CurveEstimate Pool(Estimates parts, Drift drift) {
  if (parts.size() < 2) return parts.empty() ? CurveEstimate() : *parts[0];
  CurveEstimate pooled = {.cells = std::vector<CellEstimate>(parts[0]->cells.size()), .share = 0};
  const auto count = static_cast<double>(parts.size());
  const double share = PooledShare(parts.size(), drift);
  size_t contended = 0;
  pooled.method = parts[0]->method;
  std::vector<double> revisions;
  revisions.reserve(parts.size());
  for (const CurveEstimate* part : parts) {
    pooled.level_variance += share * part->level_variance / count;
    pooled.share += share * part->share / count;
    pooled.spread_degrees += part->spread_degrees / count;
    pooled.processes += part->processes / count;
    pooled.sampling_share += part->sampling_share / count;
    revisions.push_back(part->method_revision);
    contended += part->cpu_contended ? 1 : 0;
  }
  pooled.method_revision = Median(absl::MakeSpan(revisions));
  pooled.cpu_contended = 2 * contended >= parts.size();

  const size_t width = pooled.cells.size() * kPooledFields.size();
  const std::vector<float> sorted = SortedFields(parts, width);
  std::vector<const CellEstimate*> measured;
  measured.reserve(parts.size());
  for (size_t i = 0; i < pooled.cells.size(); ++i) {
    measured.clear();
    size_t failed = 0;
    for (const CurveEstimate* part : parts) {
      const CellEstimate& cell = part->cells[i];
      if (cell.measured) measured.push_back(&cell);
      if (cell.failure == nullptr) continue;
      pooled.cells[i].failure = cell.failure;
      ++failed;
    }
    if (measured.empty() || failed > measured.size()) continue;
    pooled.cells[i] = PoolCell(measured, drift, &sorted[i * kPooledFields.size()], width);
    // A size that only some of the parts have averages out less of their drift.
    const double lacking = PooledShare(measured.size(), drift) / share - 1;
    pooled.cells[i].shape_variance += static_cast<float>(lacking * pooled.level_variance);
  }
  return pooled;
}

bool CpuMayHaveSlowed(const CurveEstimate& slower, const CurveEstimate& faster) {
  return slower.cpu_contended ||
         (slower.method == faster.method && slower.method_revision < faster.method_revision);
}

void ForgetUnsupported(CurveEstimate& estimate) {
  for (CellEstimate& cell : estimate.cells) {
    if (cell.failure != nullptr && cell.failure->kind == v1::Failure::KIND_UNSUPPORTED) {
      cell.failure = nullptr;
    }
  }
}

}  // namespace allocwatch
