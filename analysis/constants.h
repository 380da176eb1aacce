// Every constant that a verdict depends on, with the reason for its value. docs/verdicts.md gives
// the model. Deviations and differences are of natural logarithms, so 0.03 is about 3%. Raise
// kDerivedVersion with any change here.

#pragma once

#include <cstddef>

namespace allocwatch {

// ---- One run ----

// Other work on the host only ever adds time, so a run's fastest process is steadier than its
// typical one. The level that is tested lies this share of the way from the typical to the fastest.
inline constexpr double kWeightOfFastest = 0.7;
// A process more than this many deviations below the others is an oddity, and counts as that far.
inline constexpr double kFastestDeviations = 3;

// ---- Noise between runs ----

// What is assumed of an unchanged host until its history says more.
struct DriftPrior {
  // Added to a time before its logarithm is taken. A cache miss or a busy sibling thread adds about
  // this much to any call, however short.
  double offset_ns;
  // The deviation between runs of a whole curve, and of one part of it against the rest.
  double level;
  double shape;
  // In place of `level`, for a run that sought a quiet CPU core and found one.
  double quiet_level = level;
};

// Quiet hosts show 1 to 4% in level and about 1% in shape. On a quiet core, five machines
// showed 1.3 to 3.5% in level, sampling error included.
inline constexpr DriftPrior kGpuMemoryDrift = {
    .offset_ns = 2'000, .level = 0.035, .shape = 0.01, .quiet_level = 0.03};
// Pages from the kernel also depend on the state of the host's memory, which no probe holds still,
// and the shortest system calls differ by microseconds from one process to the next.
inline constexpr DriftPrior kHostMemoryDrift = {.offset_ns = 5'000, .level = 0.04, .shape = 0.02};
// Start-up has no sizes. Its long stages move by at most 3.5%; its shortest is a system call.
inline constexpr DriftPrior kStartupDrift = {.offset_ns = 5'000, .level = 0.035, .shape = 0};

// A host whose processes scatter also drifts between runs, by about this share of that scatter.
inline constexpr double kDriftPerScatter = 0.5;

// When a whole curve drifts beyond the threshold, its largest sizes drift up to twice as far.
inline constexpr double kDriftLoading = 2;

// Some sizes have a fast and a slow mode, up to 1.5 times apart, and nearly all processes of a run
// can land in one by chance. Each band allows for one size that moves with this deviation.
inline constexpr double kModeSwitch = 0.05;

// Neighbouring sizes share about this much of their variance, which averaging cannot remove.
inline constexpr double kNeighbourCorrelation = 0.25;

// Where too few processes show their own scatter, the missing degrees of freedom up to
// kFewestProcessDegrees are filled in with that of a noisy host.
inline constexpr double kAssumedScatter = 0.1;
inline constexpr double kFewestProcessDegrees = 4;

// With fewer sizes than this, a curve's level cannot be told from its shape.
inline constexpr size_t kSizesForShape = 6;

// ---- Learning from other runs and hosts ----

// The prior counts as this many runs: a working week of history then has an equal say.
inline constexpr double kPriorWeight = 4;
// Measured spread counts for no more than this, since the next month need not be like the last.
inline constexpr double kMostSpreadWeight = 16;
// A residual beyond this many robust deviations is a real change, and not noise...
inline constexpr double kOutlierDeviations = 4;
// ...unless more than this share of a card's runs have one. Then the card is simply noisy.
inline constexpr double kMostOddRunShare = 0.25;

// ---- The test ----

// The chance of a false `slower` or `faster` in one comparison, were every true ratio right at the
// threshold.
inline constexpr double kComparisonErrorRate = 0.05;
// The same for a change point, since every run of every card is another chance of a false one.
inline constexpr double kChangeErrorRate = 0.001;
// The error rate is divided among at least the default plan's cells and curves. Drift moves all of
// them together, so asking about fewer must not make it easier to raise an alarm.
inline constexpr size_t kFewestCells = 300;
inline constexpr size_t kFewestCurves = 20;
// Student's t with this many degrees of freedom, before any from history: about those of two runs
// of 8 trimmed processes. Its tails also stand for drift that is not Gaussian.
inline constexpr double kPriorDegrees = 12;
// A change is looked for in each size, in each band of this many, and in the whole curve. Five
// sizes are enough for one size's mode not to matter.
inline constexpr size_t kChangeBand = 5;
// A change is ruled out for each size by itself, or else for this many around it.
inline constexpr size_t kSameBand = 3;
// A busy sibling thread slows calls by up to this ratio. It replaces the threshold where the slower
// side was measured on a contended core.
inline constexpr double kContentionRatio = 1.5;
// A core that is shared, or slowed by its sibling thread, explains no more than this ratio.
inline constexpr double kMostFromCpu = 4;
// A curve counts as contended from this share of the measurements that it rests on, which is more
// than trimming removes, and so does a band from this share of its sizes.
inline constexpr double kContendedShare = 0.25;
// With one process or only a summary there is no interval. Unchanged runs have been 1.48 apart.
inline constexpr double kSingleMeasurementRatio = 1.5;
// A cache miss or the clock itself can add this to one sample. Summaries store their errors on the
// scale of ln(time + this), so it can never change.
inline constexpr double kTimerNoiseNs = 500;

// ---- Stalls and tails ----

// A stall takes this many times its process's lower quartile, and this much longer too: far beyond
// the slow mode of a size, and beyond an interrupt.
inline constexpr double kStallFactor = 4;
inline constexpr double kStallMarginNs = 10'000;
// Added to tails and to the times that they are set against, for an interrupt.
inline constexpr double kTailNoiseNs = 5'000;

// How much the slowest tenth of the samples grew, and the time with stalls included.
struct TailGrowth {
  double tail;
  double cost;
};
// Other work on an unchanged host can do this to one size, but not to several neighbours.
inline constexpr TailGrowth kSlightTailGrowth = {.tail = 2, .cost = 1.5};
// This much it does not do, even with few processes or on a host where stalls are common.
inline constexpr TailGrowth kClearTailGrowth = {.tail = 3, .cost = 5};
// With fewer, the quartiles of the processes' tails are their extremes.
inline constexpr double kProcessesForTails = 5;

// ---- Change points ----

// The deviation of a cell's tail between unchanged runs. It only serves to propose splits.
inline constexpr double kTailDrift = 0.1;

// Hosts that were only rebooted are a control for a change within this many days: about the length
// of a roll-out.
inline constexpr int kControlDays = 7;
// They explain a slowdown that is at most this much greater than their own, which is about the
// least that two runs can show.
inline constexpr double kControlRatio = 1.25;

// ---- The shape of a curve ----

// A size has left the flat part at this multiple of the flat cost.
inline constexpr double kKneeFactor = 1.5;
// Healthy GPUs rise by up to 8 times at the largest default sizes, so "linear" starts above that.
inline constexpr double kLinearRise = 10;
// Time against size on logarithmic axes has slope 1 where it is linear, and 0 on a plateau.
inline constexpr double kLinearExponent = 0.5;

}  // namespace allocwatch
