// The robust statistics that the rest of the analysis is built from.

#pragma once

#include <cstddef>

#include "absl/types/span.h"

namespace allocwatch {

// Ascending. No value may be NaN.
void Sort(absl::Span<double> values);

// Reorders `values`, which must not be empty.
double Median(absl::Span<double> values);

// Sorts each column of `table`, whose rows have `width` values, ascending. No value may be NaN.
void SortColumns(absl::Span<float> table, size_t width);

// A 20% trimmed mean with Yuen's standard error, which is 0 for one value. Trim sorts `values`.
struct TrimmedMean {
  double mean = 0;
  double error = 0;
};
TrimmedMean Trim(absl::Span<double> values);
inline int TrimmedDegreesOfFreedom(int count) { return count - 2 * (count / 5) - 1; }

// The value that Student's t exceeds with probability `tail`.
double StudentQuantile(double tail, double degrees_of_freedom);

inline double Square(double x) { return x * x; }

}  // namespace allocwatch
