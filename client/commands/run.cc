#include <unistd.h>

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "allocwatch/v1/job_service.grpc.pb.h"
#include "client/call.h"
#include "client/command.h"
#include "client/explain/ask.h"
#include "client/export/export_to_file.h"
#include "client/filter_flags.h"
#include "client/jobs/dry_run.h"
#include "client/jobs/follow.h"
#include "client/jobs/list_hosts.h"
#include "client/jobs/local_agent.h"
#include "client/jobs/outcome.h"
#include "client/jobs/plan_flags.h"
#include "client/limit_flags.h"
#include "client/record/replay_flag.h"
#include "client/scratch_store.h"
#include "model/gpu_list.h"
#include "model/host_list.h"
#include "nlohmann/json.hpp"
#include "report/plan.h"
#include "util/proto_time.h"
#include "util/status.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch {
namespace {

struct RunOptions {
  std::vector<std::string> hosts;
  bool all = false;
  std::vector<std::string> labels;
  PlanFlags plan;
  std::string replay;
  // From that file: see ReplayPart.
  double program_ns = 0;
  std::optional<absl::Duration> wait;
  bool force = false;
  bool detach = false;
  bool dry_run = false;
  bool no_store = false;
  std::string file;
  HostLimits limits;
  StoreFlags store;
  OutputFlags output;

  bool names_hosts() const { return all || !hosts.empty() || !labels.empty(); }

