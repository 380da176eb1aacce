// Which charts tell each answer. SVG files, reports and web pages all show these.

#pragma once

#include <string>
#include <vector>

#include "allocwatch/v1/query.pb.h"
#include "report/charts/chart.h"
#include "report/charts/curve_chart.h"

namespace allocwatch {

struct FigureOptions {
  // Hosts and change points lead to the server's pages.
  bool linked = false;
  // A curve that is alone gets a wide chart, which is too wide for a phone.
  bool roomy = false;
  // Of a kind. A note says how many more there are.
  size_t most_charts = 12;
};

Figure FigureOf(const v1::ShowRunsResponse& answer, const FigureOptions& options);
Figure FigureOf(const v1::CompareResponse& answer, const FigureOptions& options);
Figure FigureOf(const v1::CompareHostsResponse& answer, const FigureOptions& options);
Figure FigureOf(const v1::GetHistoryResponse& answer, const FigureOptions& options);
Figure FigureOf(const v1::GetTimelineResponse& answer, const FigureOptions& options);

// Asks for the timeline of the cell that changed most in the latest of the worst `changes`. With no
// change of times, the store chooses a cell.
v1::GetTimelineRequest TimelineRequest(const v1::Filter& filter,
                                       const v1::ListChangesResponse& changes);

// The curves in those figures, most telling first.
std::vector<Curves> CurvesOf(const v1::ShowRunsResponse& answer);
std::vector<Curves> CurvesOf(const v1::CompareResponse& answer);

// The rest is for the files of this folder.

// A comparison's sides for each series and phase, worst first.
std::vector<Curves> CurvesOf(const v1::Comparison& comparison, const std::string& a,
                             const std::string& b);

// Leaves out size 0, which is start-up.
CurveLine LineOf(const v1::Curve& curve, const std::string& label);

// "gpu07:1", or "gpu07" where the host has no other card in the picture.
std::string CardName(const std::string& host, bool with_index, uint32_t gpu_index);

// Adds as many of `all` as the options allow.
void AddCurveCharts(Figure& figure, const std::vector<Curves>& all, const FigureOptions& options);

// Says that there is nothing to draw, or that `total` charts of a kind were too many.
void NoteMissingCharts(Figure& figure, size_t total, const FigureOptions& options);

}  // namespace allocwatch
