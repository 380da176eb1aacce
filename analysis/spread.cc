#include "analysis/spread.h"

#include <algorithm>
#include <cmath>

#include "analysis/stats.h"

namespace allocwatch {

void Spread::AddRow(const CurveEstimate& row, const CurveEstimate& base, double scale,
                    double degrees, bool skip_exact) {
  scratch_.clear();
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (row[i].measured && base[i].measured) scratch_.push_back(row[i].level - base[i].level);
  }
  if (scratch_.empty()) return;
  const double level = Median(absl::MakeSpan(scratch_));
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (!row[i].measured || !base[i].measured) continue;
    const double residual = row[i].level - base[i].level;
    cells_[i].degrees += degrees;
    if (skip_exact && residual == 0) continue;
    cells_[i].residuals.push_back(scale * residual);
    cells_[i].shape_residuals.push_back(scale * (residual - level));
  }
}

void Spread::AddGroup(absl::Span<const CurveEstimate> members, const CurveEstimate& center) {
  if (members.size() < 2) return;
  const auto count = static_cast<double>(members.size());
  // The member that is the median has a residual of 0, which says nothing about spread.
  for (const CurveEstimate& member : members) {
    AddRow(member, center, std::sqrt(count / (count - 1)), (count - 1) / count, true);
  }
}

void Spread::AddSequence(absl::Span<const CurveEstimate> runs) {
  for (size_t i = 1; i < runs.size(); ++i) AddRow(runs[i], runs[i - 1], std::sqrt(0.5), 1, false);
}

void Spread::Widen(CurveEstimate& center, size_t members, double most) {
  const double share = MedianVarianceShare(members);
  for (size_t i = 0; i < cells_.size(); ++i) {
    Cell& cell = cells_[i];
    // One difference alone may be a real change.
    if (cell.degrees < 1.9 || !center[i].measured) continue;
    if (cell.variance < 0) {
      cell.variance = RobustVariance(absl::MakeSpan(cell.residuals));
      cell.shape_variance = RobustVariance(absl::MakeSpan(cell.shape_residuals));
    }
    CellEstimate& estimate = center[i];
    const double variance = share * std::min(most, cell.variance);
    // A variance taken from few runs is itself uncertain, however many processes they had.
    estimate.degrees_of_freedom = variance > estimate.variance
                                      ? cell.degrees + 4
                                      : std::max(estimate.degrees_of_freedom, cell.degrees);
    estimate.variance = std::max(estimate.variance, variance);
    estimate.shape_variance =
        std::max(estimate.shape_variance, share * std::min(most, cell.shape_variance));
    estimate.spread_degrees += cell.degrees;
  }
}

}  // namespace allocwatch
