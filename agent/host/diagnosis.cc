#include "agent/host/diagnosis.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/host/admission.h"
#include "agent/host/available_memory.h"
#include "agent/host/holds.h"
#include "agent/host/host_lock.h"
#include "agent/host/host_view.h"
#include "agent/host/stuck_children.h"
#include "agent/run/fitted_plan.h"
#include "model/facts.h"
#include "model/series.h"
#include "probe/failure.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch {
namespace {

constexpr uint64_t kTrialBytes = uint64_t{1} << 20;

Diagnosis::Check CheckOf(std::string name, const absl::Status& status, std::string found) {
  if (status.ok()) return {.name = std::move(name), .ok = true, .detail = std::move(found)};
  return {.name = std::move(name),
          .detail = probe::WithoutRemedy(status),
          .remedy = probe::RemedyOf(status)};
}

std::string FactOrUnknown(const v1::Facts& facts, const std::string& name) {
  const std::string& value = FactValue(facts, name);
  return value.empty() ? "unknown" : value;
}

// Only an attempt shows this otherwise, and none is made on a busy GPU.
absl::Status CheckNotTaken(const Series& series, const probe::Gpu& gpu) {
  if (!(UsesCuda(series) || UsesOpenCl(series)) ||
      gpu.activity.state != probe::GpuActivity::State::kBusy || !probe::IsExclusive(gpu.facts)) {
    return absl::OkStatus();
  }
  return probe::Unsupported("the GPU is in exclusive-process mode and another process has it",
                            "wait for that to end");
}

// The GPUs that can run the series, or a null where it needs none. Never empty.
absl::StatusOr<std::vector<const probe::Gpu*>> GpusFor(const Series& series,
                                                       const probe::Inventory& inventory,
                                                       const probe::Limits& limits) {
  absl::Status status = probe::CheckSupported(series, inventory, nullptr, limits);
  std::vector<const probe::Gpu*> able;
  for (const probe::Gpu& gpu : inventory.gpus) {
    status = probe::CheckSupported(series, inventory, &gpu, limits);
    status.Update(CheckNotTaken(series, gpu));
    if (status.ok()) able.push_back(&gpu);
  }
  if (!able.empty()) return able;
  RETURN_IF_ERROR(status);
  able.push_back(nullptr);
  return able;
}

// Why a run from the server would wait.
absl::Status CheckIdle(const probe::Inventory& inventory, const std::filesystem::path& lock_dir) {
  const probe::Gpu* first = inventory.gpus.empty() ? nullptr : &inventory.gpus.front();
  const std::string obstacle = Admit(first, inventory, ActiveHolds(lock_dir), {}).obstacle;
  if (obstacle.empty()) return absl::OkStatus();
  return probe::Problem(absl::StatusCode::kUnavailable, obstacle,
                        "runs from a server wait for that to end, and local runs only warn");
}

// One allocation, in a fresh process.
absl::Status TrySeries(const Series& series, const probe::Gpu* gpu,
                       const probe::Inventory& inventory, const probe::Limits& limits,
                       probe::Prober& prober) {
  probe::ReplicateRequest request{.gpu_uuid = gpu == nullptr ? "" : gpu->uuid, .limits = limits};
  request.limits.deadline = std::min(limits.deadline, probe::ProberOptions().query_deadline);
  request.step.series.set_series(SeriesName(series));
  request.step.series.set_samples(1);
  if (DescribeProbe(series.probe).sampling.has_sizes()) {
    request.step.series.add_sizes_bytes(
        std::max<uint64_t>(std::min({kTrialBytes, limits.gpu_bytes, limits.pinned_bytes}), 1));
  }
  const v1::Replicate replicate = prober.Run(request, inventory).replicates.front();
  if (replicate.has_failure()) return probe::FromFailure(replicate.failure());
  for (const v1::SizeResult& size : replicate.sizes()) {
    if (size.has_failure()) return probe::FromFailure(size.failure());
  }
  return absl::OkStatus();
}

// It is in order where it works on some GPU and fails on none.
Diagnosis::Check TryOnEach(const Series& series, const std::vector<const probe::Gpu*>& gpus,
                           const probe::Inventory& inventory, probe::Prober& prober,
                           Diagnosis& diagnosis) {
  bool works = false;
  absl::Status failure;
  absl::Status unsupported;
  std::vector<std::string> uuids;
  std::vector<std::string> names;
  for (const probe::Gpu* gpu : gpus) {
    const absl::Status status = TrySeries(series, gpu, inventory, diagnosis.limits, prober);
    works |= status.ok();
    const bool is_beyond_host = absl::IsUnimplemented(status) || absl::IsOutOfRange(status);
    (is_beyond_host ? unsupported : failure).Update(status);
    if (gpu != nullptr && (UsesCuda(series) || UsesOpenCl(series)) && !is_beyond_host) {
      diagnosis.tried_gpus.insert(gpu->uuid);
      if (!status.ok()) {
        uuids.push_back(gpu->uuid);
        names.push_back(gpu->name());
      }
    }
    if (absl::IsDeadlineExceeded(status)) {
      diagnosis.why_not_tried = "an earlier attempt hung";
      break;
    }
  }
  Diagnosis::Check check =
      CheckOf(SeriesName(series), works || !failure.ok() ? failure : unsupported, "");
  check.tried = true;
  check.failed = !failure.ok();
  check.failed_gpus = std::move(uuids);
  if (inventory.gpus.size() > 1 && !names.empty()) {
    check.detail = absl::StrCat("on ", absl::StrJoin(names, ", "), ": ", check.detail);
  }
  return check;
}

void CheckAllSeries(const probe::Inventory& inventory, probe::Prober& prober,
                    Diagnosis& diagnosis) {
  const auto add = [&](const Series& series, absl::string_view what, bool on_every_gpu) {
    absl::StatusOr<std::vector<const probe::Gpu*>> gpus =
        GpusFor(series, inventory, diagnosis.limits);
    const bool uses_driver = UsesCuda(series) || UsesOpenCl(series);
    Diagnosis::Check check = CheckOf(SeriesName(series), gpus.status(), "");
    if (gpus.ok() && (diagnosis.why_not_tried.empty() || !uses_driver)) {
      if (!on_every_gpu || !uses_driver) gpus->resize(1);
      check = TryOnEach(series, *gpus, inventory, prober, diagnosis);
    }
    if (check.ok) check.detail = std::string(what);
    diagnosis.series.push_back(std::move(check));
  };
  for (const ProbeInfo& info : AllProbes()) {
    if (!info.needs_recording) add({.probe = info.probe}, info.summary, /*on_every_gpu=*/true);
  }
  add({.api = Series::Api::kRuntime}, "the runtime API's calls", /*on_every_gpu=*/false);
  add({.mps = true}, "allocation under MPS", /*on_every_gpu=*/false);
  add({.processes = 2}, "several processes at once", /*on_every_gpu=*/false);
  add({.visible = 2}, "several GPUs visible", /*on_every_gpu=*/false);
}

// A library that starts is not yet in order: its allocations must work too.
void BlameLibraries(Diagnosis& diagnosis) {
  std::map<std::string, std::vector<std::string>> failed;
  for (const Diagnosis::Check& check : diagnosis.series) {
    if (!check.failed) continue;
    const Series series = *ParseSeries(check.name);
    failed[UsesOpenCl(series) ? "opencl"
           : UsesCuda(series) ? "cuda"
                              : "host"]
        .push_back(check.name);
  }
  if (failed.contains("host")) diagnosis.checks.push_back({.name = "host", .detail = "mmap"});
  for (Diagnosis::Check& check : diagnosis.checks) {
    if (!failed.contains(check.name)) continue;
    check.ok = false;
    absl::StrAppend(&check.detail, "; allocation fails for ",
                    absl::StrJoin(failed[check.name], ", "));
  }
}

}  // namespace

