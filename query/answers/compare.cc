// B against the baseline A.

#include <algorithm>
#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "model/host_list.h"
#include "model/state.h"
#include "model/verdict.h"
#include "query/answers/answers.h"
#include "query/answers/severity.h"
#include "query/select/coverage.h"
#include "query/select/pairing.h"
#include "query/select/selection.h"
#include "query/select/two_threads.h"
#include "query/select/value_list.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch::query {
namespace {

absl::flat_hash_set<Key> RunKeysOf(const Side& side) {
  absl::flat_hash_set<Key> keys;
  for (const CardSide& card : side.cards) {
    for (const IndexedRun& run : card.runs) keys.insert(run.key);
  }
  return keys;
}

// "driver=550" holds the runs of "driver=550.120" too, and "*" that of "gpu07". They belong to the
// narrower side alone. So a host that has not run since DATE is not found the same as itself.
void SeparateSides(Side& a, Side& b) {
  const absl::flat_hash_set<Key> in_a = RunKeysOf(a);
  const absl::flat_hash_set<Key> in_b = RunKeysOf(b);
  if (in_a == in_b) return;
  const bool a_is_wider = in_a.size() > in_b.size();
  Side& wider = a_is_wider ? a : b;
  const Side& narrower = a_is_wider ? b : a;
  for (CardSide& card : wider.cards) {
    std::erase_if(card.runs, [&](const IndexedRun& run) {
      return (a_is_wider ? in_b : in_a).contains(run.key);
    });
  }
  std::erase_if(wider.cards, [](const CardSide& card) { return card.runs.empty(); });

  // Where some hosts are set against the rest, the rest does not lack them.
  if (narrower.expected_hosts.size() >= wider.expected_hosts.size()) return;
  std::erase_if(wider.expected_hosts, [&](const std::string& host) {
    return absl::c_linear_search(narrower.expected_hosts, host);
  });
}

struct ModelSides {
  Cards a;
  Cards b;
  Pairing pairing;
};

// By the name to show.
std::map<std::string, ModelSides> MatchModels(Reader& reader, const Side& a, const Side& b,
                                              CoverageBuilder& coverage) {
  std::map<std::string, ModelSides> models;
  for (const CardSide& card : a.cards) models[reader.ModelName(card.model)].a.push_back(&card);
  for (const CardSide& card : b.cards) models[reader.ModelName(card.model)].b.push_back(&card);
  const auto one_sided = [](const auto& model) {
    return model.second.a.empty() || model.second.b.empty();
  };
  if (a.deliberate && b.deliberate && !a.cards.empty() && !b.cards.empty() && models.size() == 2 &&
      absl::c_all_of(models, one_sided)) {
    const std::string name_a = reader.ModelName(a.cards[0].model);
    const std::string name_b = reader.ModelName(b.cards[0].model);
    const ModelSides both{.a = models[name_a].a, .b = models[name_b].b};
    if (name_a.empty() || name_b.empty()) {
      coverage.Warn("One side names no GPU model, so the two may not be alike.");
      return {{name_a + name_b, both}};
    }
    coverage.Warn("The GPU models differ (", name_a, " and ", name_b,
                  "), so this is not like with like.");
    return {{absl::StrCat(name_a, " vs ", name_b), both}};
  }
  return models;
}

void NoteRuns(Reader& reader, const std::vector<UsedRun>& runs, absl::flat_hash_set<Key>& counted,
              google::protobuf::RepeatedPtrField<std::string>& ids, CoverageBuilder& coverage) {
  for (const UsedRun& used : runs) {
    const v1::Run run = reader.LoadRunOutline(used.run.key);
    *ids.Add() = run.id();
    if (!counted.insert(used.run.key).second) {
      coverage.Warn("Both sides hold the same run.");
      continue;
    }
    coverage.Add(used.host, used.run);
    if (run.disturbed())
      coverage.Warn("Other work used the GPU during ", run.id(), " on ", used.host, ".");
    if (run.state() != v1::STATE_DONE) {
      coverage.LackOn(used.host, absl::StrCat("Runs that are ", StateName(run.state()),
                                              " may lack some times: "));
    }
  }
}

// Names the hosts of `cards` that were not used, since they have no partner on the other side.
void NoteUnpaired(const Cards& cards, const google::protobuf::RepeatedPtrField<std::string>& used,
                  const std::string& side, CoverageBuilder& coverage) {
  const std::set<std::string> present(used.begin(), used.end());
  std::vector<std::string> absent;
  for (const CardSide* card : cards) {
    if (!present.contains(card->host)) absent.push_back(card->host);
  }
  if (!absent.empty())
    coverage.Lack("Left out: ", CompressHostList(absent), ", with finished runs of ", side,
                  " only.");
}

void JoinValues(const std::string& more, std::string& values) {
  std::vector<std::string> all = absl::StrSplit(values, ", ");
  for (const absl::string_view value : absl::StrSplit(more, ", ")) {
    if (!absl::c_linear_search(all, value)) all.emplace_back(value);
  }
  values = absl::StrJoin(all, ", ");
}

void MergeAttribution(const v1::Attribution& part, v1::Attribution& whole) {
  for (const v1::FactDifference& difference : part.differences()) {
    const auto known = absl::c_find_if(*whole.mutable_differences(), [&](const auto& other) {
      return other.fact() == difference.fact();
    });
    if (known == whole.mutable_differences()->end()) {
      *whole.add_differences() = difference;
    } else {
      JoinValues(difference.a(), *known->mutable_a());
      JoinValues(difference.b(), *known->mutable_b());
    }
  }
  for (const std::string& group : part.groups()) {
    if (!absl::c_linear_search(whole.groups(), group)) whole.add_groups(group);
  }
  whole.set_confounded(whole.confounded() || part.confounded());
  whole.set_cpu_contended(whole.cpu_contended() || part.cpu_contended());
  whole.mutable_control_hosts()->MergeFrom(part.control_hosts());
}

void ListIncompleteHosts(const Side& a, const Side& b, v1::CompareResponse& response) {
  std::set<std::string> in_a;
  std::set<std::string> in_b;
  for (const v1::ModelComparison& model : response.models()) {
    in_a.insert(model.a_hosts().begin(), model.a_hosts().end());
    in_b.insert(model.b_hosts().begin(), model.b_hosts().end());
  }
  std::set<std::string, decltype(&NaturalLess)> lacking(NaturalLess);
  for (const std::string& host : a.expected_hosts) {
    if (!in_a.contains(host)) lacking.insert(host);
  }
  for (const std::string& host : b.expected_hosts) {
    if (!in_b.contains(host)) lacking.insert(host);
  }
  // A host whose one run stands on both sides has shown nothing, unless that was the question.
  if (response.a() != response.b() && RunKeysOf(a) == RunKeysOf(b)) {
    lacking.insert(b.expected_hosts.begin(), b.expected_hosts.end());
  }
  for (const std::string& host : lacking) response.add_incomplete_hosts(host);
}

}  // namespace

