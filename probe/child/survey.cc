// Finds the host's GPUs, their facts, and what stands in the way of measuring them.

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "probe/child/busy_gpu.h"
#include "probe/child/card_facts.h"
#include "probe/child/roles.h"
#include "probe/cuda/session.h"
#include "probe/drivers/nvml.h"
#include "probe/drivers/opencl.h"
#include "probe/failure.h"
#include "probe/inventory.h"
#include "util/status.h"

namespace allocwatch::probe {
namespace {

wire::GpuAddress AddressOfGpu(const wire::Gpu& gpu) {
  wire::GpuAddress address;
  address.set_uuid(gpu.uuid());
  address.set_index(gpu.index());
  return address;
}

// Adds `gpu`, completed by what NVML says of `device`.
void AddGpu(const Nvml& nvml, Nvml::Device device, wire::Gpu gpu, wire::GpuSurvey& survey) {
  gpu.set_uuid(nvml.UuidOf(device));
  if (gpu.uuid().empty()) return;
  SetKnownFact(*gpu.mutable_facts(), "gpu_uuid", gpu.uuid());
  *gpu.mutable_activity() = LookAtGpu(nvml, AddressOfGpu(gpu), 0);
  auto& state = *gpu.mutable_facts()->mutable_state();
  if (const absl::StatusOr<Nvml::Memory> memory = nvml.MemoryOf(device); memory.ok()) {
    gpu.set_memory_bytes(memory->total);
    state["gpu_free_bytes"] = absl::StrCat(memory->free);
  }
  if (gpu.activity().has_other_processes()) {
    state["gpu_other_processes"] = absl::StrCat(gpu.activity().other_processes());
  }
  *survey.add_gpus() = std::move(gpu);
}

void AddCard(const Nvml& nvml, Nvml::Device card, unsigned index, wire::GpuSurvey& survey) {
  wire::Gpu whole;
  whole.set_index(index);
  *whole.mutable_facts() = CardFacts(nvml, card);
  const int before = survey.gpus_size();
  if (CurrentMode(nvml, "nvmlDeviceGetMigMode", card) == 1U) {
    for (const auto& [place, device] : nvml.SlicesOf(card)) {
      wire::Gpu slice = whole;
      slice.set_card_uuid(nvml.UuidOf(card));
      slice.set_mig_slice(place);
      // "NVIDIA A100-SXM4-40GB MIG 1g.5gb"
      const std::string name = nvml.Text("nvmlDeviceGetName", device);
      SetKnownFact(*slice.mutable_facts(), "mig_profile",
                   name.empty() ? "slice" : name.substr(name.rfind(' ') + 1));
      SetKnownFact(*slice.mutable_facts(), "mig_slice", absl::StrCat(place));
      AddGpu(nvml, device, std::move(slice), survey);
    }
    SetKnownFact(*whole.mutable_facts(), "mig_profile", "no slices");
  }
  if (survey.gpus_size() == before) AddGpu(nvml, card, std::move(whole), survey);
}

void AddGpusFromNvml(const Nvml& nvml, wire::GpuSurvey& survey) {
  SetKnownFact(*survey.mutable_facts(), "driver", nvml.Text("nvmlSystemGetDriverVersion"));
  unsigned count = 0;
  if (!nvml.Call("nvmlDeviceGetCount_v2", &count)) return;
  SetKnownFact(*survey.mutable_facts(), "gpus_installed", absl::StrCat(count));
  for (unsigned index = 0; index < count; ++index) {
    // This fails for a GPU that our cgroup is denied.
    Nvml::Device card = nullptr;
    if (nvml.Call("nvmlDeviceGetHandleByIndex_v2", index, &card))
      AddCard(nvml, card, index, survey);
  }
}

void AddGpusFromCuda(const std::vector<CudaDevice>& devices, wire::GpuSurvey& survey) {
  for (const CudaDevice& device : devices) {
    wire::Gpu& gpu = *survey.add_gpus();
    gpu.set_uuid("GPU-" + device.id);
    gpu.set_index(survey.gpus_size() - 1);
    gpu.set_memory_bytes(device.memory_bytes);
    SetKnownFact(*gpu.mutable_facts(), "gpu", device.name);
    SetKnownFact(*gpu.mutable_facts(), "gpu_uuid", gpu.uuid());
    *gpu.mutable_activity() =
        LookAtGpu(absl::UnimplementedError("NVML is not available"), AddressOfGpu(gpu), 0);
  }
}

// Reads CUDA_VISIBLE_DEVICES as CUDA does, up to the first entry that names nothing. Numbers follow
// CUDA's order, for which NVML's has to do where CUDA could not be asked.
void HideUnlisted(absl::string_view list, const std::vector<CudaDevice>& cuda_devices,
                  wire::GpuSurvey& survey) {
  for (wire::Gpu& gpu : *survey.mutable_gpus()) gpu.set_hidden(true);
  size_t position = 0;
  for (absl::string_view entry : absl::StrSplit(list, ',')) {
    entry = absl::StripAsciiWhitespace(entry);
    uint32_t number = 0;
    const bool is_number = absl::SimpleAtoi(entry, &number);
    const auto named = [&](const wire::Gpu& gpu) {
      if (!is_number) return entry.size() > 4 && absl::StartsWith(gpu.uuid(), entry);
      if (cuda_devices.empty()) return gpu.index() == number;
      return position < cuda_devices.size() &&
             absl::EndsWith(gpu.uuid(), cuda_devices[position].id);
    };
    const auto found =
        std::find_if(survey.mutable_gpus()->begin(), survey.mutable_gpus()->end(), named);
    if (found == survey.mutable_gpus()->end()) return;
    found->set_hidden(false);
    ++position;
  }
}

}  // namespace

wire::GpuSurvey SurveyGpus(const wire::SurveyGpus& order) {
  wire::GpuSurvey survey;
  const bool mps_is_running = MpsIsRunning();
  survey.set_mps_is_own(mps_is_running && MpsIsOwn());
  BypassMps();
  const absl::StatusOr<Nvml> nvml = Nvml::Open();
  if (nvml.ok()) AddGpusFromNvml(*nvml, survey);
  const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool needs_cuda_order = listed != nullptr && survey.gpus_size() > 1;
  const bool lacks_nvml = absl::IsUnimplemented(nvml.status());
  // A context would disturb a busy GPU, and in exclusive mode could keep a job from starting.
  const bool idle =
      std::none_of(survey.gpus().begin(), survey.gpus().end(), [&](const wire::Gpu& gpu) {
        return gpu.activity().busy() ||
               (IsExclusive(gpu.facts()) && (mps_is_running || gpu.activity().mps_server()));
      });
  const CudaSurvey cuda =
      SurveyCuda(order.try_cuda() || needs_cuda_order || lacks_nvml, order.try_cuda() && idle);
  if (lacks_nvml) {
    AddGpusFromCuda(cuda.devices, survey);
  } else if (listed != nullptr) {
    HideUnlisted(listed, cuda.devices, survey);
  }
  const auto visible = std::count_if(survey.gpus().begin(), survey.gpus().end(),
                                     [](const wire::Gpu& gpu) { return !gpu.hidden(); });

  const absl::Status& fault = nvml.ok() || lacks_nvml ? cuda.status : nvml.status();
  survey.set_driver_broken(!fault.ok() && !absl::IsUnimplemented(fault));
  absl::Status problem = fault;
  if (visible == 0 && !survey.gpus().empty()) {
    problem = Unsupported("CUDA_VISIBLE_DEVICES hides every GPU", "unset it, or name one there");
  } else if (fault.ok() && visible == 0) {
    problem = Unsupported("the NVIDIA driver finds no GPU", "see nvidia-smi and dmesg");
  }
  if (!problem.ok()) *survey.mutable_cuda_problem() = ToFailure(problem);
  v1::Facts& facts = *survey.mutable_facts();
  SetKnownFact(facts, "cuda", cuda.version);
  SetKnownFact(facts, "driver_library", cuda.library_version);
  if (visible > 0) {
    SetKnownFact(facts, "gpus_visible", absl::StrCat(visible));
    SetKnownFact(facts, "mps", mps_is_running ? "on" : "off");
  }
  if (const absl::Status mps = CheckPrivateMps(); !mps.ok()) {
    *survey.mutable_mps_problem() = ToFailure(mps);
  }
  return survey;
}

absl::StatusOr<wire::OpenClSurvey> SurveyOpenCl(const wire::SurveyOpenCl& order) {
  OpenCl opencl(order.nvidia_only());
  RETURN_IF_ERROR(opencl.Load());
  RETURN_IF_ERROR(opencl.FindDevice());
  // "OpenCL 3.0 CUDA"
  std::string version(absl::StripPrefix(opencl.DeviceText(CL_DEVICE_VERSION), "OpenCL "));
  version.resize(std::min(version.size(), version.find(' ')));
  wire::OpenClSurvey survey;
  // For an NVIDIA GPU, other facts already name the device and its driver.
  if (!order.nvidia_only()) {
    absl::StrAppend(&version, " (driver ", opencl.DeviceText(CL_DRIVER_VERSION), ")");
    SetKnownFact(*survey.mutable_facts(), "opencl_device", opencl.DeviceText(CL_DEVICE_NAME));
  }
  SetKnownFact(*survey.mutable_facts(), "opencl", version);
  return survey;
}

}  // namespace allocwatch::probe
