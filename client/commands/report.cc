#include <set>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "allocwatch/v1/query_service.grpc.pb.h"
#include "client/call.h"
#include "client/command.h"
#include "client/filter_flags.h"
#include "client/output.h"
#include "client/output_file.h"
#include "nlohmann/json.hpp"
#include "report/answers/answers.h"
#include "report/answers/change_state.h"
#include "report/figures/figures.h"
#include "report/html/report_file.h"
#include "report/lab_summary.h"
#include "util/release.h"
#include "util/status.h"
#include "util/times.h"

namespace allocwatch {
namespace {

struct ReportOptions {
  std::string first;
  std::string second;
  std::string output;
  std::string title;
  bool full = false;
  FilterFlags filter;
  SensitivityFlags sensitivity;
  StoreFlags store;

  void Declare(Flags& flags) {
    flags.Positional("A", &first, "Runs to report on, in place of the whole lab");
    flags.Positional("B", &second, "Runs to compare with A, which is then the baseline");
    flags
        .Text("output", &output, "FILE",
              "The HTML file to write, or - for standard output (default: print only the opening "
              "paragraph)")
        .Short('o');
    flags.Text("title", &title, "TEXT", "The report's heading");
    flags.Switch("full", &full, "Show every host, size and change in the tables");
    filter.Declare(flags);
    sensitivity.Declare(flags);
    store.Declare(flags);
  }
};

struct LabAnswers {
  std::string Summary() const { return LabSummary(hosts, changes, older_open); }

  v1::CompareHostsResponse hosts;
  v1::ListChangesResponse changes;
  // The open changes that began before --since.
  v1::ListChangesResponse older_open;
};

// Asks the store, and adds each answer to the file.
class Reporter {
 public:
  Reporter(const Connection& connection, const ReportOptions& options)
      : connection_(connection),
        detail_(options.full ? Detail::kFull : Detail::kBrief),
        filter_(options.filter.ToFilter()),
        sensitivity_(options.sensitivity.ToSensitivity()) {}

  absl::StatusOr<std::string> Summarize() const {
    ASSIGN_OR_RETURN(const LabAnswers lab, AskAboutLab(/*with_cells=*/false));
    return lab.Summary();
  }

  absl::Status AddLab() {
    ASSIGN_OR_RETURN(const LabAnswers lab, AskAboutLab(/*with_cells=*/true));
    file_.SetSummary(lab.Summary());
    file_.AddSection("Hosts", PeersDocument(lab.hosts, detail_),
                     FigureOf(lab.hosts, {.most_charts = 6}));
    if (!lab.older_open.changes().empty())
      file_.AddSection("Still open from before", ChangesDocument(lab.older_open, detail_));
    if (lab.hosts.coverage().run_count() == 0) return absl::OkStatus();
    RETURN_IF_ERROR(AddChanges(lab.changes));
    RETURN_IF_ERROR(AddHistory("driver"));
    RETURN_IF_ERROR(AddHistory("kernel"));
    return AddRuns("Latest runs", "*");
  }

  absl::Status AddRuns(const std::string& title, const std::string& selection) {
    v1::ShowRunsRequest request;
    ASSIGN_OR_RETURN(*request.mutable_selection(), ReadSelection(selection));
    *request.mutable_filter() = filter_;
    ASSIGN_OR_RETURN(const auto answer, Call(connection_, &Service::ShowRuns, request));
    file_.AddSection(title, ShowDocument(answer, detail_, /*with_rows=*/false),
                     FigureOf(answer, {.most_charts = 24}));
    return absl::OkStatus();
  }

  absl::Status AddComparison(const std::string& a, const std::string& b) {
    v1::CompareRequest request;
    ASSIGN_OR_RETURN(*request.mutable_a(), ReadSelection(a));
    ASSIGN_OR_RETURN(*request.mutable_b(), ReadSelection(b));
    ASSIGN_OR_RETURN(const auto answer, Judge(&Service::Compare, request));
    file_.AddSection(absl::StrCat(b, " against ", a), CompareDocument(answer, detail_),
                     FigureOf(answer, {.most_charts = 24}));
    return absl::OkStatus();
  }

  const ReportFile& file() const { return file_; }

 private:
  using Service = v1::QueryService::Stub;

  template <typename Request, typename Response>
  absl::StatusOr<Response> Judge(grpc::Status (Service::*method)(grpc::ClientContext*,
                                                                 const Request&, Response*),
                                 Request request) const {
    *request.mutable_filter() = filter_;
    *request.mutable_sensitivity() = sensitivity_;
    return Call(connection_, method, request);
  }

