#include "analysis/compare/ranges.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "analysis/constants.h"
#include "analysis/summary/shape.h"
#include "model/verdict.h"

namespace allocwatch {
namespace {

void FillCell(const CurveLayout& layout, size_t index, const CellVerdict& cell,
              v1::CellComparison& out) {
  out.set_series(layout.series);
  out.set_phase(layout.phase);
  out.set_size_bytes(layout.sizes[index]);
  out.set_verdict(cell.verdict);
  out.set_single_measurement(cell.single);
  out.set_tail(cell.tail);
  out.set_minor(cell.minor);
  out.set_doubt(cell.doubt);
  out.set_processes_needed(cell.processes_needed);
  if (cell.a_ns > 0) out.set_a_ns(cell.a_ns);
  if (cell.b_ns > 0) out.set_b_ns(cell.b_ns);
  if (cell.failure != nullptr) return out.set_failure(cell.failure->reason);
  out.set_ratio(cell.b_ns / cell.a_ns);
  if (cell.unseen_ratio > 0) out.set_unseen_ratio(cell.unseen_ratio);

  // The protocol has one pair of fields, for the interval that the verdict rests on.
  const std::optional<Interval>& interval =
      cell.band_interval ? cell.band_interval : cell.own_interval;
  if (!interval) return;
  const auto ratio_at = [&](double change) {
    const double offset_ns = layout.drift.offset_ns;
    return std::max(1.0, (cell.a_ns + offset_ns) * std::exp(change) - offset_ns) / cell.a_ns;
  };
  out.set_ratio_low(ratio_at(interval->low));
  out.set_ratio_high(ratio_at(interval->high));
}

// Cells read as one line while this stays the same.
auto RangeKey(const CellVerdict& cell) {
  // Two peers differ one way or the other, though the verdict does not say which.
  const bool of_two_peers = cell.doubt == v1::DOUBT_TWO_PEERS;
  return std::tuple(cell.verdict, cell.single, cell.tail, cell.minor, cell.failure != nullptr,
                    of_two_peers, of_two_peers && cell.change > 0,
                    cell.doubt == v1::DOUBT_HOSTS_DISAGREE);
}

void AddShapeChange(const CurveLayout& layout, const CurveVerdict& curve,
                    v1::Comparison& comparison) {
  CurveSummary before = {.series = layout.series, .phase = layout.phase};
  CurveSummary after = before;
  for (size_t i = 0; i < curve.cells.size(); ++i) {
    const CellVerdict& cell = curve.cells[i];
    if (cell.a_ns == 0 || cell.b_ns == 0 || cell.tail) continue;
    before.cells.push_back(
        {.size_bytes = layout.sizes[i], .typical_ns = static_cast<float>(cell.a_ns)});
    after.cells.push_back(
        {.size_bytes = layout.sizes[i], .typical_ns = static_cast<float>(cell.b_ns)});
  }
  if (before.cells.empty()) return;
  // A curve near the border between the kinds crosses it without changing its character.
  const auto rise = [](const CurveSummary& side) {
    return side.cells.back().typical_ns / side.cells.front().typical_ns;
  };
  if (std::abs(std::log(rise(after) / rise(before))) < std::log(kLinearRise) / 2) return;
  v1::ShapeChange change;
  *change.mutable_a() = FitShape(before);
  *change.mutable_b() = FitShape(after);
  if (change.a().kind() != change.b().kind()) *comparison.add_shape_changes() = change;
}

void AddToTotals(const CellVerdict& cell, v1::Comparison& comparison) {
  comparison.set_cell_count(comparison.cell_count() + 1);
  if (cell.minor) return;
  const bool contended = cell.cpu_contended && IsChange(cell.verdict) &&
                         std::abs(cell.change) <= std::log(kMostFromCpu);
  // Each flag holds where it holds for every cell that has the comparison's verdict.
  if (SeverityOf(cell.verdict) > SeverityOf(comparison.verdict())) {
    comparison.set_verdict(cell.verdict);
    comparison.set_single_measurement(cell.single);
    comparison.set_cpu_contended(contended);
  } else if (cell.verdict == comparison.verdict()) {
    if (!cell.single) comparison.set_single_measurement(false);
    if (!contended) comparison.set_cpu_contended(false);
  }
  if (cell.unseen_ratio > comparison.unseen_ratio()) comparison.set_unseen_ratio(cell.unseen_ratio);
  comparison.set_processes_needed(std::max(comparison.processes_needed(), cell.processes_needed));
}

}  // namespace

void AddCurve(const CurveLayout& layout, const CurveVerdict& curve, bool keep_cells,
              v1::Comparison& comparison) {
  const std::vector<CellVerdict>& cells = curve.cells;
  std::vector<size_t> compared;
  compared.reserve(cells.size());
  bool changed = false;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].verdict == v1::VERDICT_UNSPECIFIED) continue;
    compared.push_back(i);
    changed |= IsChange(cells[i].verdict);
    AddToTotals(cells[i], comparison);
    if (keep_cells) FillCell(layout, i, cells[i], *comparison.add_cells());
  }
  if (compared.empty()) return;
  if (curve.used_spread) comparison.set_used_history(true);
  const auto list_series = [&layout](auto& list) {
    if (!absl::c_linear_search(list, layout.series)) *list.Add() = layout.series;
  };
  if (curve.revised) list_series(*comparison.mutable_revised_series());
  if (curve.contended_baseline) list_series(*comparison.mutable_contended_baseline_series());
  for (size_t first = 0, end = 0; first < compared.size(); first = end) {
    const auto key = RangeKey(cells[compared[first]]);
    v1::SizeRange& range = *comparison.add_ranges();
    size_t extreme = compared[first];
    double farthest = 0;
    for (; end < compared.size() && RangeKey(cells[compared[end]]) == key; ++end) {
      const size_t i = compared[end];
      if (cells[i].failure != nullptr) continue;
      const double ratio = cells[i].b_ns / cells[i].a_ns;
      range.set_min_ratio(end == first ? ratio : std::min(ratio, range.min_ratio()));
      range.set_max_ratio(std::max(ratio, range.max_ratio()));
      if (std::max(ratio, 1 / ratio) <= farthest) continue;
      farthest = std::max(ratio, 1 / ratio);
      extreme = i;
    }
    range.set_series(layout.series);
    range.set_phase(layout.phase);
    range.set_first_bytes(layout.sizes[compared[first]]);
    range.set_last_bytes(layout.sizes[compared[end - 1]]);
    range.set_size_count(static_cast<uint32_t>(end - first));
    range.set_from_smallest(first == 0);
    range.set_to_largest(end == compared.size());
    range.set_verdict(cells[extreme].verdict);
    FillCell(layout, extreme, cells[extreme], *range.mutable_extreme());
  }
  if (changed) AddShapeChange(layout, curve, comparison);
}

