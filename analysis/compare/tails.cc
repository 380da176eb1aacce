#include "analysis/compare/tails.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "analysis/constants.h"
#include "model/verdict.h"

namespace allocwatch {
namespace {

// How the tail of one cell grew from one side to the other, each over its own typical time. `tail`
// is the lower quartile of the one side's tails over the upper quartile of the other's.
struct CellGrowth : TailGrowth {
  size_t index = 0;

  bool Long() const { return tail >= kSlightTailGrowth.tail; }
  bool Costly() const { return cost >= kSlightTailGrowth.cost; }
};

using CurveGrowth = absl::InlinedVector<CellGrowth, kUsualSizeCount>;

// Whether at least `needed` of some `width` neighbours around `at` pass `test`, as `at` does.
bool NeighboursAgree(const CurveGrowth& growth, size_t at, ptrdiff_t needed, size_t width,
                     bool (CellGrowth::*test)() const) {
  if (!(growth[at].*test)()) return false;
  for (size_t first = at + 1 > width ? at + 1 - width : 0; first <= at; ++first) {
    const auto band = absl::MakeConstSpan(growth).subspan(first, width);
    const auto passes = [test](const CellGrowth& cell) { return (cell.*test)(); };
    if (std::count_if(band.begin(), band.end(), passes) >= needed) return true;
  }
  return false;
}

bool IsRealGrowth(const CurveGrowth& growth, size_t at, const CurveEstimate& from,
                  const CurveEstimate& to) {
  const CellGrowth& cell = growth[at];
  const bool very_long = cell.tail >= kClearTailGrowth.tail;
  const bool very_costly = cell.cost >= kClearTailGrowth.cost;
  // Where other work keeps taking the CPU, stalls come and go at any size by chance.
  const auto stalls = [](const CellEstimate& own) {
    return own.stall_cost >= kSlightTailGrowth.cost || own.tail_high >= kStallFactor;
  };
  if (CpuMayHaveSlowed(to, from) || to.cells[cell.index].cpu_contended ||
      std::count_if(from.cells.begin(), from.cells.end(), stalls) > 1) {
    return very_long && very_costly;
  }
  if (std::min(from.processes, to.processes) < kProcessesForTails) {
    return cell.Long() &&
           (very_costly || NeighboursAgree(growth, at, kSameBand, kSameBand, &CellGrowth::Costly));
  }
  return (very_long && cell.Costly()) ||
         NeighboursAgree(growth, at, kSameBand, kSameBand, &CellGrowth::Long) ||
         NeighboursAgree(growth, at, kChangeBand - 1, kChangeBand, &CellGrowth::Costly);
}

void JudgeGrowth(const CurveEstimate& a, const CurveEstimate& b, double threshold,
                 v1::Verdict verdict, std::vector<CellVerdict>& cells) {
  const CurveEstimate& from = verdict == v1::VERDICT_SLOWER ? a : b;
  const CurveEstimate& to = verdict == v1::VERDICT_SLOWER ? b : a;
  CurveGrowth growth;
  for (size_t i = 0; i < cells.size(); ++i) {
    const CellEstimate& before = from.cells[i];
    const CellEstimate& after = to.cells[i];
    if (!before.HasSamples() || !after.HasSamples()) continue;
    growth.push_back(
        {{after.tail_low / before.tail_high, after.stall_cost / before.stall_cost}, i});
  }
  for (size_t at = 0; at < growth.size(); ++at) {
    const CellGrowth& grown = growth[at];
    if (!grown.Long() && !grown.Costly()) continue;
    const size_t i = grown.index;
    CellVerdict& cell = cells[i];
    const double mean_ratio = to.cells[i].mean_ns / from.cells[i].mean_ns;
    if (IsChange(cell.verdict) || !std::isfinite(mean_ratio) || mean_ratio <= threshold) continue;

    const bool found = IsRealGrowth(growth, at, from, to);
    if (!found && !(grown.Long() && grown.Costly() && cell.verdict == v1::VERDICT_SAME)) continue;
    cell = {.verdict = found ? verdict : v1::VERDICT_INCONCLUSIVE,
            .single = cell.single,
            .tail = true,
            .a_ns = a.cells[i].mean_ns,
            .b_ns = b.cells[i].mean_ns,
            .change = cell.change};
    if (found) continue;
    cell.doubt = to.cells[i].cpu_contended ? v1::DOUBT_CPU_CONTENDED : v1::DOUBT_NOISE;
    if (to.cells[i].cpu_contended) continue;
    cell.processes_needed = static_cast<uint32_t>(
        std::lround(std::max(kProcessesForTails, 2 * std::min(from.processes, to.processes))));
  }
}

}  // namespace

void JudgeTails(const CurveEstimate& a, const CurveEstimate& b, double threshold,
                std::vector<CellVerdict>& cells) {
  JudgeGrowth(a, b, threshold, v1::VERDICT_SLOWER, cells);
  JudgeGrowth(a, b, threshold, v1::VERDICT_FASTER, cells);
}

}  // namespace allocwatch
