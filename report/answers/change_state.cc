#include "report/answers/change_state.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "model/verdict.h"
#include "report/answers/json_parts.h"
#include "report/answers/phrases.h"
#include "util/proto_time.h"
#include "util/times.h"

namespace allocwatch {
namespace {

answers::Names AcceptedHosts(const v1::Change& change) {
  if (StateOf(change) != v1::CHANGE_STATE_ACCEPTED) return change.accepted_hosts();
  answers::Names hosts;
  for (const std::string& host : change.event().hosts()) {
    if (!absl::c_linear_search(change.recovered_hosts(), host)) *hosts.Add() = host;
  }
  return hosts;
}

Json NoteJson(const v1::Acknowledgement& note) {
  return {{"note", note.note()},
          {"by", TextOrNull(note.by())},
          {"time", answers::TimeJson(note.time())}};
}

}  // namespace

v1::ChangeState StateOf(const v1::Change& change) {
  if (change.state() != v1::CHANGE_STATE_UNSPECIFIED) return change.state();
  if (change.has_acknowledgement()) return v1::CHANGE_STATE_ACCEPTED;
  return IsRegression(change.event().verdict()) ? v1::CHANGE_STATE_OPEN
                                                : v1::CHANGE_STATE_UNSPECIFIED;
}

std::string ChangeStateName(v1::ChangeState state) {
  if (state == v1::CHANGE_STATE_OPEN) return "open";
  if (state == v1::CHANGE_STATE_ACCEPTED) return "accepted";
  return state == v1::CHANGE_STATE_RECOVERED ? "recovered" : "";
}

std::string ChangeStateSentence(const v1::Change& change) {
  const v1::ChangeState state = StateOf(change);
  if (state == v1::CHANGE_STATE_RECOVERED)
    return absl::StrCat("Recovered on ", FormatDate(FromProto(change.recovery_time())), ".");
  std::vector<std::string> parts;
  const auto add = [&](const char* words, const answers::Names& hosts) {
    if (!hosts.empty()) parts.push_back(words + answers::HostsPhrase({hosts.begin(), hosts.end()}));
  };
  add("open on ", change.open_hosts());
  add("accepted on ", AcceptedHosts(change));
  add("recovered on ", change.recovered_hosts());
  if (parts.size() < 2) return state == v1::CHANGE_STATE_OPEN ? "Open." : "";
  parts[0][0] = absl::ascii_toupper(parts[0][0]);
  return absl::StrJoin(parts, "; ") + ".";
}

std::string NoteSentence(const v1::Acknowledgement& note, int host_count) {
  const answers::Names& hosts = note.hosts();
  return absl::StrCat(note.reopened() ? "Reopened" : "Accepted", note.by().empty() ? "" : " by ",
                      note.by(), " on ", FormatDate(FromProto(note.time())),
                      hosts.empty() || hosts.size() == host_count
                          ? ""
                          : " for " + answers::HostsPhrase({hosts.begin(), hosts.end()}),
                      note.note().empty() ? "." : ": ", note.note());
}

google::protobuf::RepeatedPtrField<v1::Acknowledgement> NotesOf(const v1::Change& change) {
  google::protobuf::RepeatedPtrField<v1::Acknowledgement> notes = change.notes();
  if (notes.empty() && change.has_acknowledgement()) *notes.Add() = change.acknowledgement();
  return notes;
}

void AddChangeState(const v1::Change& change, Json& object) {
  object["state"] = TextOrNull(ChangeStateName(StateOf(change)));
  object["acknowledged"] =
      change.has_acknowledgement() ? NoteJson(change.acknowledgement()) : Json();
  object["open_hosts"] = answers::NamesJson(change.open_hosts());
  object["accepted_hosts"] = answers::NamesJson(AcceptedHosts(change));
  object["recovered_hosts"] = answers::NamesJson(change.recovered_hosts());
  object["recovery_time"] =
      change.has_recovery_time() ? answers::TimeJson(change.recovery_time()) : Json();
  object["notes"] = answers::ArrayJson(NotesOf(change), [](const v1::Acknowledgement& note) {
    Json json = NoteJson(note);
    json["action"] = note.reopened() ? "reopened" : "accepted";
    json["hosts"] = answers::NamesJson(note.hosts());
    return json;
  });
}

}  // namespace allocwatch
