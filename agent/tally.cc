#include "agent/tally.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace allocwatch {
namespace {

using Tally = v1::OpenRun::Tally;

// One hang may be chance. More would use up the time of the other series.
constexpr uint32_t kTimeoutsToGiveUp = 2;

Tally& TallyOf(const std::string& series, v1::OpenRun& run) {
  for (Tally& tally : *run.mutable_tallies()) {
    if (tally.series() == series) return tally;
  }
  Tally& tally = *run.add_tallies();
  tally.set_series(series);
  return tally;
}

bool IsLeftOut(const Tally& tally) {
  return !tally.has_samples() && tally.first_failure().kind() == v1::Failure::KIND_UNSUPPORTED;
}

std::string FailureOfSeries(const Tally& tally) {
  return absl::StrCat(tally.series(), ": ", tally.first_failure().reason());
}

}  // namespace

void AddToTallies(const v1::Replicate& replicate, v1::OpenRun& run) {
  Tally& tally = TallyOf(replicate.series(), run);
  const auto note = [&tally](const v1::Failure& failure) {
    if (!tally.has_first_failure()) *tally.mutable_first_failure() = failure;
  };
  if (replicate.has_failure()) note(replicate.failure());
  for (const v1::SizeResult& size : replicate.sizes()) {
    if (size.has_failure()) note(size.failure());
    if (!size.has_failure() && size.phases_size() > 0) tally.set_has_samples(true);
  }
  const v1::Failure::Kind kind = replicate.failure().kind();
  if (kind == v1::Failure::KIND_TIMEOUT) tally.set_timeout_count(tally.timeout_count() + 1);
  if (kind == v1::Failure::KIND_UNSUPPORTED || tally.timeout_count() >= kTimeoutsToGiveUp) {
    tally.set_given_up(true);
  }
}

bool IsGivenUp(const v1::OpenRun& run, const std::string& series) {
  return absl::c_any_of(run.tallies(), [&series](const Tally& tally) {
    return tally.given_up() && tally.series() == series;
  });
}

JobOutcome JudgeTallies(const v1::OpenRun& run) {
  JobOutcome outcome{v1::STATE_SKIPPED};
  for (const Tally& tally : run.tallies()) {
    if (tally.has_samples()) {
      outcome = {v1::STATE_DONE};
    } else if (!IsLeftOut(tally)) {
      return {v1::STATE_FAILED, FailureOfSeries(tally)};
    } else if (outcome.state == v1::STATE_SKIPPED) {
      outcome.reason = FailureOfSeries(tally);
    }
  }
  return outcome;
}

std::vector<std::string> NotesOnTallies(const v1::OpenRun& run) {
  std::vector<std::string> notes;
  for (const Tally& tally : run.tallies()) {
    if (!tally.has_first_failure()) continue;
    const char* lead = "Failed in part, ";
    if (!tally.has_samples()) lead = IsLeftOut(tally) ? "Left out " : "Failed, ";
    notes.push_back(lead + FailureOfSeries(tally));
  }
  return notes;
}

JobOutcome JudgeTask(const v1::TaskState& task) {
  for (const v1::State state : {v1::STATE_FAILED, v1::STATE_DONE, v1::STATE_SKIPPED}) {
    for (const v1::TaskState::Finished& finished : task.finished()) {
      if (finished.state() == state) return {state, finished.reason()};
    }
  }
  return {v1::STATE_SKIPPED, "there was nothing to measure"};
}

}  // namespace allocwatch
