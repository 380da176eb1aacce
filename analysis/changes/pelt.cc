#include "analysis/changes/pelt.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "analysis/summary/stats.h"

namespace allocwatch {

std::vector<size_t> Pelt(absl::Span<const double> rows, size_t width, double penalty) {
  const size_t count = rows.size() / width;
  std::vector<double> sums((count + 1) * width);
  for (size_t i = 0; i < rows.size(); ++i) sums[i + width] = sums[i] + rows[i];

  // One for each count of leading rows.
  struct Prefix {
    double squares = 0;
    // The least cost of these rows, and where its last segment starts.
    double best = 0;
    size_t last_start = 0;
    // A lower bound on the cost with a last segment that starts after them: its value at an earlier
    // end, since a longer segment never costs less. That is enough to rule most starts out.
    double extended = 0;
  };
  std::vector<Prefix> prefixes(count + 1);
  size_t first_start = 0;
  for (size_t end = 1; end <= count; ++end) {
    const double* row = &rows[(end - 1) * width];
    const double* through = &sums[end * width];
    Prefix whole = {
        .squares = std::transform_reduce(row, row + width, row, prefixes[end - 1].squares),
        .best = std::numeric_limits<double>::infinity()};
    for (size_t start = first_start; start < end; ++start) {
      Prefix& before = prefixes[start];
      if (before.extended + penalty >= whole.best) continue;
      const double of_sum =
          std::transform_reduce(through, through + width, &sums[start * width], 0.0, std::plus<>(),
                                [](double a, double b) { return Square(a - b); });
      before.extended =
          before.best + whole.squares - before.squares - of_sum / static_cast<double>(end - start);
      if (before.extended + penalty >= whole.best) continue;
      whole.best = before.extended + penalty;
      whole.last_start = start;
    }
    whole.extended = whole.best;
    prefixes[end] = whole;
    // A start that is behind by more than the penalty can never be the best again.
    while (prefixes[first_start].extended > whole.best) ++first_start;
  }
  std::vector<size_t> splits;
  for (size_t at = prefixes[count].last_start; at > 0; at = prefixes[at].last_start)
    splits.push_back(at);
  std::reverse(splits.begin(), splits.end());
  return splits;
}

}  // namespace allocwatch
