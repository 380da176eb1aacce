// Answers as pictures: SVG files for --plot, and compact curves for a terminal.

#pragma once

#include <string>

#include "allocwatch/v1/query.pb.h"
#include "report/document.h"

namespace allocwatch {

// Each is a whole SVG file that loads nothing, in light and dark. An answer with nothing to draw
// gives a picture that says so.

// Time against size for each series, and the stages of start-up.
std::string PlotSvg(const v1::ShowRunsResponse& answer);
// Both sides' curves, worst first, with the sizes that changed marked.
std::string PlotSvg(const v1::CompareResponse& answer);
// Heat maps of hosts against sizes. The request must have set `with_cells`.
std::string PlotSvg(const v1::CompareHostsResponse& answer);
// A grid of GPU models against the fact's values, and each value's curves.
std::string PlotSvg(const v1::GetHistoryResponse& answer);
// For `changes`: each card through time, with change points, drivers, kernels and reboots.
std::string PlotSvg(const v1::GetTimelineResponse& answer);

// Each is one drawing of about ten lines and under 80 columns, with an ASCII form, to append to the
// answer where a person is reading. It is empty where no curve has three sizes.

// The first series: its phases for one run, and the fastest and slowest of several runs.
Document TerminalCurve(const v1::ShowRunsResponse& answer);
// Both sides of the series and phase that changed most.
Document TerminalCurve(const v1::CompareResponse& answer);
// The worst card beside its peers. Empty unless the request set `with_cells`.
Document TerminalCurve(const v1::CompareHostsResponse& answer);

}  // namespace allocwatch
