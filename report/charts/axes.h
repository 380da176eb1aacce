// Scales, and axes labelled in the units that people use.

#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "report/charts/canvas.h"

namespace allocwatch {

// The least and greatest of the values that a log scale can show.
struct Extent {
  // Ignores what is not positive and finite.
  void Include(double value);
  bool empty() const { return low > high; }

  double low = std::numeric_limits<double>::infinity();
  double high = 0;
};

// Maps `extent` onto the positions `from` to `to`. Values beyond it stay at the ends, and an extent
// of one value lies in the middle.
class LogScale {
 public:
  LogScale(Extent extent, double from, double to);
  double operator()(double value) const;

 private:
  double low_;
  double high_;
  double from_;
  double to_;
};

struct Tick {
  double value = 0;
  std::string label;
};

// Room around measured times. It spans at least a factor of 3, so that noise looks small.
Extent PaddedTimes(Extent times_ns);

// At most `most` round values within an extent.
std::vector<Tick> DurationTicks(Extent times_ns, size_t most);
std::vector<Tick> SizeTicks(Extent sizes_bytes, size_t most);
// Their values are Unix seconds.
std::vector<Tick> DateTicks(absl::Time first, absl::Time last, size_t most);

// What the labels of a time axis need on its left.
inline constexpr double kTimeAxisWidth = 52;

// Draws grid lines across `plot` and labels on its left, and returns their scale.
LogScale DrawTimeAxis(Canvas& canvas, const Box& plot, Extent times_ns);

// Draws a tick and its label below `plot`.
void DrawBottomTick(Canvas& canvas, const Box& plot, double x, const std::string& label);

}  // namespace allocwatch
