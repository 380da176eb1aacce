#include "analysis/changes/candidates.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "analysis/changes/pelt.h"
#include "analysis/compare/spread.h"
#include "analysis/constants.h"

namespace allocwatch {
namespace {

// Far above the level of any time, so that a failure is a step like any other.
constexpr double kFailedLevel = 40;

// One row for each run, and one column for each figure.
struct RunTable {
  RunTable(size_t runs, size_t columns)
      : width(columns), values(runs * columns, std::numeric_limits<double>::quiet_NaN()) {}

  double& at(size_t run, size_t column) { return values[run * width + column]; }

  // A size that a run left out keeps its last value, or before that its first.
  void FillGaps() {
    for (size_t column = 0; column < width; ++column) {
      size_t first = column;
      while (first < values.size() && std::isnan(values[first])) first += width;
      double last = first < values.size() ? values[first] : 0;
      for (size_t i = column; i < values.size(); i += width) {
        if (std::isnan(values[i])) values[i] = last;
        last = values[i];
      }
    }
  }

  size_t width;
  std::vector<double> values;
};

// `table` is in units of its noise. A running median of three first removes single odd runs, and
// keeps steps where they are. The penalty is Schwarz's.
void AddSplits(const RunTable& table, std::set<size_t>& splits) {
  const size_t width = table.width;
  std::vector<double> smooth = table.values;
  for (size_t i = width; i + width < smooth.size(); ++i) {
    const auto [low, high] = std::minmax(table.values[i - width], table.values[i + width]);
    smooth[i] = std::clamp(smooth[i], low, high);
  }
  const size_t runs = smooth.size() / width;
  const double penalty = static_cast<double>(width + 1) * std::log(static_cast<double>(runs));
  for (const size_t split : Pelt(smooth, width, penalty)) splits.insert(split);
}

}  // namespace

std::vector<size_t> FindCandidates(Estimates runs) {
  if (runs.size() < 2) return {};
  const size_t sizes = runs[0]->cells.size();
  RunTable levels(runs.size(), 1);
  RunTable shapes(runs.size(), sizes);
  RunTable tails(runs.size(), sizes);
  for (size_t run = 0; run < runs.size(); ++run) {
    for (size_t i = 0; i < sizes; ++i) {
      const CellEstimate& cell = runs[run]->cells[i];
      if (cell.HasOutcome()) shapes.at(run, i) = cell.measured ? cell.level : kFailedLevel;
      if (cell.HasSamples()) {
        tails.at(run, i) = std::log(std::max(cell.tail_low, cell.stall_cost)) / kTailDrift;
      }
    }
  }
  shapes.FillGaps();
  tails.FillGaps();

  // The noise of a typical run, as the model has it from this history.
  Spread spread(Spread::Of::kRuns, sizes);
  spread.AddSequence(runs);
  CurveEstimate typical = {.cells = std::vector<CellEstimate>(sizes)};
  spread.Calibrate(typical);
  const auto deviation = [](double variance) {
    return std::max(std::sqrt(variance), kGpuMemoryDrift.shape);
  };
  std::vector<double> shape_deviations(sizes);
  for (size_t i = 0; i < sizes; ++i)
    shape_deviations[i] = deviation(typical.cells[i].shape_variance);
  for (size_t run = 0; run < runs.size(); ++run) {
    const double* row = &shapes.at(run, 0);
    const double level = std::accumulate(row, row + sizes, 0.0) / static_cast<double>(sizes);
    levels.at(run, 0) = level / deviation(typical.level_variance);
    for (size_t i = 0; i < sizes; ++i) {
      shapes.at(run, i) = (shapes.at(run, i) - level) / shape_deviations[i];
    }
  }

  // The latest run is always put to the test, since an alert cannot wait for more.
  std::set<size_t> splits = {runs.size() - 1};
  for (const RunTable* table : {&levels, &shapes, &tails}) AddSplits(*table, splits);
  return {splits.begin(), splits.end()};
}

}  // namespace allocwatch
