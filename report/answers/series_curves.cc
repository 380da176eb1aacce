#include "report/answers/series_curves.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "util/times.h"

namespace allocwatch::answers {

std::vector<SeriesCurves> BySeries(const v1::RunResult& result) {
  std::vector<SeriesCurves> all;
  for (const v1::Curve& curve : result.curves()) {
    if (all.empty() || all.back().name != curve.series()) all.push_back({curve.series()});
    all.back().curves.push_back(&curve);
    for (const v1::Cell& cell : curve.cells()) all.back().sizes.insert(cell.size_bytes());
  }
  return all;
}

const v1::Curve& LeadCurve(const SeriesCurves& series) {
  return **absl::c_max_element(series.curves, [](const v1::Curve* a, const v1::Curve* b) {
    return std::pair(a->phase() == "cycle", a->cells().rbegin()->typical_ns()) <
           std::pair(b->phase() == "cycle", b->cells().rbegin()->typical_ns());
  });
}

double TimeAt(const v1::Curve& curve, uint64_t size) {
  for (const v1::Cell& cell : curve.cells()) {
    if (cell.size_bytes() == size)
      return cell.has_median_ns() ? cell.median_ns() : cell.typical_ns();
  }
  return 0;
}

std::string TimeText(double ns) { return ns > 0 ? FormatNanoseconds(ns) : ""; }

}  // namespace allocwatch::answers
