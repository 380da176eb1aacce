// A GPU is busy where NVML lists another compute process. That list can be empty on a busy GPU, as
// in a container, so it is also busy where more memory is in use than is usual for such a card.
// Where memory proves nothing (a desktop, an integrated GPU, a NUMA node), utilisation decides.

#include "probe/child/busy_gpu.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "model/sizes.h"
#include "probe/child/host_file.h"
#include "probe/child/roles.h"
#include "util/text.h"

namespace allocwatch::probe {
namespace {

// Less than any CUDA context, and more than an idle MPS server holds.
constexpr uint64_t kIdleGpuBytes = uint64_t{128} << 20;
// What a desktop may hold where its processes cannot be seen, and the load that drawing it may be.
constexpr uint64_t kDesktopBytes = uint64_t{1} << 30;
constexpr unsigned kDesktopPercent = 50;
// Utilisation is a mean over up to a second, so for that long it may show our own last process.
constexpr int kUtilisationReadings = 12;
constexpr absl::Duration kUtilisationInterval = absl::Milliseconds(100);

using Utilisation = std::function<std::optional<unsigned>()>;

// A Jetson gives it in sysfs, in tenths of a percent, whether or not it has NVML.
std::optional<unsigned> JetsonUtilisation() {
  for (const char* path : {"sys/devices/platform/gpu.0/load", "sys/devices/gpu.0/load"}) {
    unsigned permille = 0;
    if (absl::SimpleAtoi(HostText(path), &permille)) return permille / 10;
  }
  return std::nullopt;
}

// Busy where it stays above `usual_percent`. Leaves the verdict open where it cannot be read.
void JudgeByUtilisation(const Utilisation& read, unsigned usual_percent, wire::Activity& activity) {
  std::optional<unsigned> percent = read();
  for (int i = 1; i < kUtilisationReadings && percent > usual_percent; ++i) {
    absl::SleepFor(kUtilisationInterval);
    percent = read();
  }
  if (!percent) return;
  activity.set_busy(*percent > usual_percent);
  activity.set_reason(activity.busy() ? absl::StrCat(*percent, "% utilisation") : "");
}

class GpuLook {
 public:
  GpuLook(const Nvml& nvml, Nvml::Gpu gpu, uint32_t own_processes, wire::Activity& activity)
      : nvml_(nvml), gpu_(gpu), own_processes_(own_processes), activity_(activity) {}

  void Judge() {
    if (const std::optional<unsigned> percent = NvmlUtilisation()) {
      activity_.set_utilisation_percent(*percent);
    }
    ListUsers();
    const absl::StatusOr<Nvml::Memory> memory = nvml_.MemoryOf(gpu_.device);
    if (memory.ok()) activity_.set_used_bytes(memory->used);
    uint64_t usual_bytes = kIdleGpuBytes;
    for (const Nvml::Process& user : users_) usual_bytes += user.bytes;
    if (Others() == 0 && memory.ok() && memory->used <= usual_bytes) {
      if (listed_) activity_.set_other_processes(0);
      activity_.set_busy(false);
      return;
    }

    const bool desktop = nvml_.HasDisplay(gpu_.card).value_or(false);
    const bool sees_desktop = desktop && LeaveOutGraphicsProcesses();
    if (listed_) activity_.set_other_processes(Others());
    // Linux manages the memory of a GPU that is a NUMA node, and keeps pages that were freed.
    const bool is_numa_node = nvml_.Number("nvmlDeviceGetNumaNodeId", gpu_.card).has_value();
    if (Others() > 0) {
      BlameProcesses();
    } else if (!memory.ok() && !absl::IsUnimplemented(memory.status())) {
      activity_.set_reason(std::string(memory.status().message()));
    } else if (memory.ok() && !is_numa_node && !sees_desktop &&
               memory->used > usual_bytes + (desktop ? kDesktopBytes : 0)) {
      activity_.set_reason(absl::StrCat(FormatSize(memory->used), " of its memory is in use"));
      if (own_processes_ == 0) activity_.set_busy(true);
    } else {
      JudgeWithoutMemory(desktop ? kDesktopPercent : 0);
    }
  }

