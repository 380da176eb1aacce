// The form that starts a run.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "model/gpu_choice.h"
#include "model/plan.h"
#include "model/sizes.h"
#include "server/jobs/host_choice.h"
#include "server/web/controls.h"
#include "server/web/pages/pages.h"
#include "util/ids.h"
#include "util/proto_time.h"
#include "util/quoted.h"
#include "util/status.h"
#include "util/times.h"

namespace allocwatch::web {
namespace {

absl::StatusOr<v1::StartJobRequest> JobRequestOf(const Visit& visit) {
  v1::StartJobRequest request;
  ASSIGN_OR_RETURN(*request.mutable_plan(), PlanOfForm(visit.parameters));
  if (!visit.Get("wait").empty()) {
    const absl::StatusOr<absl::Duration> wait = ParseDuration(visit.Get("wait"));
    RETURN_IF_ERROR(AboutField("wait", wait.status()));
    *request.mutable_wait() = ToProto(*wait);
  }
  request.mutable_hosts()->set_all(visit.Get("host").empty());
  if (!visit.Get("host").empty()) request.mutable_hosts()->add_names(visit.Get("host"));
  *request.mutable_hosts()->mutable_labels() = visit.Filter().labels();
  request.set_force(!visit.Get("force").empty());
  request.set_request_id(visit.Get("request"));
  return request;
}

}  // namespace

absl::StatusOr<v1::Plan> PlanOfForm(const Parameters& form) {
  // Any other text would be taken for the path of a plan file on this server.
  const std::string& plan = ValueOf(form, "plan");
  if (!plan.empty()) RETURN_IF_ERROR(NamedPlan(plan).status());
  PlanFlags flags = {.gpus = ValueOf(form, "gpus")};
  RETURN_IF_ERROR(AboutField("gpus", ValidateGpuChoice(flags.gpus)));
  if (const std::string& probes = ValueOf(form, "probe"); !probes.empty()) {
    flags.probes = {probes};
  } else {
    flags.plan = plan;
  }
  if (const std::string& sizes = ValueOf(form, "size"); !sizes.empty()) {
    RETURN_IF_ERROR(AboutField("size", ParseSizeList(sizes).status()));
    flags.sizes = {sizes};
  }
  const std::string& processes = ValueOf(form, "processes");
  if (!processes.empty() &&
      (!absl::SimpleAtoi(processes, &flags.processes) || flags.processes == 0)) {
    return AboutField("processes", absl::InvalidArgumentError(Quoted(processes) +
                                                              " is not a number of processes"));
  }
  return BuildPlan(flags);
}

absl::Status StartPage(const Visit& visit, Page& page) {
  page.title = "Start a run";
  ASSIGN_OR_RETURN(const std::vector<storage::HostRecord> hosts,
                   visit.backend.dispatcher.db().Get([](storage::Connection& db) {
                     return ChooseHosts(db, {}, HostScope::kMeasurable);
                   }));
  const std::vector<std::string> joined = NamesOf(hosts);
  if (joined.empty()) {
    page.Add("Add the first host", FirstHostHtml(visit));
    return absl::OkStatus();
  }
  std::vector<std::string> plans = PlanNames();
  std::erase(plans, "default");
  plans.insert(plans.begin(), "default");

  // A form that is sent twice starts one job.
  Markup form = HiddenField("request", NewSecret());
  form += Suggestions("hosts", joined);
  form += FieldRow({TextField(visit, "host", "Hosts (all if empty)", "gpu[01-16]", "hosts"),
                    TextField(visit, "label", "With labels", "rack=a3"),
                    TextField(visit, "gpus", "GPUs (all if empty)", "0,2"),
                    ChoiceField(visit, "plan", "Plan", plans)});
  form += FieldRow({TextField(visit, "probe", "Probes, in place of the plan", "device,pinned"),
                    TextField(visit, "size", "Sizes", "1..512MiB"),
                    TextField(visit, "processes", "Processes", "8"),
                    TextField(visit, "wait", "Wait for busy or offline hosts", "10m")});
  form +=
      FieldRow({CheckField(visit, "force", "Measure beside other work, where the host allows it")});
  form += Button("Start");
  page.Add("", ActionForm(visit, "start", form));
  return absl::OkStatus();
}

absl::Status StartRun(const Visit& visit, Page& page) {
  ASSIGN_OR_RETURN(const v1::StartJobRequest request, JobRequestOf(visit));
  ASSIGN_OR_RETURN(const v1::Job job,
                   visit.backend.dispatcher.StartJob(request, visit.caller.name));
  page.redirect = JobLink(job.id());
  return absl::OkStatus();
}

}  // namespace allocwatch::web
