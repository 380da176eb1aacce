#include "analysis/summary/summarize.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "analysis/constants.h"
#include "analysis/summary/stats.h"
#include "model/cpu_control.h"
#include "model/cycle.h"
#include "model/series.h"

namespace allocwatch {
namespace {

// The scale on which processes are averaged.
double ToLevel(double ns) { return std::log(ns + kTimerNoiseNs); }
double FromLevel(double level) { return std::max(1.0, std::exp(level) - kTimerNoiseNs); }

// Which process measured a size, and on what kind of core.
struct SizeOrigin {
  size_t process = 0;
  CoreReading core;
};

// One process's figures for one cell.
struct ProcessFigures {
  SizeOrigin origin;
  double median = 0;
  double mean = 0;
  double min = 0;
  double max = 0;
  double tail = 0;
  double stall_sum = 0;
  uint32_t stalls = 0;
  uint32_t samples = 0;
  bool reported = false;

  double Typical() const { return std::max(1.0, reported && median == 0 ? mean : median); }
};
// Those of a default run fit without allocating.
using Values = absl::InlinedVector<double, 32>;
using Processes = absl::InlinedVector<ProcessFigures, 8>;
using FiguresBySize = std::map<uint64_t, Processes>;

ProcessFigures FromSamples(SizeOrigin origin, Values samples) {
  Sort(absl::MakeSpan(samples));
  const size_t count = samples.size();
  const size_t slowest = (count + 9) / 10;
  ProcessFigures figures = {.origin = origin,
                            .median = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
                            .min = samples.front(),
                            .max = samples.back(),
                            .samples = static_cast<uint32_t>(count)};
  // Not the median: where every other call stalls, the median lies between the two kinds.
  const double usual = samples[(count - 1) / 4];
  const double stall = std::max(kStallFactor * usual, usual + kStallMarginNs);
  for (size_t i = 0; i < count; ++i) {
    figures.mean += samples[i];
    if (i >= count - slowest) figures.tail += samples[i] / static_cast<double>(slowest);
    if (samples[i] < stall) continue;
    figures.stall_sum += samples[i];
    ++figures.stalls;
  }
  figures.mean /= static_cast<double>(count);
  return figures;
}

ProcessFigures FromReport(SizeOrigin origin, const v1::ReportedSummary& summary) {
  const auto sound = [](double ns) { return ns > 0 && ns < 1e19 ? ns : 0; };
  return {
      .origin = origin,
      .median = sound(summary.median_ns()),
      .mean = sound(summary.mean_ns()),
      .min = sound(summary.min_ns()),
      .max = sound(summary.max_ns()),
      .samples = static_cast<uint32_t>(std::min<uint64_t>(summary.sample_count(), 1'000'000'000)),
      .reported = true};
}

// The sum of the phases of each iteration, or nothing where they do not line up.
Values CycleSamples(const v1::SizeResult& size) {
  const std::vector<const v1::PhaseSamples*> parts = CycleParts(size);
  if (parts.empty()) return {};
  int warmup = 0;
  for (const v1::PhaseSamples* part : parts) {
    warmup = std::max(warmup, static_cast<int>(std::min<uint32_t>(part->warmup_count(),
                                                                  part->samples_ns_size())));
  }
  Values sums(parts[0]->samples_ns_size() - warmup);
  for (const v1::PhaseSamples* part : parts) {
    const uint64_t* sample = part->samples_ns().data() + warmup;
    for (double& sum : sums) sum += static_cast<double>(*sample++);
  }
  return sums;
}

void AddSize(SizeOrigin origin, const v1::SizeResult& size,
             std::map<absl::string_view, FiguresBySize>& phases) {
  for (const v1::PhaseSamples& phase : size.phases()) {
    if (phase.warmup_count() < static_cast<uint32_t>(phase.samples_ns_size())) {
      phases[phase.phase()][size.size_bytes()].push_back(FromSamples(
          origin, {phase.samples_ns().begin() + phase.warmup_count(), phase.samples_ns().end()}));
    } else if (const ProcessFigures report = FromReport(origin, phase.summary());
               report.median > 0 || report.mean > 0) {
      phases[phase.phase()][size.size_bytes()].push_back(report);
    }
  }
  if (Values cycle = CycleSamples(size); !cycle.empty()) {
    phases["cycle"][size.size_bytes()].push_back(FromSamples(origin, std::move(cycle)));
  }
}

// Those that count towards a cell's verdict: all that had a quiet core, or else the quietest few.
Processes QuietestOf(const Processes& processes) {
  if (processes.size() <= kFewestQuietProcesses) return processes;
  absl::InlinedVector<CoreReading, 8> cores;
  for (const ProcessFigures& figures : processes) cores.push_back(figures.origin.core);
  const auto last = cores.begin() + (kFewestQuietProcesses - 1);
  std::nth_element(cores.begin(), last, cores.end());
  Processes quietest;
  for (const ProcessFigures& figures : processes) {
    if (!figures.origin.core.contended || figures.origin.core <= *last) quietest.push_back(figures);
  }
  return quietest;
}

bool WasContended(const ProcessFigures& figures) { return figures.origin.core.contended; }

bool RestsOnContendedCores(const FiguresBySize& quietest) {
  double contended = 0;
  double all = 0;
  for (const auto& [size, processes] : quietest) {
    contended += static_cast<double>(std::ranges::count_if(processes, WasContended));
    all += static_cast<double>(processes.size());
  }
  return contended >= kContendedShare * all;
}

CellSummary SummarizeCell(uint64_t size_bytes, const Processes& processes,
                          const Processes& quietest) {
  CellSummary cell = {.size_bytes = size_bytes,
                      .low_ns = std::numeric_limits<float>::max(),
                      .min_ns = std::numeric_limits<float>::max(),
                      .process_count = static_cast<uint32_t>(processes.size()),
                      .left_out_count = static_cast<uint32_t>(processes.size() - quietest.size()),
                      .cpu_contended = std::ranges::all_of(quietest, WasContended)};
  Values medians, levels, tails;
  double weight = 0;
  double stall_sum = 0;
  size_t stalled = 0;
  for (const ProcessFigures& figures : processes) {
    if (!figures.reported || figures.median > 0) medians.push_back(figures.median);
    cell.low_ns = std::min(cell.low_ns, static_cast<float>(figures.Typical()));
    cell.high_ns = std::max(cell.high_ns, static_cast<float>(figures.Typical()));
    cell.mean_ns += figures.mean * std::max(1U, figures.samples);
    weight += figures.mean > 0 ? std::max(1U, figures.samples) : 0;
    cell.min_ns = std::min(cell.min_ns, static_cast<float>(figures.min));
    cell.max_ns = std::max(cell.max_ns, static_cast<float>(figures.max));
    cell.sample_count += figures.samples;
  }
  if (weight > 0) cell.mean_ns /= weight;
  if (!medians.empty()) cell.median_ns = Median(absl::MakeSpan(medians));
  for (const ProcessFigures& figures : quietest) {
    levels.push_back(ToLevel(figures.Typical()));
    tails.push_back(figures.tail);
    cell.stall_count += figures.stalls;
    stall_sum += figures.stall_sum;
    stalled += figures.stalls > 0 ? 1 : 0;
  }
  const TrimmedMean level = Trim(absl::MakeSpan(levels));
  cell.typical_ns = static_cast<float>(FromLevel(level.mean));
  cell.error = cell.shape_error = static_cast<float>(level.error);
  Sort(absl::MakeSpan(tails));
  const size_t quartile = (tails.size() - 1) / 4;
  cell.tail_low_ns = static_cast<float>(tails[quartile]);
  cell.tail_high_ns = static_cast<float>(tails[tails.size() - 1 - quartile]);
  // What only a process or two met is the host's other work, not the allocator's.
  if (3 * stalled < quietest.size() || stalled < std::min<size_t>(2, quietest.size())) {
    cell.stall_count = 0;
  } else {
    cell.stall_ns = static_cast<float>(stall_sum / cell.stall_count);
  }
  return cell;
}

// Takes each process's level out of its cells, and gives each cell the error that remains.
void SeparateShape(const FiguresBySize& sizes, size_t process_count, CurveSummary& curve) {
  std::vector<Values> offsets(process_count);
  auto cell = curve.cells.begin();
  for (const auto& [size, processes] : sizes) {
    const double center = ToLevel((cell++)->typical_ns);
    for (const ProcessFigures& figures : processes) {
      offsets[figures.origin.process].push_back(ToLevel(figures.Typical()) - center);
    }
  }
  std::vector<double> level(process_count);
  for (size_t i = 0; i < process_count; ++i) {
    if (!offsets[i].empty()) level[i] = Median(absl::MakeSpan(offsets[i]));
  }
  cell = curve.cells.begin();
  for (const auto& [size, processes] : sizes) {
    Values residuals;
    for (const ProcessFigures& figures : processes) {
      residuals.push_back(ToLevel(figures.Typical()) - level[figures.origin.process]);
    }
    (cell++)->shape_error = static_cast<float>(Trim(absl::MakeSpan(residuals)).error);
  }
}

FailureSummary SummarizeFailure(uint64_t size_bytes, v1::Failure failure) {
  FailureSummary summary = {size_bytes, failure.kind(), failure.reason()};
  failure.clear_kind();
  failure.clear_reason();
  summary.details = failure.SerializeAsString();
  return summary;
}

void SummarizeSeries(std::vector<const v1::Replicate*> replicates, RunSummary& summary) {
  const auto disturbed = [](const v1::Replicate* replicate) { return replicate->disturbed(); };
  CurveSummary blank = {.series = replicates[0]->series(),
                        .disturbed = std::all_of(replicates.begin(), replicates.end(), disturbed)};
  if (!blank.disturbed) std::erase_if(replicates, disturbed);
  const uint64_t best_control_ns = BestLoopNs(replicates);

  std::map<absl::string_view, FiguresBySize> phases;
  std::map<uint64_t, FailureSummary> failures;
  const auto note = [&failures](uint64_t size, const v1::Failure& failure) {
    FailureSummary& known = failures[size];
    if (known.process_count == 0) known = SummarizeFailure(size, failure);
    ++known.process_count;
  };
  for (size_t process = 0; process < replicates.size(); ++process) {
    const v1::Replicate& replicate = *replicates[process];
    blank.method = std::max(blank.method, replicate.method());
    blank.method_revision = std::max(blank.method_revision, replicate.method_revision());
    blank.compaction_stall_count += replicate.compaction_stall_count();
    if (replicate.has_failure()) note(0, replicate.failure());
    for (int i = 0; i < replicate.sizes_size(); ++i) {
      const v1::SizeResult& size = replicate.sizes(i);
      if (size.has_failure() && (size.size_bytes() > 0 || !replicate.has_failure())) {
        note(size.size_bytes(), size.failure());
      }
      AddSize({process, CoreReadingAt(replicate, i, best_control_ns)}, size, phases);
    }
  }
  for (auto& [size, failure] : failures) blank.failures.push_back(std::move(failure));
  if (phases.empty() && !blank.failures.empty()) summary.curves.push_back(blank);

  for (const auto& [phase, sizes] : phases) {
    CurveSummary& curve = summary.curves.emplace_back(blank);
    curve.phase = std::string(phase);
    FiguresBySize quietest;
    for (const auto& [size, processes] : sizes) {
      curve.cells.push_back(SummarizeCell(size, processes, quietest[size] = QuietestOf(processes)));
      curve.reported |= processes[0].reported;
    }
    curve.cpu_contended = RestsOnContendedCores(quietest);
    if (sizes.size() >= kSizesForShape) SeparateShape(quietest, replicates.size(), curve);
  }
}

ptrdiff_t PhaseRank(absl::string_view phase) {
  const absl::Span<const absl::string_view> order = AllPhases();
  return std::find(order.begin(), order.end(), phase) - order.begin();
}

}  // namespace

RunSummary Summarize(absl::Span<const v1::Replicate* const> replicates) {
  std::map<absl::string_view, std::vector<const v1::Replicate*>> by_series;
  for (const v1::Replicate* replicate : replicates) {
    by_series[replicate->series()].push_back(replicate);
  }
  RunSummary summary;
  for (auto& [series, members] : by_series) SummarizeSeries(std::move(members), summary);
  std::sort(summary.curves.begin(), summary.curves.end(), CurveBefore);
  return summary;
}

RunSummary Summarize(const v1::RunData& run) {
  return Summarize(absl::MakeConstSpan(run.replicates().data(), run.replicates_size()));
}

bool CurveBefore(const CurveSummary& a, const CurveSummary& b) {
  if (a.series != b.series) return a.series < b.series;
  if (a.phase == b.phase) return false;
  return std::forward_as_tuple(PhaseRank(a.phase), a.phase) <
         std::forward_as_tuple(PhaseRank(b.phase), b.phase);
}

}  // namespace allocwatch