Diagnosis DiagnoseHost(const HostLimits& limits, const std::filesystem::path& facts_root,
                       const std::filesystem::path& lock_dir) {
  const absl::StatusOr<std::filesystem::path> shared = PrepareLockDir(lock_dir);
  const absl::Status stuck = shared.ok() ? CheckNoneStuck(*shared) : absl::OkStatus();
  probe::Prober prober(
      {.environment = SystemRoot::EnvironmentFor(facts_root),
       .query_deadline = std::min(probe::ProberOptions().query_deadline, limits.replicate_time)});
  probe::Inventory inventory{.cuda_problem = stuck, .opencl_problem = stuck};
  if (stuck.ok()) inventory = prober.Survey({.opencl = true, .try_cuda = true});

  const SystemRoot root = SystemRoot::Choose(facts_root);
  const probe::Gpu* first = inventory.gpus.empty() ? nullptr : &inventory.gpus.front();
  Diagnosis diagnosis{.facts = CollectFacts(root, inventory, nullptr),
                      .gpus = inventory.gpus,
                      .limits = ResolveLimits(limits, first, AvailableHostMemory(root)),
                      .driver_broken = inventory.driver_broken};
  const v1::Facts& facts = diagnosis.facts;
  diagnosis.checks = {
      CheckOf("build", probe::CheckBuild(), "every probe is built in"),
      CheckOf("cuda", inventory.cuda_problem,
              absl::StrCat("driver ", FactOrUnknown(facts, "driver"), ", CUDA ",
                           FactOrUnknown(facts, "cuda"), ", ",
                           Count(static_cast<int64_t>(inventory.gpus.size()), "GPU"))),
      CheckOf(
          "opencl", inventory.opencl_problem,
          absl::StrCat(inventory.gpus.empty() ? FactOrUnknown(facts, "opencl_device") : "NVIDIA",
                       ", OpenCL ", FactOrUnknown(facts, "opencl"))),
      CheckOf("lock", shared.status(), shared.value_or("").string()),
  };
  absl::Status may_try = shared.ok() ? stuck : shared.status();
  absl::StatusOr<std::optional<UniqueFd>> lock;
  if (may_try.ok()) {
    may_try = CheckIdle(inventory, *shared);
    diagnosis.checks.push_back(CheckOf("idle", may_try, "no other work seen"));
  }
  if (may_try.ok()) {
    lock = TryHostLock(*shared);
    may_try = lock.status();
  }
  if (!may_try.ok()) {
    diagnosis.why_not_tried = probe::WithoutRemedy(may_try);
  } else if (!lock->has_value()) {
    diagnosis.why_not_tried = "another allocwatch run is measuring on this machine";
  }
  CheckAllSeries(inventory, prober, diagnosis);
  BlameLibraries(diagnosis);
  if (shared.ok()) NoteStuckChildren(*shared, prober.StuckPids());
  return diagnosis;
}

probe::Limits ResolveLimitsHere(const HostLimits& limits) {
  const std::vector<probe::Gpu> gpus = probe::Prober().Survey().gpus;
  const probe::Gpu* largest = nullptr;
  for (const probe::Gpu& gpu : gpus) {
    if (largest == nullptr || gpu.memory_bytes > largest->memory_bytes) largest = &gpu;
  }
  return ResolveLimits(limits, largest, AvailableHostMemory(SystemRoot::Choose({})));
}

}  // namespace allocwatch
