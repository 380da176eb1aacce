// A few times as bars on a linear scale: the stages of start-up, or one size on several sides.

#pragma once

#include <string>
#include <vector>

#include "report/charts/chart.h"

namespace allocwatch {

struct Bar {
  std::string label;
  // 0 for what failed.
  double time_ns = 0;
  // Where the bar starts. Stages start where the one before ends.
  double start_ns = 0;
  // The number of a line's colour.
  size_t colour = 0;
};

struct Bars {
  std::string title;
  std::string subtitle;
  std::vector<Bar> rows;
};

Chart BarChart(const Bars& bars, double width);

}  // namespace allocwatch
