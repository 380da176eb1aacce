#include "query/index/run_pool.h"

#include <algorithm>
#include <limits>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "analysis/summary/stats.h"
#include "analysis/summary/summarize.h"

namespace allocwatch::query {
namespace {

// One figure of one cell, from each part that has it.
class WeightedFigures {
 public:
  void Add(double value, uint32_t weight) {
    figures_.push_back({value, weight});
    total_ += weight;
  }

  // 0 for no figures. Where the middle falls between two, their mean. It leaves none.
  double TakeMedian() {
    double median = 0;
    if (total_ == figures_.size() && total_ > 0) {
      values_.resize(0);
      for (const Figure& figure : figures_) values_.push_back(figure.value);
      median = Median(absl::MakeSpan(values_));
    } else {
      median = MedianByWeight();
    }
    figures_.resize(0);
    total_ = 0;
    return median;
  }

 private:
  struct Figure {
    double value;
    uint32_t weight;
  };

  double MedianByWeight() {
    std::ranges::sort(figures_, {}, &Figure::value);
    uint64_t below = 0;
    for (size_t i = 0; i < figures_.size(); ++i) {
      below += figures_[i].weight;
      if (2 * below > total_) return figures_[i].value;
      if (2 * below == total_) return (figures_[i].value + figures_[i + 1].value) / 2;
    }
    return 0;
  }

  absl::InlinedVector<Figure, 32> figures_;
  absl::InlinedVector<double, 32> values_;
  uint64_t total_ = 0;
};

}  // namespace

RunPool::Curve& RunPool::Find(const CurveSummary& curve, size_t place) {
  const auto same = [&](const Curve& own) {
    return own.series == curve.series && own.phase == curve.phase;
  };
  if (place < curves_.size() && same(curves_[place])) return curves_[place];
  const auto found = std::ranges::find_if(curves_, same);
  return found != curves_.end() ? *found : curves_.emplace_back(Curve{curve.series, curve.phase});
}

void RunPool::Add(const RunSummary& part, uint32_t weight) {
  for (size_t i = 0; i < part.curves.size(); ++i) {
    const CurveSummary& curve = part.curves[i];
    if (curve.cells.empty()) continue;
    Curve& own = Find(curve, i);
    if (own.ends.empty() || curve.method > own.method) {
      own.method = curve.method;
      own.reported = true;
      own.cells.clear();
      own.ends.clear();
    }
    if (curve.method < own.method) continue;
    own.reported &= curve.reported;
    for (const CellSummary& cell : curve.cells) {
      own.cells.push_back({cell.size_bytes, cell.median_ns, cell.mean_ns, cell.typical_ns, weight});
    }
    own.ends.push_back(own.cells.size());
  }
}

CurveSummary RunPool::Pooled(const Curve& curve) {
  CurveSummary pooled = {.series = curve.series,
                         .phase = curve.phase,
                         .method = curve.method,
                         .reported = curve.reported};
  pooled.cells.reserve(curve.ends.front());
  // What is left of each part.
  absl::InlinedVector<absl::Span<const Figures>, 32> parts;
  size_t start = 0;
  for (const size_t end : curve.ends) {
    parts.emplace_back(&curve.cells[start], end - start);
    start = end;
  }
  WeightedFigures medians;
  WeightedFigures typicals;
  for (size_t left = curve.cells.size(); left > 0;) {
    CellSummary& out = pooled.cells.emplace_back();
    out.size_bytes = std::numeric_limits<uint64_t>::max();
    out.low_ns = std::numeric_limits<float>::max();
    for (const auto& part : parts) {
      if (!part.empty()) out.size_bytes = std::min(out.size_bytes, part.front().size_bytes);
    }
    double mean_sum = 0;
    double mean_weight = 0;
    for (auto& part : parts) {
      if (part.empty() || part.front().size_bytes != out.size_bytes) continue;
      const Figures& cell = part.front();
      part.remove_prefix(1);
      --left;
      typicals.Add(cell.typical_ns, cell.weight);
      out.low_ns = std::min(out.low_ns, cell.typical_ns);
      out.high_ns = std::max(out.high_ns, cell.typical_ns);
      if (cell.median_ns > 0) medians.Add(cell.median_ns, cell.weight);
      if (cell.mean_ns > 0) {
        mean_sum += cell.mean_ns * cell.weight;
        mean_weight += cell.weight;
      }
    }
    out.median_ns = medians.TakeMedian();
    out.mean_ns = mean_weight > 0 ? mean_sum / mean_weight : 0;
    out.typical_ns = static_cast<float>(typicals.TakeMedian());
  }
  return pooled;
}

RunSummary RunPool::Take() {
  RunSummary pooled;
  pooled.curves.reserve(curves_.size());
  for (Curve& curve : curves_) {
    if (!curve.ends.empty()) pooled.curves.push_back(Pooled(curve));
    curve.ends.clear();
  }
  std::ranges::sort(pooled.curves, CurveBefore);
  return pooled;
}

}  // namespace allocwatch::query