void FinishComparison(v1::Comparison& comparison) {
  if (comparison.cell_count() > 0 && comparison.verdict() == v1::VERDICT_UNSPECIFIED) {
    comparison.set_verdict(v1::VERDICT_INCONCLUSIVE);
  }
}

void JoinRange(const v1::SizeRange& other, v1::SizeRange& range) {
  const bool apart = other.first_bytes() > range.last_bytes();
  range.set_size_count(apart ? range.size_count() + other.size_count()
                             : std::max(range.size_count(), other.size_count()));
  range.set_first_bytes(std::min(range.first_bytes(), other.first_bytes()));
  range.set_last_bytes(std::max(range.last_bytes(), other.last_bytes()));
  range.set_from_smallest(range.from_smallest() || other.from_smallest());
  range.set_to_largest(range.to_largest() || other.to_largest());
  if (!other.has_min_ratio()) return;
  const auto distance = [](const v1::SizeRange& of) {
    return std::abs(std::log(of.extreme().ratio()));
  };
  const bool first = !range.has_min_ratio();
  if (first || distance(other) > distance(range)) *range.mutable_extreme() = other.extreme();
  range.set_min_ratio(first ? other.min_ratio() : std::min(range.min_ratio(), other.min_ratio()));
  range.set_max_ratio(std::max(range.max_ratio(), other.max_ratio()));
}

void NoteMethodChange(const std::string& series, uint32_t a, uint32_t b, bool compared,
                      google::protobuf::RepeatedPtrField<v1::MethodChange>& changes) {
  for (const v1::MethodChange& known : changes) {
    if (known.series() == series) return;
  }
  v1::MethodChange& change = *changes.Add();
  change.set_series(series);
  change.set_a(a);
  change.set_b(b);
  change.set_compared(compared);
}

}  // namespace allocwatch