absl::StatusOr<v1::CompareResponse> AnswerCompare(Scope& scope, const v1::CompareRequest& request) {
  Reader& reader = scope.reader();
  PairingOptions options;
  ASSIGN_OR_RETURN(options.judge, ParseSensitivity(request.sensitivity()));
  ASSIGN_OR_RETURN(Side a, Select(scope, request.a()));
  ASSIGN_OR_RETURN(Side b, Select(scope, request.b()));
  SeparateSides(a, b);
  const bool named = a.kind != Side::Kind::kFacts && b.kind != Side::Kind::kFacts;
  options.judge.across_methods = named;
  options.across_series = named;
  options.screen = std::max(a.cards.size(), b.cards.size()) > kMostCardsUnscreened;

  v1::CompareResponse response;
  response.set_a(request.a().text());
  response.set_b(request.b().text());
  response.set_unmatched(a.cards.empty() ? a.unmatched : b.unmatched);
  CoverageBuilder coverage;
  coverage.LeaveOutDisturbed(a.disturbed_left_out + b.disturbed_left_out);
  absl::flat_hash_set<Key> counted;
  std::vector<std::string> without_a;
  std::vector<std::string> without_b;
  std::map<std::string, ModelSides> models = MatchModels(reader, a, b, coverage);
  std::vector<ModelSides*> two_sided;
  for (auto& [name, sides] : models) {
    if (!sides.a.empty() && !sides.b.empty()) two_sided.push_back(&sides);
  }
  RETURN_IF_ERROR(RunOnTwoThreads(scope, two_sided.size(), [&](Scope& own, size_t i) {
    two_sided[i]->pairing = CompareCards(own, two_sided[i]->a, two_sided[i]->b, options);
  }));
  for (auto& [name, sides] : models) {
    if (sides.a.empty() || sides.b.empty()) {
      response.add_one_sided_gpus(name);
      (sides.a.empty() ? without_a : without_b).push_back(ModelPhrase(name));
      continue;
    }
    Pairing& pairing = sides.pairing;
    v1::ModelComparison& model = pairing.result;
    NoteMethods(pairing, coverage);
    if (model.comparison().verdict() == v1::VERDICT_UNSPECIFIED) {
      coverage.Lack("The sides measured no call at the same size", name.empty() ? "" : " on ", name,
                    ".");
      continue;
    }
    model.set_gpu(name);
    NoteRuns(reader, pairing.a_runs, counted, *model.mutable_a_run_ids(), coverage);
    NoteRuns(reader, pairing.b_runs, counted, *model.mutable_b_run_ids(), coverage);
    NoteUnpaired(sides.a, model.a_hosts(), response.a(), coverage);
    NoteUnpaired(sides.b, model.b_hosts(), response.b(), coverage);
    if (const uint32_t count = model.comparison().unmatched_cell_count(); count > 0) {
      coverage.Lack("Left out: ", Count(count, "timing"), " that only one side has.");
    }
    MergeAttribution(model.attribution(), *response.mutable_attribution());
    response.set_verdict(Worse(response.verdict(), model.comparison().verdict()));
    *response.add_models() = std::move(model);
  }
  std::stable_sort(response.mutable_models()->pointer_begin(),
                   response.mutable_models()->pointer_end(),
                   [](const v1::ModelComparison* x, const v1::ModelComparison* y) {
                     return RankOf(x->comparison()) > RankOf(y->comparison());
                   });
  if (!without_a.empty())
    coverage.Lack("No run of ", response.a(), " on ", ListValues(without_a), ".");
  if (!without_b.empty())
    coverage.Lack("No run of ", response.b(), " on ", ListValues(without_b), ".");
  ListIncompleteHosts(a, b, response);
  if (!response.incomplete_hosts().empty()) {
    coverage.Lack(
        "Named, but without both sides: ",
        CompressHostList({response.incomplete_hosts().begin(), response.incomplete_hosts().end()}),
        ".");
  }
  *response.mutable_coverage() = coverage.Build();
  return response;
}

}  // namespace allocwatch::query
