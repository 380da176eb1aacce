#include "query/index/run_pool.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "analysis/summary/stats.h"
#include "analysis/summary/summarize.h"

namespace allocwatch::query {

void RunPool::Column::Add(double value, uint32_t weight) {
  if (weight != 1 || !weights.empty()) {
    weights.resize(values.size(), 1);
    weights.push_back(weight);
  }
  values.push_back(value);
}

double RunPool::Column::TakeMedian() {
  double median = 0;
  if (weights.empty() && !values.empty()) median = Median(absl::MakeSpan(values));
  absl::InlinedVector<std::pair<double, uint32_t>, 16> sorted(weights.size());
  uint64_t total = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    sorted[i] = {values[i], weights[i]};
    total += weights[i];
  }
  std::sort(sorted.begin(), sorted.end());
  for (uint64_t i = 0, below = 0; 2 * below < total; ++i) {
    below += sorted[i].second;
    median = 2 * below == total ? (sorted[i].first + sorted[i + 1].first) / 2 : sorted[i].first;
  }
  values.clear();
  weights.clear();
  return median;
}

RunPool::Curve& RunPool::Find(const CurveSummary& curve, size_t place) {
  const auto same = [&](const Curve& own) {
    return own.series == curve.series && own.phase == curve.phase;
  };
  if (place < curves_.size() && same(curves_[place])) return curves_[place];
  const auto found = std::ranges::find_if(curves_, same);
  return found != curves_.end() ? *found : curves_.emplace_back(Curve{curve.series, curve.phase});
}

void RunPool::AddCells(const CurveSummary& curve, uint32_t weight, std::vector<Cell>& cells) const {
  cells.reserve(curve.cells.size());
  auto own = cells.begin();
  for (const CellSummary& cell : curve.cells) {
    while (own != cells.end() && own->size_bytes < cell.size_bytes) ++own;
    if (own == cells.end() || own->size_bytes != cell.size_bytes) {
      own = cells.insert(own, {.size_bytes = cell.size_bytes});
      own->medians.values.reserve(usual_part_count_);
      own->typicals.values.reserve(usual_part_count_);
    }
    own->typicals.Add(cell.typical_ns, weight);
    if (cell.median_ns > 0) own->medians.Add(cell.median_ns, weight);
    if (cell.mean_ns > 0) {
      own->mean_sum += cell.mean_ns * weight;
      own->mean_weight += weight;
    }
  }
}

void RunPool::Add(const RunSummary& part, uint32_t weight) {
  for (size_t i = 0; i < part.curves.size(); ++i) {
    const CurveSummary& curve = part.curves[i];
    if (curve.cells.empty()) continue;
    Curve& own = Find(curve, i);
    if (!own.empty && curve.method < own.method) continue;
    if (!own.empty && curve.method > own.method) TakeCurve(own);
    own.method = curve.method;
    own.reported &= curve.reported;
    own.empty = false;
    AddCells(curve, weight, own.cells);
  }
}

CurveSummary RunPool::TakeCurve(Curve& curve) {
  CurveSummary pooled = {.series = curve.series,
                         .phase = curve.phase,
                         .method = curve.method,
                         .reported = std::exchange(curve.reported, true)};
  curve.empty = true;
  pooled.cells.reserve(curve.cells.size());
  for (Cell& cell : curve.cells) {
    if (cell.typicals.values.empty()) continue;
    double low = cell.typicals.values.front();
    double high = low;
    for (const double typical : cell.typicals.values) {
      low = std::min(low, typical);
      high = std::max(high, typical);
    }
    pooled.cells.push_back({.size_bytes = cell.size_bytes,
                            .median_ns = cell.medians.TakeMedian(),
                            .mean_ns = cell.mean_weight > 0 ? cell.mean_sum / cell.mean_weight : 0,
                            .typical_ns = static_cast<float>(cell.typicals.TakeMedian()),
                            .low_ns = static_cast<float>(low),
                            .high_ns = static_cast<float>(high)});
    cell.mean_sum = cell.mean_weight = 0;
  }
  return pooled;
}

RunSummary RunPool::Take() {
  RunSummary pooled;
  pooled.curves.reserve(curves_.size());
  for (Curve& curve : curves_) {
    if (!curve.empty) pooled.curves.push_back(TakeCurve(curve));
  }
  if (!std::ranges::is_sorted(pooled.curves, CurveBefore)) {
    std::ranges::sort(pooled.curves, CurveBefore);
  }
  return pooled;
}

}  // namespace allocwatch::query
