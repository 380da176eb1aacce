#include "agent/run/run_outcome.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/run/stopping_criterion.h"
#include "model/cpu_control.h"
#include "model/probes.h"

namespace allocwatch {
namespace {

using SeriesProgress = v1::OpenRun::Tally;

// One hang may be chance. More would use up the time of the other series.
constexpr uint32_t kTimeoutsToGiveUp = 2;

bool IsLeftOut(const SeriesProgress& progress) {
  return !progress.has_samples() &&
         progress.first_failure().kind() == v1::Failure::KIND_UNSUPPORTED;
}

std::string FailureOfSeries(const SeriesProgress& progress) {
  return absl::StrCat(progress.series(), ": ", progress.first_failure().reason());
}

}  // namespace

SeriesProgress& ProgressOf(const std::string& series, v1::OpenRun& run) {
  for (SeriesProgress& progress : *run.mutable_tallies()) {
    if (progress.series() == series) return progress;
  }
  SeriesProgress& progress = *run.add_tallies();
  progress.set_series(series);
  return progress;
}

void CountReplicate(const v1::Replicate& replicate, v1::OpenRun& run) {
  SeriesProgress& progress = ProgressOf(replicate.series(), run);
  const auto note = [&progress](const v1::Failure& failure) {
    // A size that was not tried must not hide one that failed.
    if (!progress.has_first_failure() ||
        (progress.first_failure().kind() == v1::Failure::KIND_OVER_LIMIT &&
         failure.kind() != v1::Failure::KIND_OVER_LIMIT)) {
      *progress.mutable_first_failure() = failure;
    }
  };
  if (replicate.has_failure()) note(replicate.failure());
  for (int i = 0; i < replicate.sizes_size(); ++i) {
    const v1::SizeResult& size = replicate.sizes(i);
    if (size.has_failure()) note(size.failure());
    if (size.has_failure() || size.phases().empty()) continue;
    progress.set_has_samples(true);
    const CoreReading core = CoreReadingAt(replicate, i, replicate.cpu_control().best_ns());
    (*progress.mutable_quiet_counts())[size.size_bytes()] += core.contended ? 0 : 1;
  }
  progress.set_replicate_count(progress.replicate_count() + 1);
  if (replicate.cpu_contended())
    progress.set_cpu_contended_count(progress.cpu_contended_count() + 1);
  if (const std::optional<double> level = ProcessLevel(replicate))
    progress.add_process_levels(*level);
  const v1::Failure::Kind kind = replicate.failure().kind();
  if (kind == v1::Failure::KIND_TIMEOUT) progress.set_timeout_count(progress.timeout_count() + 1);
  if (kind == v1::Failure::KIND_UNSUPPORTED || progress.timeout_count() >= kTimeoutsToGiveUp) {
    progress.set_given_up(true);
  }
}

bool IsGivenUp(const v1::OpenRun& run, const std::string& series) {
  return absl::c_any_of(run.tallies(), [&series](const SeriesProgress& progress) {
    return progress.given_up() && progress.series() == series;
  });
}

JobOutcome JudgeRun(const v1::OpenRun& run) {
  JobOutcome outcome{v1::STATE_SKIPPED};
  for (const SeriesProgress& progress : run.tallies()) {
    if (progress.has_samples()) {
      outcome = {v1::STATE_DONE};
    } else if (!IsLeftOut(progress)) {
      return {v1::STATE_FAILED, FailureOfSeries(progress)};
    } else if (outcome.state == v1::STATE_SKIPPED) {
      outcome.reason = FailureOfSeries(progress);
    }
  }
  return outcome;
}

std::vector<std::string> FailureNotes(const v1::OpenRun& run) {
  std::vector<std::string> notes;
  for (const SeriesProgress& progress : run.tallies()) {
    if (!progress.has_first_failure()) continue;
    const bool untried = progress.first_failure().kind() == v1::Failure::KIND_OVER_LIMIT;
    const char* lead = untried ? "Left out in part, " : "Failed in part, ";
    if (!progress.has_samples()) lead = IsLeftOut(progress) ? "Left out " : "Failed, ";
    notes.push_back(lead + FailureOfSeries(progress));
  }
  return notes;
}

std::string CpuContentionNote(const v1::OpenRun& run) {
  std::vector<std::string> contended;
  for (const SeriesProgress& progress : run.tallies()) {
    const ProbeInfo* probe = FindProbe(progress.series());
    if (2 * progress.cpu_contended_count() > progress.replicate_count() && probe != nullptr &&
        !probe->is_control) {
      contended.push_back(progress.series());
    }
  }
  if (contended.empty()) return "";
  return absl::StrCat(
      "No quiet CPU core was found for ", absl::StrJoin(contended, " "),
      ": other work shared the CPUs, so slow figures there may not be the driver's.");
}

JobOutcome JudgeTask(const v1::TaskState& task) {
  for (const v1::State state : {v1::STATE_FAILED, v1::STATE_DONE, v1::STATE_SKIPPED}) {
    for (const v1::TaskState::Finished& finished : task.finished()) {
      if (finished.state() == state) return {state, finished.reason(), finished.refused()};
    }
  }
  return {v1::STATE_SKIPPED, "there was nothing to measure"};
}

}  // namespace allocwatch
