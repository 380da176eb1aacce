#include "agent/run/stopping_criterion.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "model/cpu_control.h"
#include "util/proto_time.h"

namespace allocwatch {
namespace {

// Differences of less than a few microseconds matter to nobody.
constexpr double kLevelFloorNs = 5000;

double StandardErrorOf(absl::Span<const double> levels) {
  if (levels.size() < 2) return 0;
  const auto count = static_cast<double>(levels.size());
  const double mean = std::accumulate(levels.begin(), levels.end(), 0.0) / count;
  double squares = 0;
  for (const double level : levels) squares += (level - mean) * (level - mean);
  return std::sqrt(squares / (count - 1) / count);
}

// The share of the measurements on a quiet core that its sizes still lack.
double QuietShortfall(const v1::OpenRun::Tally& progress) {
  double lacking = 0;
  for (const auto& [size, count] : progress.quiet_counts()) {
    lacking += kFewestQuietProcesses - std::min(count, kFewestQuietProcesses);
  }
  const auto needed = static_cast<double>(kFewestQuietProcesses * progress.quiet_counts().size());
  return lacking == 0 ? 0 : lacking / needed;
}

}  // namespace

std::optional<double> ProcessLevel(const v1::Replicate& replicate) {
  double sum = 0;
  int sizes = 0;
  for (const v1::SizeResult& size : replicate.sizes()) {
    std::vector<uint64_t> iterations_ns;
    for (const v1::PhaseSamples& phase : size.phases()) {
      const auto samples = absl::MakeConstSpan(phase.samples_ns()).subspan(phase.warmup_count());
      iterations_ns.resize(std::max(iterations_ns.size(), samples.size()));
      for (size_t i = 0; i < samples.size(); ++i) iterations_ns[i] += samples[i];
    }
    if (iterations_ns.empty()) continue;
    std::sort(iterations_ns.begin(), iterations_ns.end());
    sum += std::log(static_cast<double>(iterations_ns[iterations_ns.size() / 2]) + kLevelFloorNs);
    ++sizes;
  }
  if (sizes == 0 || replicate.has_failure()) return std::nullopt;
  return sum / sizes;
}

std::optional<PlanStep> NextAddedStep(absl::Span<const PlanStep> steps, const v1::OpenRun& run,
                                      absl::Duration time_left) {
  // More processes do not make up for other work on the GPU.
  if (run.disturbed()) return std::nullopt;
  const absl::Duration added = FromProto(run.added_time());
  const absl::Duration budget =
      std::min((FromProto(run.time_spent()) - added) * kAddedTimeShare - added, time_left / 2);
  std::optional<PlanStep> next;
  std::pair<double, double> greatest_need = {0, kDecidedStandardError};
  for (const v1::OpenRun::Tally& progress : run.tallies()) {
    const auto first = std::find_if(steps.begin(), steps.end(), [&](const PlanStep& step) {
      return step.series.series() == progress.series();
    });
    // No verdict waits for a control.
    if (first == steps.end() || progress.given_up() || FindProbe(progress.series())->is_control) {
      continue;
    }
    const uint32_t count = progress.replicate_count();
    if (count < ProcessesOf(first->series) || count >= MaxProcessesOf(first->series) ||
        FromProto(progress.time_spent()) / count > budget) {
      continue;
    }
    const std::pair need = {QuietShortfall(progress), StandardErrorOf(progress.process_levels())};
    if (need <= greatest_need) continue;
    greatest_need = need;
    next = {.series = first->series, .number = count};
  }
  return next;
}

}  // namespace allocwatch
