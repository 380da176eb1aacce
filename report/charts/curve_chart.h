// Time against size on log axes, as a chart and as lines of text.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/charts/chart.h"
#include "report/document.h"

namespace allocwatch {

struct CurvePoint {
  uint64_t size_bytes = 0;
  double time_ns = 0;
  // The spread band; 0 where there is none.
  double low_ns = 0;
  double high_ns = 0;
};

struct CurveLine {
  std::string label;
  // By ascending size.
  std::vector<CurvePoint> points;
  std::optional<uint64_t> knee_bytes;
  // Marked with a cross at the top.
  std::vector<uint64_t> failed_bytes;
};

// Sizes to shade, with a few words on them.
struct CurveSpan {
  uint64_t first_bytes = 0;
  uint64_t last_bytes = 0;
  std::string label;
  bool bad = false;
};

struct Curves {
  std::string title;
  std::string subtitle;
  // Colours and symbols repeat after six.
  std::vector<CurveLine> lines;
  std::vector<CurveSpan> spans;
};

// Curves of one size alone are drawn as bars.
Chart CurveChart(const Curves& curves, double width);

// The first four lines, under 80 columns. Empty where no line has three points.
Document CurveText(const Curves& curves);

}  // namespace allocwatch
