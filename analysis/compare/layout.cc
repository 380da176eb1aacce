#include "analysis/compare/layout.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/summary/summarize.h"
#include "model/probes.h"

namespace allocwatch {
namespace {

// A probe that this release does not know gets the most cautious.
DriftPrior DriftPriorOf(const ProbeInfo* probe) {
  if (probe == nullptr) return kHostMemoryDrift;
  if (probe->memory == ProbeInfo::Memory::kNone) return kStartupDrift;
  return probe->memory == ProbeInfo::Memory::kGpu ? kGpuMemoryDrift : kHostMemoryDrift;
}

// Takes the least over the first few runs, so that one slow run cannot make every phase look small.
std::vector<double> CycleTimes(absl::Span<const RunSummary* const> runs,
                               const CurveLayout& layout) {
  std::vector<double> least(layout.sizes.size());
  int runs_left = 3;
  for (const auto* run = runs.begin(); run != runs.end() && runs_left > 0; ++run) {
    if (FindCurve(**run, layout) == nullptr) continue;
    --runs_left;
    std::vector<double> longest(least.size());
    for (const CurveSummary& curve : (*run)->curves) {
      if (curve.series != layout.series) continue;
      size_t i = 0;
      for (const CellSummary& cell : curve.cells) {
        while (i < longest.size() && layout.sizes[i] < cell.size_bytes) ++i;
        if (i == longest.size() || layout.sizes[i] != cell.size_bytes) continue;
        longest[i] = std::max<double>(longest[i], cell.typical_ns);
      }
    }
    for (size_t i = 0; i < least.size(); ++i) {
      if (least[i] == 0 || (longest[i] > 0 && longest[i] < least[i])) least[i] = longest[i];
    }
  }
  return least;
}

}  // namespace

std::vector<CurveLayout> LayOut(absl::Span<const RunSummary* const> runs) {
  const auto before = [](const CurveSummary* a, const CurveSummary* b) {
    return CurveBefore(*a, *b);
  };
  const auto tidy = [](std::vector<uint64_t>& sizes) {
    std::sort(sizes.begin(), sizes.end());
    sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  };
  std::map<const CurveSummary*, std::vector<uint64_t>, decltype(before)> found(before);
  for (const RunSummary* run : runs) {
    // Runs mostly have the same curves, in the map's order.
    auto next = found.begin();
    for (const CurveSummary& curve : run->curves) {
      if (curve.cells.empty()) continue;
      if (next == found.end() || next->first->phase != curve.phase ||
          next->first->series != curve.series) {
        next = found.try_emplace(&curve).first;
      }
      std::vector<uint64_t>& sizes = (next++)->second;
      if (std::equal(
              sizes.begin(), sizes.end(), curve.cells.begin(), curve.cells.end(),
              [](uint64_t size, const CellSummary& cell) { return size == cell.size_bytes; })) {
        continue;
      }
      for (const CellSummary& cell : curve.cells) sizes.push_back(cell.size_bytes);
      tidy(sizes);
    }
  }
  std::vector<CurveLayout> layouts;
  layouts.reserve(found.size());
  for (auto& [curve, sizes] : found) {
    const ProbeInfo* probe = FindProbe(curve->series);
    CurveLayout layout = {.series = curve->series,
                          .phase = curve->phase,
                          .sizes = std::move(sizes),
                          .drift = DriftPriorOf(probe),
                          .is_control = probe != nullptr && probe->is_control,
                          .position = layouts.size()};
    layout.cycle_ns = CycleTimes(runs, layout);
    layouts.push_back(std::move(layout));
  }
  if (std::all_of(layouts.begin(), layouts.end(),
                  [](const CurveLayout& layout) { return layout.is_control; })) {
    for (CurveLayout& layout : layouts) layout.is_control = false;
  }
  return layouts;
}

size_t CountCells(absl::Span<const CurveLayout> layouts) {
  size_t count = 0;
  for (const CurveLayout& layout : layouts) count += layout.sizes.size();
  return count;
}

const CurveSummary* FindCurve(const RunSummary& run, const CurveLayout& layout) {
  if (layout.position < run.curves.size()) {
    const CurveSummary& usual = run.curves[layout.position];
    if (usual.series == layout.series && usual.phase == layout.phase) return &usual;
  }
  const CurveSummary* sibling = nullptr;
  for (const CurveSummary& curve : run.curves) {
    if (curve.series != layout.series) continue;
    if (curve.phase == layout.phase) return &curve;
    if (!curve.failures.empty()) sibling = &curve;
  }
  return sibling;
}

}  // namespace allocwatch
