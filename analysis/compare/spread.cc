#include "analysis/compare/spread.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "analysis/constants.h"
#include "analysis/summary/stats.h"

namespace allocwatch {
namespace {

// The deviation of a normal distribution over its median absolute deviation.
constexpr double kMadToDeviation = 1.4826;

constexpr float kNoDifference = std::numeric_limits<float>::infinity();

}  // namespace

void Spread::AddGroup(Estimates members, const CurveEstimate& center) {
  if (members.size() < 2) return;
  // Each member is part of the centre, which takes one degree of freedom from them all.
  const double free = 1 - 1 / static_cast<double>(members.size());
  for (const CurveEstimate* member : members) differences_.push_back({member, &center, free, free});
}

void Spread::AddSequence(Estimates runs) {
  for (size_t i = 1; i < runs.size(); ++i) {
    if (runs[i] != nullptr && runs[i - 1] != nullptr)
      differences_.push_back({runs[i], runs[i - 1], 2, 1});
  }
}

void Spread::AddChanges(Estimates cards) {
  // They share some of their drift, so they count for more than one card and less than all.
  const double degrees = 1 / std::sqrt(static_cast<double>(cards.size()));
  for (const CurveEstimate* card : cards)
    differences_.push_back({card, nullptr, card->share, degrees});
}

std::vector<float> Spread::TableOfDifferences() const {
  const size_t width = differences_.size();
  std::vector<float> table((figures_.size() - 1) * width, kNoDifference);
  for (size_t column = 0; column < width; ++column) {
    const std::vector<CellEstimate>& cells = differences_[column].estimate->cells;
    const CurveEstimate* base = differences_[column].base;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].measured || (base != nullptr && !base->cells[i].measured)) continue;
      table[i * width + column] = cells[i].level - (base == nullptr ? 0 : base->cells[i].level);
    }
  }
  return table;
}

void Spread::FitFigures() {
  const size_t width = differences_.size();
  const size_t size_count = figures_.size() - 1;
  const std::vector<float> table = TableOfDifferences();
  std::vector<float> sorted = table;
  SortColumns(absl::MakeSpan(sorted), width);

  std::vector<double> levels(width);
  std::vector<double> scales(width);
  std::vector<double> residuals;
  residuals.reserve(width);
  const auto add = [&](Figure& figure, size_t column, double residual, double variance) {
    residuals.push_back(scales[column] * residual);
    figure.degrees += differences_[column].degrees;
    figure.prior += variance / differences_[column].estimate->share;
  };
  for (size_t column = 0; column < width; ++column) {
    const auto at = [&](size_t row) { return sorted[row * width + column]; };
    size_t count = size_count;
    while (count > 0 && at(count - 1) == kNoDifference) --count;
    if (count == 0) continue;
    levels[column] = (double{at((count - 1) / 2)} + at(count / 2)) / 2;
    scales[column] = 1 / std::sqrt(differences_[column].share);
    add(figures_.back(), column, levels[column], differences_[column].estimate->level_variance);
  }
  Fit(residuals, figures_.back());

  for (size_t i = 0; i < size_count; ++i) {
    residuals.clear();
    for (size_t column = 0; column < width; ++column) {
      const float difference = table[i * width + column];
      if (difference == kNoDifference) continue;
      add(figures_[i], column, difference - levels[column],
          differences_[column].estimate->cells[i].shape_variance);
    }
    Fit(residuals, figures_[i]);
  }
}

void Spread::Fit(std::vector<double>& residuals, Figure& figure) const {
  if (residuals.empty()) return;
  const auto count = static_cast<double>(residuals.size());
  figure.prior /= count;
  figure.variance = figure.prior;
  if (units_ == Of::kChanges) {
    const double center = std::min(0.0, Median(absl::MakeSpan(residuals)));
    residuals.erase(std::remove_if(residuals.begin(), residuals.end(),
                                   [center](double residual) { return residual > center; }),
                    residuals.end());
    for (double& residual : residuals) residual -= center;
  }
  for (double& residual : residuals) residual = Square(residual);

  const double least_outlier = Square(kOutlierDeviations) * figure.prior;
  if (std::any_of(residuals.begin(), residuals.end(),
                  [least_outlier](double square) { return square > least_outlier; })) {
    // The lower median, so that one real change among two residuals is still an outlier.
    const auto middle = residuals.begin() + (std::ssize(residuals) - 1) / 2;
    std::nth_element(residuals.begin(), middle, residuals.end());
    const double limit =
        std::max(least_outlier, Square(kOutlierDeviations * kMadToDeviation) * *middle);
    const auto outliers =
        std::partition(middle, residuals.end(), [limit](double square) { return square <= limit; });
    if (units_ != Of::kRuns ||
        static_cast<double>(residuals.end() - outliers) <= 1 + kMostOddRunShare * count) {
      residuals.erase(outliers, residuals.end());
    }
  }
  figure.degrees *= static_cast<double>(residuals.size()) / count;
  if (residuals.empty()) return;
  figure.has_residuals = true;
  const double measured = std::accumulate(residuals.begin(), residuals.end(), 0.0) /
                          static_cast<double>(residuals.size());
  const double weight = std::min(figure.degrees, kMostSpreadWeight);
  figure.variance = std::lerp(figure.prior, measured, weight / (kPriorWeight + weight));
}

void Spread::Calibrate(CurveEstimate& estimate) {
  if (!std::exchange(fitted_, true)) FitFigures();
  const auto calibrated = [&](const Figure& figure, double variance) {
    if (!figure.has_residuals) return variance;
    return estimate.share * figure.variance +
           std::max(0.0, variance - estimate.share * figure.prior);
  };
  estimate.level_variance = calibrated(figures_.back(), estimate.level_variance);
  estimate.spread_degrees += figures_.back().degrees;
  for (size_t i = 0; i < estimate.cells.size(); ++i) {
    float& variance = estimate.cells[i].shape_variance;
    variance = static_cast<float>(calibrated(figures_[i], variance));
  }
}

bool Spread::IsDivided(size_t size_index) const {
  const Figure& shape = figures_[size_index];
  const Figure& level = figures_.back();
  return shape.variance + level.variance > kOutlierDeviations * (shape.prior + level.prior);
}

}  // namespace allocwatch
