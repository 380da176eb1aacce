#include "analysis/summary/stats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <utility>

namespace allocwatch {
namespace {

constexpr size_t kShortList = 32;
// Median sorts up to this many.
constexpr ptrdiff_t kSortedForMedian = 8;

// As std::nth_element, in a third of the time: it partitions without a branch to mispredict.
void Select(double* first, double* nth, double* last) {
  while (last - first > kSortedForMedian) {
    const ptrdiff_t count = last - first;
    const auto [low, high] = std::minmax(first[0], last[-1]);
    const double pivot = std::clamp(first[count / 2], low, high);
    double* split = first;
    for (double* next = first; next != last; ++next) {
      const double value = std::exchange(*next, *split);
      *split = value;
      split += static_cast<ptrdiff_t>(value < pivot);
    }
    (nth < split ? last : first) = split;
    // A poor pivot, or many equal values.
    if (last - first > count - 1 - count / 32) return std::nth_element(first, nth, last);
  }
  Sort(absl::MakeSpan(first, last));
}

}  // namespace

// A run has thousands of short lists, on which std::sort mostly waits for mispredicted branches.
// Counting each value's rank has none.
void Sort(absl::Span<double> values) {
  if (values.size() > kShortList) return std::sort(values.begin(), values.end());
  std::array<double, kShortList> sorted;
  for (size_t i = 0; i < values.size(); ++i) {
    size_t rank = 0;
    for (size_t j = 0; j < i; ++j) rank += static_cast<size_t>(values[j] <= values[i]);
    for (size_t j = i + 1; j < values.size(); ++j)
      rank += static_cast<size_t>(values[j] < values[i]);
    sorted[rank] = values[i];
  }
  std::copy_n(sorted.begin(), values.size(), values.begin());
}

double Median(absl::Span<double> values) {
  if (values.size() <= 2) return (values.front() + values.back()) / 2;
  double* const middle = values.begin() + values.size() / 2;
  // Many lists repeat one value, on which Select is slow.
  if (!std::is_sorted(values.begin(), values.end())) Select(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

// Batcher's merge exchange (Knuth, algorithm 5.2.2M). Its steps do not depend on the values, so
// they serve all the columns at once, in vector instructions.
void SortColumns(absl::Span<float> table, size_t width) {
  const size_t rows = table.empty() ? 0 : table.size() / width;
  const size_t top = std::bit_ceil(rows) / 2;
  for (size_t p = top; p > 0; p /= 2) {
    for (size_t q = top, r = 0, distance = p; q >= p; distance = q - p, q /= 2, r = p) {
      for (size_t row = 0; row + distance < rows; ++row) {
        if ((row & p) != r) continue;
        float* __restrict low = &table[row * width];
        float* __restrict high = &table[(row + distance) * width];
        for (size_t i = 0; i < width; ++i) {
          const float a = low[i];
          const float b = high[i];
          low[i] = std::min(a, b);
          high[i] = std::max(a, b);
        }
      }
    }
  }
}

TrimmedMean Trim(absl::Span<double> values) {
  Sort(values);
  const size_t cut = values.size() / 5;
  const auto kept = static_cast<double>(values.size() - 2 * cut);
  double sum = 0;
  for (size_t i = cut; i < values.size() - cut; ++i) sum += values[i];
  if (values.size() == 1) return {.mean = sum};

  const double low = values[cut];
  const double high = values[values.size() - 1 - cut];
  const double winsorised =
      (sum + static_cast<double>(cut) * (low + high)) / static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += Square(std::clamp(value, low, high) - winsorised);
  return {.mean = sum / kept, .error = std::sqrt(squares / (kept * (kept - 1)))};
}

double StudentQuantile(double tail, double degrees_of_freedom) {
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -boost::math::quantile(
      boost::math::students_t_distribution<double, Policy>(degrees_of_freedom), tail);
}

}  // namespace allocwatch
