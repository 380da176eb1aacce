#include "server/transfer/export_runs.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "model/cpu_control.h"
#include "model/run_parts.h"
#include "model/state.h"
#include "query/select/cell_filter.h"
#include "server/transfer/export_choice.h"
#include "storage/runs.h"
#include "storage/summaries.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch {
namespace {

// What is left of a run once retention has dropped its samples: one replicate for each series.
void AddSummaries(const RunSummary& summary, v1::RunData& data) {
  std::map<std::string, v1::Replicate*> replicates;
  std::map<std::pair<std::string, uint64_t>, v1::SizeResult*> sizes;
  for (const CurveSummary& curve : summary.curves) {
    v1::Replicate*& replicate = replicates[curve.series];
    if (replicate == nullptr) replicate = data.add_replicates();
    replicate->set_series(curve.series);
    replicate->set_method(curve.method);
    replicate->set_disturbed(curve.disturbed);
    const auto size_of = [&](uint64_t bytes) {
      v1::SizeResult*& size = sizes[{curve.series, bytes}];
      if (size == nullptr) size = replicate->add_sizes();
      size->set_size_bytes(bytes);
      return size;
    };
    for (const CellSummary& cell : curve.cells) {
      v1::PhaseSamples& phase = *size_of(cell.size_bytes)->add_phases();
      phase.set_phase(curve.phase);
      v1::ReportedSummary& figures = *phase.mutable_summary();
      figures.set_mean_ns(cell.mean_ns);
      if (cell.median_ns > 0) figures.set_median_ns(cell.median_ns);
      if (cell.min_ns > 0) figures.set_min_ns(cell.min_ns);
      if (cell.max_ns > 0) figures.set_max_ns(cell.max_ns);
      figures.set_sample_count(cell.sample_count);
    }
    for (const FailureSummary& kept : curve.failures) {
      v1::Failure& failure = *(kept.size_bytes == 0 ? replicate->mutable_failure()
                                                    : size_of(kept.size_bytes)->mutable_failure());
      failure.set_kind(kept.kind);
      failure.set_reason(kept.reason);
    }
  }
}

template <typename Item, typename Predicate>
void EraseItems(google::protobuf::RepeatedPtrField<Item>& items, const Predicate& unwanted) {
  items.erase(std::remove_if(items.begin(), items.end(), unwanted), items.end());
}

void KeepWantedCells(const query::CellFilter& filter, v1::RunData& data) {
  // The cycle is not stored but summed, so whoever asks for it needs its parts.
  const auto phase_unwanted = [&](const v1::PhaseSamples& phase) {
    const bool in_cycle =
        phase.phase() == "alloc" || phase.phase() == "use" || phase.phase() == "free";
    return !filter.MatchesPhase(phase.phase()) && !(in_cycle && filter.MatchesPhase("cycle"));
  };
  for (v1::Replicate& replicate : *data.mutable_replicates()) {
    for (v1::SizeResult& size : *replicate.mutable_sizes()) {
      EraseItems(*size.mutable_phases(), phase_unwanted);
    }
    EraseSizes(replicate, [&](const v1::SizeResult& size) {
      return !filter.MatchesSize(size.size_bytes()) ||
             (size.phases().empty() && !size.has_failure());
    });
  }
  EraseItems(*data.mutable_replicates(), [&](const v1::Replicate& replicate) {
    return !filter.MatchesSeries(replicate.series()) ||
           (replicate.sizes().empty() && !replicate.has_failure());
  });
}

class Exporter {
 public:
  Exporter(storage::Database& store, query::CellFilter cells, std::vector<storage::Key> runs)
      : store_(store), cells_(std::move(cells)), runs_(std::move(runs)) {}

  absl::StatusOr<std::optional<v1::ExportResponse>> operator()() {
    while (parts_.empty() && next_run_ < runs_.size()) RETURN_IF_ERROR(Load(runs_[next_run_++]));
    if (parts_.empty()) {
      if (std::exchange(ended_, true)) return std::nullopt;
      return Warnings();
    }
    v1::ExportResponse response;
    *response.mutable_part() = std::move(parts_.front());
    parts_.pop_front();
    return response;
  }

 private:
  absl::Status Load(storage::Key key) {
    v1::RunData data;
    absl::Status read = store_.Read([&](storage::Connection& db) -> absl::Status {
      ASSIGN_OR_RETURN(data, storage::LoadRunData(db, key));
      if (!data.replicates().empty()) return absl::OkStatus();
      const auto wanted = [&](absl::string_view series, absl::string_view /*phase*/) {
        return cells_.MatchesSeries(series);
      };
      ASSIGN_OR_RETURN(const std::optional<RunSummary> summary,
                       storage::LoadSummary(db, key, wanted));
      if (summary) AddSummaries(*summary, data);
      if (!data.replicates().empty()) ++summarised_count_;
      return absl::OkStatus();
    });
    if (absl::IsDataLoss(read)) ++left_out_.damaged_count;
    // A run that is not found was deleted meanwhile.
    if (absl::IsDataLoss(read) || absl::IsNotFound(read)) return absl::OkStatus();
    if (!read.ok()) return read;
    if (!IsFinal(data.run().state())) {
      ++left_out_.unfinished_count;
      return absl::OkStatus();
    }
    if (!cells_.empty()) {
      KeepWantedCells(cells_, data);
      if (data.replicates().empty()) return absl::OkStatus();
    }
    return SplitRun(std::move(data), [&](v1::RunPart part) {
      parts_.push_back(std::move(part));
      return absl::OkStatus();
    });
  }

  v1::ExportResponse Warnings() const {
    v1::ExportResponse last;
    left_out_.AddWarnings(*last.mutable_warnings());
    if (summarised_count_ > 0) {
      last.add_warnings(
          absl::StrCat("the store has only summaries left of ", Count(summarised_count_, "run")));
    }
    return last;
  }

  storage::Database& store_;
  query::CellFilter cells_;
  std::vector<storage::Key> runs_;
  size_t next_run_ = 0;
  std::deque<v1::RunPart> parts_;
  bool ended_ = false;
  RunsLeftOut left_out_;
  int64_t summarised_count_ = 0;
};

}  // namespace

absl::StatusOr<NextMessage<v1::ExportResponse>> StartExport(storage::Database& store,
                                                            query::Reindexer& reindexer,
                                                            const v1::ExportRequest& request,
                                                            absl::Time now) {
  ASSIGN_OR_RETURN(query::CellFilter cells, query::CellFilter::Parse(request.filter()));
  ASSIGN_OR_RETURN(
      std::vector<storage::Key> runs,
      ChooseRunsToExport(store, reindexer, request.selections(), request.filter(), now));
  return NextMessage<v1::ExportResponse>(Exporter(store, std::move(cells), std::move(runs)));
}

}  // namespace allocwatch