  absl::StatusOr<LabAnswers> AskAboutLab(bool with_cells) const {
    LabAnswers lab;
    v1::CompareHostsRequest hosts;
    hosts.set_with_cells(with_cells);
    ASSIGN_OR_RETURN(lab.hosts, Judge(&Service::CompareHosts, hosts));
    ASSIGN_OR_RETURN(lab.changes, Judge(&Service::ListChanges, v1::ListChangesRequest()));
    if (filter_.since().empty()) return lab;

    v1::ListChangesRequest open;
    *open.mutable_filter() = filter_;
    open.mutable_filter()->clear_since();
    *open.mutable_sensitivity() = sensitivity_;
    open.add_states(v1::CHANGE_STATE_OPEN);
    open.set_without_coverage(true);
    ASSIGN_OR_RETURN(const auto all_open, Call(connection_, &Service::ListChanges, open));
    // The store has read --since by its own clock, so only its answer tells which are older.
    std::set<std::string> recent;
    for (const v1::Change& change : lab.changes.changes()) {
      for (const v1::CardChange& card : change.event().cards()) recent.insert(card.after_run_id());
    }
    for (const v1::Change& change : all_open.changes()) {
      const bool older = absl::c_any_of(change.event().cards(), [&](const v1::CardChange& card) {
        return card.state() != v1::CHANGE_STATE_ACCEPTED &&
               card.state() != v1::CHANGE_STATE_RECOVERED && !recent.contains(card.after_run_id());
      });
      if (older && StateOf(change) == v1::CHANGE_STATE_OPEN) *lab.older_open.add_changes() = change;
    }
    return lab;
  }

  absl::Status AddChanges(const v1::ListChangesResponse& changes) {
    Figure figure;
    if (!changes.changes().empty()) {
      ASSIGN_OR_RETURN(const auto timeline,
                       Call(connection_, &Service::GetTimeline, TimelineRequest(filter_, changes)));
      figure = FigureOf(timeline, {.most_charts = 4});
    }
    file_.AddSection("Changes", ChangesDocument(changes, detail_), figure);
    return absl::OkStatus();
  }

  // A fact with one value has no history to tell.
  absl::Status AddHistory(const std::string& fact) {
    v1::GetHistoryRequest request;
    request.add_by(fact);
    ASSIGN_OR_RETURN(const auto history, Judge(&Service::GetHistory, request));
    if (history.groups_size() > 1) {
      file_.AddSection("History by " + fact, HistoryDocument(history, detail_),
                       FigureOf(history, {.most_charts = 4}));
    }
    return absl::OkStatus();
  }

  const Connection& connection_;
  const Detail detail_;
  const v1::Filter filter_;
  const v1::Sensitivity sensitivity_;
  ReportFile file_;
};

absl::StatusOr<Exit> PrintLabSummary(const ReportOptions& options) {
  if (!options.first.empty())
    return absl::InvalidArgumentError("name the file to write, as in --output report.html");
  ASSIGN_OR_RETURN(const Connection connection, Connect(options.store));
  ASSIGN_OR_RETURN(const std::string summary, Reporter(connection, options).Summarize());
  RETURN_IF_ERROR(PrintAnswer({}, connection.description(), Document().Say(summary), Json()));
  PrintNote("Add -o report.html for the whole report, with its charts.");
  return Exit::kDone;
}

absl::StatusOr<Exit> RunReport(const ReportOptions& options) {
  if (options.output.empty()) return PrintLabSummary(options);
  OutputFile target;
  RETURN_IF_ERROR(target.Open(options.output));
  ASSIGN_OR_RETURN(const Connection connection, Connect(options.store));
  Reporter reporter(connection, options);
  if (!options.second.empty()) {
    RETURN_IF_ERROR(reporter.AddComparison(options.first, options.second));
  } else if (!options.first.empty()) {
    RETURN_IF_ERROR(reporter.AddRuns(options.first, options.first));
  } else {
    RETURN_IF_ERROR(reporter.AddLab());
  }
  const std::string html = reporter.file().Render(
      options.title.empty() ? "GPU memory allocation report" : options.title,
      absl::StrCat("From ", connection.description(), ", at ", FormatRfc3339(absl::Now()),
                   ", by allocwatch ", ReleaseVersion(), "."));
  target.sputn(html.data(), static_cast<std::streamsize>(html.size()));
  RETURN_IF_ERROR(target.Commit());
  return Exit::kDone;
}

const Registration kReportCommand(
    {.name = "report",
     .summary = "Write one self-contained HTML file with verdicts and charts, to mail",
     .description = "By default it covers the lab. It opens with what was measured, what slowed, "
                    "what that costs and what is still open. Then come hosts beside their peers, "
                    "changes, history by driver and kernel, and the latest runs.",
     .examples = {"allocwatch report -o lab.html --since 7d",
                  "allocwatch report driver=550 driver=570 -o rollout.html"},
     .group = CommandGroup::kAsk},
    RunReport);

}  // namespace
}  // namespace allocwatch
