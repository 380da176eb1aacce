// Each answer in two forms. The document is short, for people; its `data` is the CSV, in exact
// units. The JSON has everything.

#pragma once

#include <string>

#include "allocwatch/v1/query.pb.h"
#include "report/document.h"
#include "util/json.h"

namespace allocwatch {

// How much of an answer a document shows.
enum class Detail {
  // What fits a screen: a few sizes, the worst hosts, the latest changes.
  kBrief,
  kFull,
};

Document RunsDocument(const v1::ListRunsResponse& answer);
Json RunsJson(const v1::ListRunsResponse& answer);

// Without `with_rows` its data is only a header: a large job has hundreds of thousands of cells.
Document ShowDocument(const v1::ShowRunsResponse& answer, Detail detail = Detail::kBrief,
                      bool with_rows = true);
Json ShowJson(const v1::ShowRunsResponse& answer);

Document CompareDocument(const v1::CompareResponse& answer, Detail detail = Detail::kBrief);
Json CompareJson(const v1::CompareResponse& answer);

Document PeersDocument(const v1::CompareHostsResponse& answer, Detail detail = Detail::kBrief);
Json PeersJson(const v1::CompareHostsResponse& answer);

// Without `with_rows` its data is only a header: a year by week has tens of thousands of rows.
Document HistoryDocument(const v1::GetHistoryResponse& answer, Detail detail = Detail::kBrief,
                         bool with_rows = true);
Json HistoryJson(const v1::GetHistoryResponse& answer);

Document ChangesDocument(const v1::ListChangesResponse& answer, Detail detail = Detail::kBrief);
Json ChangesJson(const v1::ListChangesResponse& answer);

// "16 hosts (gpu[01-16]) slowed from 4 MiB up on 3 March 2026: ...; all had rebooted; nothing else
// differs."
std::string EventSentence(const v1::ChangeEvent& event);
// As in ChangesJson, without the id and the acknowledgement.
Json EventJson(const v1::ChangeEvent& event);

}  // namespace allocwatch
