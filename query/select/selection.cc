#include "query/select/selection.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "model/host_list.h"
#include "query/select/mig_layout.h"
#include "query/select/two_threads.h"
#include "query/select/value_list.h"
#include "storage/jobs.h"
#include "storage/run_listing.h"
#include "storage/runs.h"
#include "util/ids.h"
#include "util/quoted.h"
#include "util/status.h"
#include "util/times.h"

namespace allocwatch::query {
namespace {

void SortCards(std::vector<CardSide>& cards) {
  std::stable_sort(cards.begin(), cards.end(), [](const CardSide& a, const CardSide& b) {
    if (a.host != b.host) return NaturalLess(a.host, b.host);
    return a.runs.back().gpu_index < b.runs.back().gpu_index;
  });
}

Side SelectForeign(Scope& scope, const v1::Selection& selection) {
  Reader& reader = scope.reader();
  std::map<std::tuple<std::string, std::string, std::string>, CardSide> cards;
  for (const v1::RunData& data : selection.runs()) {
    const IndexedRun run = reader.Adopt(data);
    const std::string& host = data.run().host();
    const auto is_host = [&](const HostRecord* record) { return record->name == host; };
    if (!scope.Passes(run) || (scope.names_hosts() && absl::c_none_of(scope.hosts(), is_host)))
      continue;
    CardSide& card = cards[{host, reader.Card(run), reader.Model(run)}];
    card.host = host;
    card.model = reader.Model(run);
    card.runs.push_back(run);
  }
  Side side;
  for (auto& [name, card] : cards) {
    // Keys fall as runs are adopted, so they are no tie-break.
    std::stable_sort(card.runs.begin(), card.runs.end(),
                     [](const IndexedRun& a, const IndexedRun& b) { return a.time < b.time; });
    side.cards.push_back(std::move(card));
  }
  return side;
}

void AddListedRun(Scope& scope, const storage::ListedRun& listed, Side& side) {
  Reader& reader = scope.reader();
  const HostRecord* host = scope.FindHost(listed.host);
  if (host == nullptr || !scope.Passes(listed.run)) return;
  std::optional<CardHistoryId> card_history;
  if (!scope.CardHistories(*host).empty()) {
    card_history = reader.Take(storage::FindCardHistoryOfRun(reader.db(), listed.run.key));
  }
  side.cards.push_back({.host = host->name,
                        .card_history = card_history,
                        .model = reader.Model(listed.run),
                        .runs = {listed.run}});
}

absl::StatusOr<Side> SelectRun(Scope& scope, const std::string& id) {
  storage::Connection& db = scope.reader().db();
  ASSIGN_OR_RETURN(const std::optional<storage::RunRef> run, storage::FindRun(db, id));
  if (!run) {
    return absl::NotFoundError(absl::StrCat("there is no run ", Quoted(id),
                                            " in this store; `allocwatch runs` lists them"));
  }
  ASSIGN_OR_RETURN(const storage::ListedRun listed, storage::LoadListedRun(db, run->key));
  Side side;
  AddListedRun(scope, listed, side);
  return side;
}

absl::StatusOr<Side> SelectJob(Scope& scope, const std::string& id) {
  storage::Connection& db = scope.reader().db();
  ASSIGN_OR_RETURN(const Key job, FindJobOrFail(db, id));
  Side side;
  RETURN_IF_ERROR(storage::VisitRunsBackwards(db, {.job = job}, [&](const storage::ListedRun& run) {
    AddListedRun(scope, run, side);
    return true;
  }));
  std::reverse(side.cards.begin(), side.cards.end());
  return side;
}

struct HostChoice {
  std::string list;
  // As `run --gpus` takes it; empty for all.
  std::string gpus;
  absl::Time until = absl::InfiniteFuture();
};

absl::StatusOr<HostChoice> ParseHostChoice(const std::string& text, absl::Time now) {
  const std::vector<std::string> dated = absl::StrSplit(text, absl::MaxSplits('@', 1));
  const std::vector<std::string> numbered = absl::StrSplit(dated[0], absl::MaxSplits(':', 1));
  HostChoice choice{.list = numbered[0]};
  if (numbered.size() > 1) {
    choice.gpus = std::string(absl::StripAsciiWhitespace(numbered[1]));
    if (!ParseGpuPlace(choice.gpus)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(text), " needs a GPU's number after the colon, as in gpu07:1"));
    }
  }
  if (dated.size() > 1) {
    ASSIGN_OR_RETURN(const TimeSpan span, ParseTime(dated[1], now));
    choice.until = span.last;
  }
  return choice;
}

