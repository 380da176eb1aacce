#include "query/select/expected_cards.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "model/facts.h"
#include "query/queries.h"
#include "storage/run_listing.h"
#include "util/status.h"

namespace allocwatch::query {

bool IsWrittenOff(Reader& reader, const IndexedRun& latest) {
  return reader.Take(storage::LoadListedRun(reader.db(), latest.key)).state == v1::STATE_FAILED &&
         absl::c_none_of(
             reader.Take(OpenChanges(reader.db(), latest.key)),
             [](const v1::CardChange& change) { return change.verdict() == v1::VERDICT_FAILING; });
}

absl::StatusOr<std::vector<v1::Run>> ExpectedCards(storage::Connection& db, Key host,
                                                   absl::Time now) {
  Reader reader(db);
  std::vector<v1::Run> cards;
  for (const CardHistoryId card_history : reader.CardHistories(host)) {
    reader.Note(storage::VisitCardHistoryBackwards(db, card_history, [&](const IndexedRun& latest) {
      if (latest.imported || now - latest.time > kCardGoneAfter || IsWrittenOff(reader, latest)) {
        return false;
      }
      v1::Run run = reader.LoadRun(latest.key);
      if (absl::StartsWith(FactValue(run.facts(), "gpu_uuid"), "GPU-")) {
        cards.push_back(std::move(run));
      }
      return false;
    }));
  }
  RETURN_IF_ERROR(reader.status());
  return cards;
}

}  // namespace allocwatch::query
