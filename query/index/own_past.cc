#include "query/index/own_past.h"

#include <algorithm>
#include <vector>

#include "analysis/compare/compare.h"
#include "analysis/compare/differences.h"
#include "model/verdict.h"
#include "query/index/card_changes.h"
#include "query/select/stable_periods.h"
#include "util/proto_time.h"

namespace allocwatch::query {
namespace {

constexpr size_t kPresentRuns = 3;
constexpr int kSlowdownsLookedBehind = 3;

struct PastStep {
  // The index of the first run after it.
  size_t position;
  bool worse;
  bool accepted;
};

std::vector<PastStep> StepsWithin(Reader& reader, CardHistoryId card_history,
                                  absl::Span<const IndexedRun> steady) {
  const std::vector<storage::StoredAcknowledgement> accepted =
      reader.Take(storage::LoadAcknowledgements(reader.db(), card_history.host));
  std::vector<PastStep> steps;
  for (const storage::StoredChange& stored : LoadTimingChanges(reader, card_history)) {
    const IndexedRun first{.key = stored.after_run, .time = FromProto(stored.change.time())};
    const auto* found = std::lower_bound(steady.begin(), steady.end(), first, storage::RanBefore);
    if (found == steady.begin() || found == steady.end()) continue;
    steps.push_back({.position = static_cast<size_t>(found - steady.begin()),
                     .worse = IsRegression(stored.change.verdict()),
                     .accepted = FindAcknowledgement(accepted, stored.change) != nullptr});
  }
  return steps;
}

// Where up to `count` runs that end before `end` begin, if they are to span no step.
size_t StartOfLevel(absl::Span<const PastStep> steps, size_t end, size_t count) {
  size_t start = end - std::min(end, count);
  for (const PastStep& step : steps) {
    if (step.position < end) start = std::max(start, step.position);
  }
  return start;
}

// The runs from `present` on against those that end before `end`.
v1::CardStanding JudgeAgainst(Reader& reader, CardHistoryId card_history,
                              absl::Span<const IndexedRun> steady, absl::Span<const PastStep> steps,
                              size_t end, size_t present, const JudgeOptions& options) {
  const size_t start = StartOfLevel(steps, end, kMostRunsPerSide);
  const size_t earliest = start - std::min<size_t>(start, kUsefulHistoryRuns);
  const CardRuns card{.a = reader.Summaries(steady.subspan(start, end - start)),
                      .b = reader.Summaries(steady.subspan(present)),
                      .history = StablePeriods(reader, card_history)
                                     .AsHistory(steady.subspan(earliest, start - earliest))};
  v1::CardStanding result;
  *result.mutable_past() = Compare({&card, 1}, options);
  if (result.past().verdict() == v1::VERDICT_UNSPECIFIED) return {};
  *result.mutable_past_time() = ToProto(steady[end - 1].time);
  // What changed with the times, and not whatever has changed since.
  const FactPair facts{&reader.Facts(steady[end - 1].fact_set).facts,
                       &reader.Facts(steady[end].fact_set).facts};
  *result.mutable_past_attribution() = DifferencesWithinHosts({&facts, 1});
  if (result.past().cpu_contended()) BlameCpuContention(*result.mutable_past_attribution());
  return result;
}

}  // namespace

v1::CardStanding JudgePast(Reader& reader, CardHistoryId card_history,
                           absl::Span<const IndexedRun> steady, JudgeOptions options) {
  // Another model's times are no normal for this one.
  const auto first_of_model = std::adjacent_find(
      steady.rbegin(), steady.rend(), [&](const IndexedRun& a, const IndexedRun& b) {
        return a.configuration != b.configuration && reader.Model(a) != reader.Model(b);
      });
  if (first_of_model != steady.rend()) steady = steady.last(first_of_model - steady.rbegin() + 1);
  if (steady.size() < 2) return {};
  options.keep_cells = false;

  const std::vector<PastStep> steps = StepsWithin(reader, card_history, steady);
  const size_t present = StartOfLevel(steps, steady.size(), kPresentRuns);
  int tries = kSlowdownsLookedBehind;
  for (auto step = steps.rbegin(); step != steps.rend() && !step->accepted && tries > 0; ++step) {
    if (!step->worse) continue;
    --tries;
    v1::CardStanding result =
        JudgeAgainst(reader, card_history, steady, steps, step->position, present, options);
    if (IsRegression(result.past().verdict())) return result;
  }
  const size_t latest = steady.size() - 1;
  if (!steps.empty() && steps.back().position == latest && steps.back().accepted) return {};
  return JudgeAgainst(reader, card_history, steady, steps, latest, latest, options);
}

absl::Status RefreshPast(Reader& reader, CardHistoryId card_history) {
  reader.Note(
      storage::SavePast(reader.db(), card_history,
                        JudgePast(reader, card_history, reader.SteadyRuns(card_history), {})));
  return reader.status();
}

}  // namespace allocwatch::query