absl::StatusOr<Side> SelectHosts(Scope& scope, const std::string& text) {
  Reader& reader = scope.reader();
  ASSIGN_OR_RETURN(const HostChoice choice, ParseHostChoice(text, scope.now()));
  ASSIGN_OR_RETURN(const std::vector<const HostRecord*> hosts, scope.MatchHosts(choice.list));
  Side side{.kind = Side::Kind::kHosts};
  std::vector<std::string> other_gpus;
  absl::Time earliest = absl::InfiniteFuture();
  for (const HostRecord* host : hosts) {
    if (scope.FindHost(host->key) == nullptr) continue;
    side.expected_hosts.push_back(host->name);
    std::vector<CardHistoryId> card_histories;
    std::vector<IndexedRun> latest;
    for (const CardHistoryId card_history : scope.CardHistories(*host)) {
      reader.Note(
          storage::VisitCardHistoryBackwards(reader.db(), card_history, [&](const IndexedRun& run) {
            earliest = std::min(earliest, run.time);
            if (run.time > choice.until || !scope.Passes(run)) return true;
            card_histories.push_back(card_history);
            latest.push_back(run);
            return false;
          }));
    }
    const bool as_of_now = std::min(choice.until, scope.until()) >= scope.now();
    const std::set<Key> displaced = RunsOfEarlierLayouts(reader, host->key, latest, as_of_now);
    for (size_t i = 0; i < latest.size(); ++i) {
      const IndexedRun& run = latest[i];
      if (displaced.contains(run.key)) continue;
      const GpuPlace place = PlaceOfIndexedRun(reader, GpuNumber(card_histories[i], run), run);
      if (ChoosesGpu(choice.gpus, "", place)) {
        side.cards.push_back({host->name, card_histories[i], reader.Model(run), {run}});
      } else {
        other_gpus.push_back(absl::StrCat(host->name, ":", FormatGpuPlace(place)));
      }
    }
  }
  if (!side.cards.empty()) return side;
  if (!other_gpus.empty()) {
    return absl::NotFoundError(
        absl::StrCat("there is no GPU ", Quoted(text), "; the store has ", ListValues(other_gpus)));
  }
  if (earliest == absl::InfiniteFuture()) {
    side.unmatched =
        absl::StrCat(Quoted(text), " has no finished run; measure it with `allocwatch run`");
  } else if (earliest > choice.until) {
    side.unmatched =
        absl::StrCat(Quoted(text), " is before the first run, on ", FormatDate(earliest));
  }
  return side;
}

// A comma starts a new term only where a name and a relation follow, since values may hold commas.
std::vector<std::pair<std::string, std::string>> SplitFactTerms(const std::string& text) {
  std::vector<std::pair<std::string, std::string>> terms;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    const size_t relation = part.find_first_of("=<>!");
    if (terms.empty() || (relation != absl::string_view::npos && relation > 0)) {
      const absl::string_view value = part.substr(std::min(relation, part.size()));
      terms.emplace_back(part.substr(0, relation), absl::StripPrefix(value, "="));
    } else {
      absl::StrAppend(&terms.back().second, ",", part);
    }
  }
  return terms;
}

absl::StatusOr<Side> SelectFacts(Scope& scope, const std::string& text) {
  Reader& reader = scope.reader();
  FactFilter facts;
  for (const auto& [name, value] : SplitFactTerms(text)) {
    ASSIGN_OR_RETURN(const std::string fact, ParseFactName(name));
    const std::string wanted(absl::StripAsciiWhitespace(value));
    if (wanted.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(text), " needs a value, as in driver=570"));
    }
    RETURN_IF_ERROR(facts.Require(fact, wanted));
  }
  ListRunsAhead(scope, WithFacts::kYes);
  Side side{.kind = Side::Kind::kFacts,
            .deliberate = facts.Mentions("gpu") || facts.Mentions("gpu_uuid")};
  for (const HostRecord* host : scope.hosts()) {
    if (scope.names_hosts()) side.expected_hosts.push_back(host->name);
    for (const CardHistoryId card_history : scope.CardHistories(*host)) {
      for (const IndexedRun& run : reader.Runs(card_history)) {
        if (!scope.Passes(run) || !facts.Matches(reader, run)) continue;
        if (run.disturbed) {
          ++side.disturbed_left_out;
        } else {
          AddToCards(reader, host->name, card_history, run, side.cards);
        }
      }
    }
  }
  absl::Status exists = facts.CheckValuesExist(reader);
  if (!exists.ok() && !absl::IsNotFound(exists)) return exists;
  side.unmatched = std::string(exists.message());
  return side;
}

absl::StatusOr<Side> SelectByKind(Scope& scope, const v1::Selection& selection) {
  const std::string& text = selection.text();
  if (!selection.runs().empty()) return SelectForeign(scope, selection);
  if (text.find_first_of("=<>") != std::string::npos) return SelectFacts(scope, text);
  if (IsJobId(text)) return SelectJob(scope, text);
  // No host name holds a '+', so this was meant as an id. A date may hold one.
  if (text.find('+') < text.find('@')) return SelectRun(scope, text);
  if (text.empty()) return absl::InvalidArgumentError("name a run, a host or FACT=VALUE");
  return SelectHosts(scope, text);
}

}  // namespace

absl::StatusOr<Key> FindJobOrFail(storage::Connection& db, const std::string& id) {
  ASSIGN_OR_RETURN(const std::optional<Key> job, storage::FindJob(db, id));
  if (job) return *job;
  return absl::NotFoundError(absl::StrCat("there is no job ", Quoted(id), " in this store"));
}

void AddToCards(Reader& reader, const std::string& host, CardHistoryId card_history,
                const IndexedRun& run, std::vector<CardSide>& cards) {
  const std::string& model = reader.Model(run);
  for (auto card = cards.rbegin(); card != cards.rend() && card->card_history == card_history;
       ++card) {
    if (card->model == model) return card->runs.push_back(run);
  }
  cards.push_back({host, card_history, model, {run}});
}

absl::StatusOr<Side> Select(Scope& scope, const v1::Selection& selection) {
  ASSIGN_OR_RETURN(Side side, SelectByKind(scope, selection));
  SortCards(side.cards);
  if (side.cards.empty() && side.unmatched.empty()) {
    side.unmatched =
        absl::StrCat("no run of ", Quoted(selection.text()),
                     " is finished and passes the filters; `allocwatch runs` lists them");
  }
  return side;
}

}  // namespace allocwatch::query
