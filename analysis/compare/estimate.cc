#include "analysis/compare/estimate.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "analysis/constants.h"
#include "analysis/summary/stats.h"

namespace allocwatch {
namespace {

// The squared standard error of a trimmed mean, raised where too few processes stand behind it.
double SamplingVariance(double measured, double processes) {
  const double degrees = TrimmedDegreesOfFreedom(static_cast<int>(processes));
  if (degrees >= kFewestProcessDegrees) return measured;
  const double assumed = Square(kAssumedScatter) / processes;
  return std::max(measured, std::lerp(assumed, measured, degrees / kFewestProcessDegrees));
}

// A cell's squared standard errors, on the scale of levels.
struct SquaredErrors {
  double total;
  // 0 for a curve too short to have a shape, whose summary repeats the total here.
  double shape;
};

SquaredErrors ErrorsOf(const CellSummary& cell, double offset_ns) {
  const double rescale = (cell.typical_ns + kTimerNoiseNs) / (cell.typical_ns + offset_ns);
  return {Square(rescale * cell.error),
          cell.shape_error == cell.error ? 0 : Square(rescale * cell.shape_error)};
}

CellEstimate EstimateCell(const CellSummary& cell, const SquaredErrors& errors, bool reported,
                          double offset_ns) {
  const float typical_level = std::log(cell.typical_ns + static_cast<float>(offset_ns));
  const double scatter = std::sqrt(errors.total * cell.counted_processes());
  const float to_fastest =
      std::max(0.0F, typical_level - std::log(cell.low_ns + static_cast<float>(offset_ns)));
  const double credited = std::min<double>(to_fastest, kFastestDeviations * scatter);
  CellEstimate estimate = {.level = static_cast<float>(typical_level - kWeightOfFastest * credited),
                           .typical_level = typical_level,
                           .to_fastest = to_fastest,
                           .mean_ns = static_cast<float>(cell.mean_ns),
                           .measured = true,
                           .single = reported || cell.process_count < 2,
                           .mean_only = reported && cell.median_ns == 0};
  if (reported) return estimate;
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
  return estimate;
}

// The variance of the median of `count` values, as a share of one value's. From three values on it
// is about 1.5 times that of their mean.
double PooledShare(size_t count, Drift drift) {
  return drift == Drift::kShared ? 1 : (count > 2 ? 1.5 : 1) / static_cast<double>(count);
}

CellEstimate PoolCell(absl::Span<const CellEstimate* const> cells, Drift drift,
                      std::vector<double>& scratch) {
  CellEstimate pooled = {.measured = true, .single = true, .mean_only = true};
  for (const auto field :
       {&CellEstimate::level, &CellEstimate::typical_level, &CellEstimate::mean_ns,
        &CellEstimate::tail_low, &CellEstimate::tail_high, &CellEstimate::stall_cost}) {
    scratch.clear();
    for (const CellEstimate* cell : cells) scratch.push_back(cell->*field);
    pooled.*field = static_cast<float>(Median(absl::MakeSpan(scratch)));
  }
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

std::vector<const CurveEstimate*> PointersTo(absl::Span<const CurveEstimate> estimates) {
  std::vector<const CurveEstimate*> pointers;
  pointers.reserve(estimates.size());
  for (const CurveEstimate& estimate : estimates) pointers.push_back(&estimate);
  return pointers;
}

CurveEstimate Estimate(const CurveSummary& curve, const CurveLayout& layout) {
  CurveEstimate estimate = {.cells = std::vector<CellEstimate>(layout.sizes.size()),
                            .method = curve.method,
                            .method_revision = static_cast<double>(curve.method_revision),
                            .cpu_contended = curve.cpu_contended};
  const DriftPrior& prior = layout.drift;
  const CellOutcomes outcomes = Outcomes(curve, layout);
  absl::InlinedVector<SquaredErrors, kUsualSizeCount> cell_errors(outcomes.size());
  absl::InlinedVector<double, kUsualSizeCount> level_errors;
  absl::InlinedVector<double, kUsualSizeCount> counted;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    estimate.cells[i].failure = outcomes[i].failure;
    if (outcomes[i].cell == nullptr) continue;
    const CellSummary& cell = *outcomes[i].cell;
    const SquaredErrors& errors = cell_errors[i] = ErrorsOf(cell, prior.offset_ns);
    estimate.cells[i] = EstimateCell(cell, errors, curve.reported, prior.offset_ns);
    estimate.cells[i].cpu_contended = curve.cpu_contended || cell.cpu_contended;
    estimate.processes = std::max<double>({estimate.processes, 1.0 * cell.process_count, 1});
    counted.push_back(std::max(1U, cell.counted_processes()));
    level_errors.push_back(std::max(0.0, errors.total - errors.shape));
  }
  const bool quiet_core = curve.method_revision > 0 && !curve.cpu_contended;
  estimate.level_variance = Square(quiet_core ? prior.quiet_level : prior.level);
  if (level_errors.empty()) return estimate;

  const double level_error = Median(absl::MakeSpan(level_errors));
  double shape_errors = 0;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i].cell == nullptr) continue;
    const SquaredErrors& errors = cell_errors[i];
    const double shape =
        errors.shape > 0 ? errors.shape : std::max(0.0, errors.total - level_error);
    const double own_count = std::max(1U, outcomes[i].cell->counted_processes());
    estimate.cells[i].shape_variance =
        static_cast<float>(Square(prior.shape) + SamplingVariance(shape, own_count));
    shape_errors += shape;
  }
  const double usual_count = Median(absl::MakeSpan(counted));
  const double sampling = SamplingVariance(level_error, usual_count);
  const double drift = estimate.level_variance + Square(kDriftPerScatter) * usual_count * sampling;
  estimate.level_variance = sampling + drift;
  const double reducible = sampling + shape_errors / static_cast<double>(level_errors.size());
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
  std::vector<double> scratch;
  scratch.reserve(parts.size());
  for (const CurveEstimate* part : parts) {
    pooled.level_variance += share * part->level_variance / count;
    pooled.share += share * part->share / count;
    pooled.spread_degrees += part->spread_degrees / count;
    pooled.processes += part->processes / count;
    pooled.sampling_share += part->sampling_share / count;
    scratch.push_back(part->method_revision);
    contended += part->cpu_contended ? 1 : 0;
  }
  pooled.method_revision = Median(absl::MakeSpan(scratch));
  pooled.cpu_contended = 2 * contended >= parts.size();

  std::vector<const CellEstimate*> measured;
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
    pooled.cells[i] = PoolCell(measured, drift, scratch);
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