 private:
  std::optional<unsigned> NvmlUtilisation() const {
    unsigned rates[2] = {};
    if (!nvml_.Call("nvmlDeviceGetUtilizationRates", gpu_.device, +rates)) return std::nullopt;
    return rates[0];
  }

  // An MPS server is no work in itself.
  void ListUsers() {
    const std::optional<std::vector<Nvml::Process>> all = nvml_.ComputeProcesses(gpu_.device);
    listed_ = all.has_value();
    for (const Nvml::Process& process : all.value_or(std::vector<Nvml::Process>())) {
      if (process.name == "nvidia-cuda-mps-server") {
        activity_.set_mps_server(true);
      } else {
        users_.push_back(process);
      }
    }
  }

  // A desktop's programs can be in both lists, and so can a job that renders, which its size
  // gives away. False where no graphics process can be seen.
  bool LeaveOutGraphicsProcesses() {
    const std::vector<Nvml::Process> graphics =
        nvml_.GraphicsProcesses(gpu_.device).value_or(std::vector<Nvml::Process>());
    std::erase_if(users_, [&graphics](const Nvml::Process& user) {
      return user.pid != 0 && user.bytes < kDesktopBytes &&
             absl::c_any_of(graphics,
                            [&user](const Nvml::Process& each) { return each.pid == user.pid; });
    });
    return !graphics.empty();
  }

  // Processes are counted, not matched: in a container NVML's ids are not ours.
  uint32_t Others() const {
    const auto count = static_cast<uint32_t>(users_.size());
    return count - std::min(count, own_processes_);
  }

  void BlameProcesses() {
    activity_.set_reason(Count(Others(), "other process", "other processes"));
    // One without a name may be the MPS server that our own processes use.
    const bool some_nameless =
        absl::c_any_of(users_, [](const Nvml::Process& user) { return user.name.empty(); });
    if (own_processes_ == 0 || Others() > 1 || !some_nameless) activity_.set_busy(true);
  }

  void JudgeWithoutMemory(unsigned usual_percent) {
    if (own_processes_ == 0) {
      JudgeByUtilisation(
          [this] {
            const std::optional<unsigned> percent = NvmlUtilisation();
            return percent ? percent : JetsonUtilisation();
          },
          usual_percent, activity_);
    }
    if (activity_.has_busy()) return;
    // The utilisation is ours, or unknown. A list that lacks our own processes proves nothing.
    if (listed_ && users_.size() == own_processes_) {
      activity_.set_busy(false);
    } else {
      activity_.set_reason("NVML tells neither its processes nor its utilisation");
    }
  }

  const Nvml& nvml_;
  const Nvml::Gpu gpu_;
  const uint32_t own_processes_;
  wire::Activity& activity_;
  bool listed_ = false;
  std::vector<Nvml::Process> users_;
};

}  // namespace

wire::Activity LookAtGpu(const absl::StatusOr<Nvml>& nvml, const wire::GpuAddress& address,
                         uint32_t own_processes) {
  wire::Activity activity;
  activity.set_uuid(address.uuid());
  if (!nvml.ok()) {
    activity.set_reason(std::string(nvml.status().message()));
    if (own_processes == 0) JudgeByUtilisation(JetsonUtilisation, 0, activity);
  } else if (const std::optional<Nvml::Gpu> gpu = nvml->Find(address)) {
    GpuLook(*nvml, *gpu, own_processes, activity).Judge();
  } else {
    activity.set_reason("NVML cannot reach it");
  }
  return activity;
}

wire::Activities LookAtGpus(const google::protobuf::RepeatedPtrField<wire::GpuAddress>& gpus,
                            const std::string& own_uuid, uint32_t own_processes) {
  static const absl::StatusOr<Nvml> nvml = Nvml::Open();
  wire::Activities activities;
  for (const wire::GpuAddress& gpu : gpus) {
    *activities.add_gpus() = LookAtGpu(nvml, gpu, gpu.uuid() == own_uuid ? own_processes : 0);
  }
  return activities;
}

}  // namespace allocwatch::probe
