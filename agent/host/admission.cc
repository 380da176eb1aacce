#include "agent/host/admission.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "model/facts.h"

namespace allocwatch {
namespace {

using ActivityState = probe::GpuActivity::State;

// GPUs that we may not use share their driver with those that we may.
std::vector<probe::Gpu> EveryGpu(const probe::Inventory& inventory) {
  std::vector<probe::Gpu> gpus = inventory.gpus;
  if (gpus.empty()) return gpus;
  gpus.insert(gpus.end(), inventory.hidden_gpus.begin(), inventory.hidden_gpus.end());
  return gpus;
}

std::string DescribeHold(const v1::Hold& hold) {
  return absl::StrCat("paused for the scheduler's job ", hold.id());
}

// On a host with MIG slices, nvidia-smi numbers the cards and Slurm every slice and whole card.
// A number is taken to mean both.
bool IsNameOf(const std::string& name, const probe::Gpu& gpu, const std::vector<probe::Gpu>& gpus) {
  const auto position = absl::c_count_if(
      gpus, [&gpu](const probe::Gpu& other) { return other.place() < gpu.place(); });
  const bool has_slices =
      absl::c_any_of(gpus, [](const probe::Gpu& other) { return other.mig_slice.has_value(); });
  return name == absl::StrCat(gpu.index) || name == FormatGpuPlace(gpu.place()) ||
         (has_slices && name == absl::StrCat(position)) ||
         absl::StartsWithIgnoreCase(gpu.uuid, name) ||
         absl::StartsWithIgnoreCase(gpu.card_uuid, name);
}

bool HoldCovers(const v1::Hold& hold, const probe::Gpu& gpu, const std::vector<probe::Gpu>& gpus) {
  return absl::c_any_of(hold.gpus(), [&](const std::string& name) {
    // A name that fits no GPU might mean any.
    return IsNameOf(name, gpu, gpus) || absl::c_none_of(gpus, [&](const probe::Gpu& other) {
             return IsNameOf(name, other, gpus);
           });
  });
}

void Watch(const probe::Gpu& watched, const probe::Gpu* measured, Admission& admission) {
  const bool is_cold = measured != nullptr && watched.index != measured->index &&
                       FactValue(watched.facts, "persistence") == "off";
  (is_cold ? admission.cold_uuids : admission.watch_uuids).push_back(watched.uuid);
}

}  // namespace

std::string HostWideHold(const std::vector<v1::Hold>& holds, const IdlePolicy& policy) {
  for (const v1::Hold& hold : holds) {
    const bool may_spare_ours = policy.inside_job || hold.without_gpus() || !hold.gpus().empty();
    if (!policy.local && !(policy.allow_beside_busy && may_spare_ours)) return DescribeHold(hold);
  }
  return "";
}

std::string DescribeActivity(const probe::GpuActivity& activity,
                             const probe::Inventory& inventory) {
  if (activity.state == ActivityState::kIdle) return "";
  std::string name = activity.uuid;
  for (const probe::Gpu& gpu : EveryGpu(inventory)) {
    if (gpu.uuid == activity.uuid) name = gpu.name();
  }
  const std::string reason = activity.reason.empty() ? "" : " (" + activity.reason + ")";
  return activity.state == ActivityState::kBusy
             ? absl::StrCat(name, " is busy", reason)
             : absl::StrCat("cannot tell whether ", name, " is idle, so it counts as busy", reason);
}

Admission Admit(const probe::Gpu* gpu, const probe::Inventory& inventory,
                const std::vector<v1::Hold>& holds, const IdlePolicy& policy) {
  const std::vector<probe::Gpu> gpus = EveryGpu(inventory);
  Admission admission{.obstacle = HostWideHold(holds, policy)};
  for (const v1::Hold& hold : holds) {
    if (!policy.local && (gpu == nullptr || HoldCovers(hold, *gpu, gpus))) {
      admission.obstacle = DescribeHold(hold);
    }
  }
  if (!admission.obstacle.empty()) return admission;

  const std::string uuid = gpu == nullptr ? "" : gpu->uuid;
  std::string own;
  std::string neighbour;
  if (gpus.empty() && inventory.driver_broken) {
    own = absl::StrCat("cannot tell whether the GPUs are idle, so they count as busy (",
                       inventory.cuda_problem.message(), ")");
  }
  for (const probe::Gpu& each : gpus) {
    std::string& found = each.uuid == uuid ? own : neighbour;
    if (found.empty()) found = DescribeActivity(each.activity, inventory);
  }
  const std::string& busy = own.empty() ? neighbour : own;

  if (policy.local || policy.forced) {
    // A GPU that cannot be read would mark every such run as disturbed.
    for (const probe::Gpu& watched : gpus) {
      if (watched.activity.state != ActivityState::kUnknown) Watch(watched, gpu, admission);
    }
    admission.warning = busy;
    if (busy.empty() && !holds.empty()) {
      admission.warning = absl::StrCat("the scheduler's job ", holds[0].id(), " is on this host");
    }
    return admission;
  }

  if (!own.empty() || (!neighbour.empty() && !policy.allow_beside_busy)) return {.obstacle = busy};
  admission.yields = true;
  admission.beside_busy = !neighbour.empty() || !holds.empty();
  for (const probe::Gpu& watched : gpus) {
    if (watched.uuid == uuid || !admission.beside_busy) Watch(watched, gpu, admission);
  }
  return admission;
}

}  // namespace allocwatch
