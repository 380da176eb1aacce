#include "query/answers/curves.h"

#include <set>
#include <utility>

#include "analysis/summary/shape.h"
#include "model/facts.h"

namespace allocwatch::query {
namespace {

void FillCell(const CellSummary& cell, v1::Cell& out) {
  out.set_size_bytes(cell.size_bytes);
  if (cell.median_ns > 0) out.set_median_ns(cell.median_ns);
  if (cell.mean_ns > 0) out.set_mean_ns(cell.mean_ns);
  out.set_typical_ns(cell.typical_ns);
  if (cell.low_ns > 0) out.set_low_ns(cell.low_ns);
  if (cell.high_ns > 0) out.set_high_ns(cell.high_ns);
  if (cell.min_ns > 0) out.set_min_ns(cell.min_ns);
  if (cell.max_ns > 0) out.set_max_ns(cell.max_ns);
  out.set_sample_count(cell.sample_count);
  out.set_process_count(cell.process_count);
  out.set_cpu_contended(cell.cpu_contended);
}

void AppendFailures(const RunSummary& summary, v1::RunResult& result) {
  std::set<std::string> series;
  for (const CurveSummary& curve : summary.curves) {
    if (!series.insert(curve.series).second) continue;
    for (const FailureSummary& failure : curve.failures) {
      v1::SizeFailure& out = *result.add_failures();
      out.set_series(curve.series);
      out.set_size_bytes(failure.size_bytes);
      if (!out.mutable_failure()->ParseFromString(failure.details)) out.clear_failure();
      out.mutable_failure()->set_kind(failure.kind);
      out.mutable_failure()->set_reason(failure.reason);
      out.set_process_count(failure.process_count);
    }
  }
}

}  // namespace

void AppendCurves(const RunSummary& summary, const std::string& gpu,
                  google::protobuf::RepeatedPtrField<v1::Curve>& curves, CurveParts parts) {
  for (const CurveSummary& curve : summary.curves) {
    if (curve.cells.empty()) continue;
    v1::Curve& out = *curves.Add();
    out.set_series(curve.series);
    out.set_phase(curve.phase);
    out.set_gpu(gpu);
    out.set_method(curve.method);
    out.set_reported(curve.reported);
    out.set_compaction_stall_count(curve.compaction_stall_count);
    out.set_cpu_contended(curve.cpu_contended);
    out.set_disturbed(curve.disturbed);
    for (const CellSummary& cell : curve.cells) FillCell(cell, *out.add_cells());
    if (parts == CurveParts::kCellsOnly) continue;
    *out.mutable_shape() = FitShape(curve);
    for (v1::Stall& stall : FindStalls(curve)) *out.add_stalls() = std::move(stall);
  }
}

v1::RunResult ResultOfRun(v1::Run run, const RunSummary& summary, CurveParts parts) {
  v1::RunResult result;
  AppendCurves(summary, FactValue(run.facts(), "gpu"), *result.mutable_curves(), parts);
  AppendFailures(summary, result);
  *result.mutable_run() = std::move(run);
  return result;
}

}  // namespace allocwatch::query
