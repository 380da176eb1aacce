#include "query/select/latest_cards.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "analysis/compare/layout.h"
#include "query/select/expected_cards.h"
#include "query/select/mig_layout.h"
#include "query/select/stable_periods.h"
#include "util/times.h"

namespace allocwatch::query {
namespace {

// A host's cards are measured in turn, so their runs of one job lie this close.
constexpr absl::Duration kOneJob = absl::Hours(1);

// False where `other` has no cell that `summary` lacks.
bool AddLackingCells(const RunSummary& other, RunSummary& summary) {
  bool added = false;
  for (const CurveSummary& curve : other.curves) {
    const CurveSummary* known = FindCurve(summary, {curve.series, curve.phase});
    if (known == nullptr) {
      summary.curves.push_back(curve);
      added = true;
      continue;
    }
    // What failed lately is not made good by an earlier success.
    if (!known->failures.empty() || known->method != curve.method) continue;
    std::vector<CellSummary>& cells = summary.curves[known - summary.curves.data()].cells;
    for (const CellSummary& cell : curve.cells) {
      const auto place = absl::c_partition_point(
          cells, [&](const CellSummary& own) { return own.size_bytes < cell.size_bytes; });
      if (place != cells.end() && place->size_bytes == cell.size_bytes) continue;
      cells.insert(place, cell)->cpu_contended |= curve.cpu_contended;
      added = true;
    }
  }
  return added;
}

// Keeps those of the card's earlier runs that add cells and still describe it.
void SiftEarlierRuns(Reader& reader, LatestCard& card, CoverageBuilder* coverage) {
  if (card.earlier.empty()) return;
  const StablePeriods periods(reader, card.card_history);
  RunSummary cells = reader.ReadSummary(card.run.key);
  std::erase_if(card.earlier, [&](const IndexedRun& run) {
    if (!AddLackingCells(reader.ReadSummary(run.key), cells)) return true;
    if (periods.Together(run, card.run)) return false;
    if (coverage != nullptr) {
      coverage->LackOn(CardLabel(card),
                       "Some calls or sizes have not been measured since a change: ");
    }
    return true;
  });
}

std::optional<LatestCard> LatestInCardHistory(Scope& scope, const HostRecord& host,
                                              CardHistoryId card_history,
                                              CoverageBuilder* coverage) {
  Reader& reader = scope.reader();
  std::optional<LatestCard> card;
  bool is_newest = true;
  reader.Note(
      storage::VisitCardHistoryBackwards(reader.db(), card_history, [&](const IndexedRun& run) {
        if (card) {
          if (card->run.time - run.time > kStaleAfter) return false;
          const auto alike = [&](const IndexedRun& other) { return other.layout == run.layout; };
          if (!alike(card->run) && absl::c_none_of(card->earlier, alike) && !run.disturbed &&
              scope.Passes(run)) {
            card->earlier.push_back(run);
          }
        } else if (run.disturbed) {
          if (coverage != nullptr && scope.Passes(run)) coverage->LeaveOutDisturbed();
        } else if (scope.Passes(run)) {
          card = {&host, card_history, run, is_newest, run.gpu_index};
        } else {
          is_newest = false;
        }
        return run.time >= scope.since();
      }));
  return card;
}

}  // namespace

std::vector<LatestCard> LatestCardsOf(Scope& scope, const HostRecord& host,
                                      CoverageBuilder* coverage) {
  Reader& reader = scope.reader();
  std::vector<LatestCard> cards;
  std::vector<IndexedRun> latest;
  absl::Time newest = absl::InfinitePast();
  for (const CardHistoryId card_history : scope.CardHistories(host)) {
    std::optional<LatestCard> card = LatestInCardHistory(scope, host, card_history, coverage);
    if (!card) continue;
    card->number = CardNumber(reader, card_history, card->run);
    card->mig_slice = PlaceOfIndexedRun(reader, 0, card->run).mig_slice;
    newest = std::max(newest, card->run.time);
    latest.push_back(card->run);
    cards.push_back(*std::move(card));
  }
  const std::set<Key> displaced =
      RunsOfEarlierLayouts(reader, host.key, latest, scope.until() >= scope.now());
  std::erase_if(cards, [&](const LatestCard& card) { return displaced.contains(card.run.key); });
  for (LatestCard& card : cards) SiftEarlierRuns(reader, card, coverage);
  std::erase_if(cards, [&](const LatestCard& card) {
    const absl::Duration idle = newest - card.run.time;
    const bool gone = idle > kCardGoneAfter || (idle > kOneJob && IsWrittenOff(reader, card.run));
    if (gone && coverage != nullptr) {
      coverage->Lack("Left out: ", CardLabel(card), " (",
                     ModelPhrase(reader.ModelName(reader.Model(card.run))), "), last measured on ",
                     FormatDate(card.run.time), ".");
    }
    return gone;
  });
  return cards;
}

std::string CardLabel(const LatestCard& card) {
  return card.number
             ? absl::StrCat(card.host->name, ":", FormatGpuPlace({*card.number, card.mig_slice}))
             : card.host->name;
}

RunSummary LatestCells(Reader& reader, const LatestCard& card) {
  RunSummary cells = reader.ReadSummary(card.run.key);
  for (const IndexedRun& run : card.earlier) AddLackingCells(reader.ReadSummary(run.key), cells);
  return cells;
}

}  // namespace allocwatch::query
