// One cell from run to run.

#include <algorithm>
#include <map>

#include "absl/algorithm/container.h"
#include "analysis/compare/differences.h"
#include "query/answers/answers.h"
#include "query/index/card_changes.h"
#include "query/select/coverage.h"
#include "util/proto_time.h"
#include "util/text.h"

namespace allocwatch::query {
namespace {

constexpr size_t kMostTracks = 8;
constexpr size_t kMostPoints = 1000;

struct Track {
  const HostRecord* host;
  CardHistoryId card_history;
  std::vector<storage::StoredChange> changes;
};

// Those with a change that passes the filter come first.
std::vector<Track> CandidateTracks(Scope& scope) {
  Reader& reader = scope.reader();
  std::vector<Track> tracks;
  for (const HostRecord* host : scope.hosts()) {
    for (const CardHistoryId card_history : scope.CardHistories(*host)) {
      Track track{host, card_history, LoadTimingChanges(reader, card_history)};
      std::erase_if(track.changes, [&](const storage::StoredChange& stored) {
        return !scope.PassesTime(FromProto(stored.change.time())) ||
               absl::c_none_of(stored.change.ranges(), [&](const v1::SizeRange& range) {
                 return reader.cells().Overlaps(range);
               });
      });
      tracks.push_back(std::move(track));
    }
  }
  absl::c_stable_partition(tracks, [](const Track& track) { return !track.changes.empty(); });
  return tracks;
}

void ChooseCell(const RunSummary& summary, v1::GetTimelineResponse& response) {
  for (const CurveSummary& curve : summary.curves) {
    if (curve.cells.empty()) continue;
    response.set_series(curve.series);
    response.set_phase(curve.phase);
    response.set_size_bytes(curve.cells.back().size_bytes);
    return;
  }
}

// False where the run did not try the cell.
bool ReadPoint(const RunSummary& summary, const v1::GetTimelineResponse& cell,
               v1::TimelinePoint& point) {
  bool failed = false;
  for (const CurveSummary& curve : summary.curves) {
    if (curve.series != cell.series()) continue;
    for (const CellSummary& figures : curve.cells) {
      if (curve.phase != cell.phase() || figures.size_bytes != cell.size_bytes()) continue;
      point.set_typical_ns(figures.typical_ns);
      return true;
    }
    failed = absl::c_any_of(curve.failures, [&](const FailureSummary& failure) {
      return failure.size_bytes == 0 || failure.size_bytes == cell.size_bytes();
    });
  }
  return failed;
}

v1::Verdict ChangeAt(const Track& track, Key run, const v1::GetTimelineResponse& cell) {
  for (const storage::StoredChange& stored : track.changes) {
    if (stored.after_run != run) continue;
    for (const v1::SizeRange& range : stored.change.ranges()) {
      if (range.series() == cell.series() && range.phase() == cell.phase() &&
          range.first_bytes() <= cell.size_bytes() && cell.size_bytes() <= range.last_bytes()) {
        return range.verdict();
      }
    }
  }
  return v1::VERDICT_UNSPECIFIED;
}

void AddTrack(Scope& scope, const Track& track, v1::GetTimelineResponse& response,
              CoverageBuilder& coverage) {
  Reader& reader = scope.reader();
  std::vector<IndexedRun> runs = reader.SteadyRuns(track.card_history);
  std::erase_if(runs, [&](const IndexedRun& run) { return !scope.Passes(run); });
  if (runs.size() > kMostPoints) {
    runs.erase(runs.begin(), runs.end() - kMostPoints);
    coverage.Lack("Only the latest ", kMostPoints, " runs of a GPU are shown.");
  }
  for (auto run = runs.rbegin(); run != runs.rend() && response.series().empty(); ++run) {
    ChooseCell(reader.ReadSummary(run->key), response);
  }
  v1::TimelineTrack out;
  const IndexedRun* previous = nullptr;
  for (const IndexedRun& run : runs) {
    v1::TimelinePoint point;
    if (!ReadPoint(reader.ReadSummary(run.key), response, point)) continue;
    point.set_run_id(reader.LoadRunOutline(run.key).id());
    *point.mutable_time() = ToProto(run.time);
    point.set_change(ChangeAt(track, run.key, response));
    if (previous != nullptr && previous->fact_set != run.fact_set) {
      const FactPair facts{&reader.Facts(previous->fact_set).facts,
                           &reader.Facts(run.fact_set).facts};
      *point.mutable_changed_groups() = DifferencesWithinHosts({&facts, 1}).groups();
    }
    *out.add_points() = std::move(point);
    coverage.Add(track.host->name, run);
    previous = &run;
  }
  if (previous == nullptr) return;
  out.set_host(track.host->name);
  if (previous->gpu_index) out.set_gpu_index(*previous->gpu_index);
  out.set_gpu(reader.ModelName(reader.Model(*previous)));
  *response.add_tracks() = std::move(out);
}

}  // namespace

absl::StatusOr<v1::GetTimelineResponse> AnswerTimeline(Scope& scope,
                                                       const v1::GetTimelineRequest& /*request*/) {
  v1::GetTimelineResponse response;
  CoverageBuilder coverage;
  const std::vector<Track> tracks = CandidateTracks(scope);
  auto next = tracks.begin();
  for (; next != tracks.end() && response.tracks().size() < int{kMostTracks}; ++next) {
    AddTrack(scope, *next, response, coverage);
  }
  if (next != tracks.end())
    coverage.Lack("Not shown: ", Count(tracks.end() - next, "more GPU"), ".");
  *response.mutable_coverage() = coverage.Build();
  return response;
}

}  // namespace allocwatch::query