  void Declare(Flags& flags) {
    flags.List("host", &hosts, "LIST",
               "Measure these hosts: gpu[01-04,07], 'a100-*', or gpu08:2 for one GPU");
    flags.Switch("all", &all, "Measure every host of the lab");
    flags.List("label", &labels, "LABEL", "Measure the hosts with this label");
    DeclarePlanFlags(flags, plan);
    DeclareReplayFlag(flags, replay);
    flags.Parsed("wait", &wait, ParseDuration, "TIME",
                 "How long to wait for offline or busy hosts (default 10m)");
    flags.Switch("force", &force, "Measure busy GPUs too, where the host allows it");
    flags.Switch("detach", &detach, "Print the job's id and return; see 'watch' and 'cancel'");
    flags.Switch("dry-run", &dry_run, "Only show what would run, its peak memory and its time");
    flags
        .Text("output", &file, "FILE",
              "Also write the samples to a .json or .csv file that 'import' reads")
        .Short('o');
    flags.Switch("no-store", &no_store, "Keep the results only in the file that -o names");
    DeclareLimitFlags(flags, limits);
    output.Declare(flags);
    store.Declare(flags);
  }
};

// Empty without --host.
absl::StatusOr<HostList> HostsOf(const RunOptions& options) {
  if (options.hosts.empty()) return HostList();
  return HostList::ParseWithGpus(absl::StrJoin(options.hosts, ","));
}

absl::Status CheckRunOptions(const RunOptions& options) {
  const auto refuse_if = [](bool wrong, const char* message) {
    return wrong ? absl::InvalidArgumentError(message) : absl::OkStatus();
  };
  RETURN_IF_ERROR(
      refuse_if(options.all && !options.hosts.empty(), "give --host or --all, not both"));
  RETURN_IF_ERROR(
      refuse_if(options.detach && !options.names_hosts(),
                "--detach leaves a job with a server; choose its hosts with --host or --all"));
  RETURN_IF_ERROR(
      refuse_if(options.detach && !options.file.empty(),
                "--detach returns before there is anything for -o; use 'allocwatch export' later"));
  RETURN_IF_ERROR(refuse_if(options.no_store && options.file.empty(),
                            "--no-store needs -o FILE to keep the results in"));
  RETURN_IF_ERROR(
      refuse_if(options.no_store &&
                    (options.names_hosts() || options.store.local || !options.store.db.empty()),
                "--no-store measures this machine into a file; leave out the hosts and the store"));
  const auto settable = [](const HostLimits& limits) {
    return std::tuple(limits.gpu_bytes, limits.pinned_bytes, limits.processes,
                      limits.replicate_time, limits.run_time);
  };
  RETURN_IF_ERROR(refuse_if(options.names_hosts() && settable(options.limits) != settable({}),
                            "the --max flags limit this machine only; for other hosts, give them "
                            "to 'allocwatch agent' there"));
  RETURN_IF_ERROR(HostsOf(options).status());
  RETURN_IF_ERROR(
      refuse_if(options.file == "-", "-o needs a file, since the answer goes to standard output"));
  if (options.file.empty()) return absl::OkStatus();
  // Now, rather than after minutes of measuring.
  const std::filesystem::path file = std::filesystem::absolute(options.file);
  std::error_code error;
  const bool exists = std::filesystem::exists(file, error);
  if (std::filesystem::is_directory(file, error) ||
      access((exists ? file : file.parent_path()).c_str(), W_OK) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write ", options.file, "; name a file in a folder of yours"));
  }
  return absl::OkStatus();
}

absl::StatusOr<StoreChoice> ChooseLab(const StoreFlags& flags) {
  ASSIGN_OR_RETURN(StoreChoice choice, ChooseStore(flags));
  if (choice.is_local()) {
    return absl::InvalidArgumentError(
        "hosts are measured through a server, and the store chosen is a local one; use 'allocwatch "
        "login HOST:PORT' or --server, or leave the hosts out to measure this machine");
  }
  return choice;
}

std::set<GpuPlace> PlacesOf(const std::string& choice) {
  std::set<GpuPlace> places;
  for (const std::string& entry : ListedGpus(choice)) {
    if (const std::optional<GpuPlace> place = ParseGpuPlace(entry)) places.insert(*place);
  }
  return places;
}

absl::StatusOr<Exit> PrintDryRun(const RunOptions& options, const v1::StartJobRequest& request) {
  LimitedPlan limited = {.plan = request.plan()};
  std::vector<std::string> names;
  std::map<std::string, std::set<GpuPlace>> gpus;
  std::string store;
  if (options.names_hosts()) {
    ASSIGN_OR_RETURN(const StoreChoice choice, ChooseLab(options.store));
    ASSIGN_OR_RETURN(const Connection connection, Connect(choice, IfMissing::kRefuse));
    store = connection.description();
    v1::ListHostsRequest listing;
    ASSIGN_OR_RETURN(const HostList list, HostsOf(options));
    *listing.mutable_hosts() = request.hosts();
    listing.mutable_hosts()->mutable_names()->Assign(list.entries().begin(), list.entries().end());
    ASSIGN_OR_RETURN(const std::vector<v1::Host> hosts, ListAllHosts(connection, listing));
    for (const v1::Host& host : hosts) {
      if (!host.joined() || host.retired()) continue;
      names.push_back(host.name());
      const std::string named = list.GpusOf(host.name());
      gpus[host.name()] = PlacesOf(named.empty() ? request.plan().gpus() : named);
    }
  } else {
    names.push_back(DefaultHostName());
    gpus[names.back()] = PlacesOf(request.plan().gpus());
    ASSIGN_OR_RETURN(limited, ApplyLocalLimits(request.plan(), options.limits));
  }
  const PlanEstimate estimate = EstimatePlan(limited.plan);
  Document document;
  for (const std::string& warning : limited.warnings) document.Warn(warning);
  document.Say(
      absl::StrCat("This would run on ", names.empty() ? "no host" : CompressGpuList(gpus), ":"));
  Json json = PlanJson(estimate);
  json["hosts"] = names;
  json["limits_applied"] = !options.names_hosts();
  RETURN_IF_ERROR(
      PrintAnswer(options.output, store, document.Append(PlanDocument(estimate)), json));
  return Exit::kDone;
}

absl::StatusOr<Exit> PrintDetached(const RunOptions& options, const Connection& connection,
                                   const v1::Job& job) {
  if (options.output.format == "table") {
    // The id alone, for `job=$(allocwatch run --detach ...)`.
    RETURN_IF_ERROR(WriteOut(job.id() + "\n"));
    PrintNote(absl::StrCat("Started for ", Count(job.task_count(), "host"), " on ",
                           connection.description(), "; follow it with 'allocwatch watch ",
                           job.id(), "'."));
  } else {
    const Table table = {.columns = {{"Job"}}, .rows = {{job.id()}}};
    RETURN_IF_ERROR(PrintAnswer(options.output, connection.description(), {.blocks = {table}},
                                {{"runs", Json::array()}, {"job", job.id()}}));
  }
  return Exit::kDone;
}

absl::Status ExportJob(const Connection& connection, const v1::Job& job, const std::string& file) {
  v1::ExportRequest request;
  request.add_selections(job.id());
  return ExportToFile(connection, request, file, ExportFormatOfPath(file, ExportFormat::kJson))
      .status();
}

OutcomeOptions OutcomeOf(const RunOptions& options, const StoreChoice& choice,
                         const Connection& connection) {
  if (!options.no_store) {
    return {.store = connection.description(),
            .target = TargetOf(choice, options.store),
            .program_ns = options.program_ns};
  }
  // Without a slash, `explain` might take the name for a host's.
  const bool bare = !NamesFile(options.file) || options.file.starts_with('-');
  return {.store = "this run alone, with no store",
          .file = (bare ? "./" : "") + options.file,
          .program_ns = options.program_ns};
}

// Sets `ended` once the job has ended or the user has stopped it.
absl::StatusOr<Exit> RunJob(const RunOptions& options, const StoreChoice& choice,
                            const v1::StartJobRequest& request, bool* ended = nullptr) {
  ASSIGN_OR_RETURN(const Connection connection, Connect(choice, IfMissing::kCreate));
  const StopSignal stop;
  ASSIGN_OR_RETURN(const v1::StartJobResponse started,
                   Call(connection, &v1::JobService::Stub::StartJob, request));
  if (options.detach) return PrintDetached(options, connection, started.job());

  FollowOptions follow{.job_id = started.job().id(), .cancel_on_stop = true};
  std::unique_ptr<LocalAgent> agent;
  if (connection.local_server() != nullptr) {
    ASSIGN_OR_RETURN(agent, LocalAgent::Start(*connection.local_server(), options.limits));
    follow.health = [&agent] { return agent->Health(); };
  }
  const absl::StatusOr<v1::Job> followed = FollowJob(connection, follow, stop);
  if (ended != nullptr) *ended = followed.ok() || stop.requested();
  ASSIGN_OR_RETURN(const v1::Job job, followed);
  agent.reset();
  RETURN_IF_ERROR(CheckNotRefused(job));

  // The file comes first, since a closed pipe ends the process; a failure to write it comes last,
  // so that the figures are still shown.
  const bool exporting = !options.file.empty() && HasRuns(job);
  const absl::Status exported =
      exporting ? ExportJob(connection, job, options.file) : absl::OkStatus();
  ASSIGN_OR_RETURN(const Exit exit, PrintOutcome(connection, job, options.output,
                                                 OutcomeOf(options, choice, connection)));
  RETURN_IF_ERROR(exported);
  if (exporting)
    PrintNote(absl::StrCat("Wrote ", options.file, ", which 'allocwatch import' reads."));
  return exit;
}

// The store's disk is full, but that of -o may not be. It is still a storage error.
absl::StatusOr<Exit> RunPastFullStore(RunOptions options, const v1::StartJobRequest& request,
                                      const absl::Status& full) {
  PrintWarning(
      absl::StrCat(full.message(), ". Measuring from the start, into ", options.file, " alone"));
  options.no_store = true;
  // $TMPDIR may be on the full disk too.
  for (const std::string& folder :
       {std::string(), std::filesystem::absolute(options.file).parent_path().string()}) {
    const absl::StatusOr<ScratchStore> scratch = ScratchStore::Make(folder);
    if (!scratch.ok()) continue;
    bool ended = false;
    absl::Status status = RunJob(options, scratch->choice(), request, &ended).status();
    if (status.ok()) return Annotate(full, "the results are not in the store");
    if (ended || !absl::IsResourceExhausted(status)) return status;
  }
  return full;
}

absl::StatusOr<Exit> RunOnThisMachine(const RunOptions& options, v1::StartJobRequest request) {
  if (!options.store.server.empty()) {
    PrintWarning(
        "no hosts are named, so this measures this machine, not through the server; add --host or "
        "--all for that");
  }
  request.mutable_hosts()->add_names(DefaultHostName());
  if (options.no_store) {
    ASSIGN_OR_RETURN(const ScratchStore scratch, ScratchStore::Make());
    return RunJob(options, scratch.choice(), request);
  }
  ASSIGN_OR_RETURN(const StoreChoice choice, ChooseLocalStore(options.store));
  bool ended = false;
  absl::StatusOr<Exit> exit = RunJob(options, choice, request, &ended);
  if (ended || options.file.empty() || !absl::IsResourceExhausted(exit.status())) return exit;
  return RunPastFullStore(options, request, exit.status());
}

absl::StatusOr<Exit> RunRun(const RunOptions& given) {
  RunOptions options = given;
  RETURN_IF_ERROR(CheckRunOptions(options));
  v1::StartJobRequest request;
  ASSIGN_OR_RETURN(*request.mutable_plan(),
                   BuildPlanOrReplay(options.plan, options.replay, &options.program_ns));
  request.mutable_hosts()->mutable_names()->Add(options.hosts.begin(), options.hosts.end());
  request.mutable_hosts()->mutable_labels()->Add(options.labels.begin(), options.labels.end());
  request.mutable_hosts()->set_all(options.all);
  if (options.wait) *request.mutable_wait() = ToProto(*options.wait);
  request.set_force(options.force);

  if (options.dry_run) return PrintDryRun(options, request);
  if (!options.names_hosts()) return RunOnThisMachine(options, std::move(request));
  ASSIGN_OR_RETURN(const StoreChoice choice, ChooseLab(options.store));
  return RunJob(options, choice, request);
}

const Registration kRunCommand(
    {.name = "run",
     .summary = "Time allocation here, or on hosts of the lab",
     .description = "With no hosts named it measures this machine into the local store, even when "
                    "you are logged in. It says whether anything is slow, and gives the times. "
                    "Ctrl-C cancels, and keeps what was measured. If a host does not finish, "
                    "it is named and the exit status is 3.",
     .examples = {"allocwatch run", "allocwatch run --host 'gpu[01-16]' --probe device,pinned",
                  "allocwatch run --probe device --size 1MiB..1GiB --condition threads=4",
                  "allocwatch run --host gpu08:2", "allocwatch run --plan full --dry-run",
                  "allocwatch run --no-store -o node07.json"},
     .group = CommandGroup::kMeasure},
    RunRun);

}  // namespace
}  // namespace allocwatch
