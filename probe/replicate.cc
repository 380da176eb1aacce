#include "probe/replicate.h"

#include <algorithm>
#include <optional>
#include <random>

#include "absl/strings/str_cat.h"
#include "model/facts.h"
#include "model/sizes.h"
#include "model/sweep.h"
#include "probe/failure.h"
#include "probe/rendezvous.h"
#include "probe/wire.h"
#include "util/status.h"

namespace allocwatch::probe {
namespace {

bool ShowsOtherWork(const wire::Activities& activities) {
  return std::any_of(activities.gpus().begin(), activities.gpus().end(),
                     [](const wire::Activity& gpu) { return gpu.busy(); });
}

class ReplicateRunner {
 public:
  ReplicateRunner(Launcher& launcher, const ReplicateRequest& request, const Inventory& inventory,
                  const Cancellation* cancellation)
      : launcher_(launcher),
        request_(request),
        inventory_(inventory),
        deadline_(request.limits.deadline, cancellation) {}

  ReplicateResult Run() {
    const absl::Status status = Measure();
    // Clients go before the MPS server that they use.
    for (const std::unique_ptr<Child>& child : workers_) child->Stop();
    workers_.clear();
    neighbour_.reset();
    holder_.reset();
    mps_server_.reset();
    return {Collect(status), seen_, best_control_};
  }

 private:
  absl::Status Measure() {
    const absl::StatusOr<Series> series = ParseSeries(request_.step.series.series());
    if (!series.ok()) return absl::UnimplementedError(series.status().message());
    series_ = *series;
    const auto gpu =
        std::find_if(inventory_.gpus.begin(), inventory_.gpus.end(),
                     [this](const Gpu& each) { return each.uuid == request_.gpu_uuid; });
    gpu_ = gpu == inventory_.gpus.end() ? nullptr : &*gpu;
    RETURN_IF_ERROR(CheckSupported(series_, inventory_, gpu_, request_.limits));
    ChooseSizes();
    if (sizes_.empty() && series_.probe != Probe::kStartup && !request_.step.with_startup) {
      return absl::OkStatus();
    }
    if (gpu_ != nullptr) ChooseVisibleGpus();
    RETURN_IF_ERROR(StartHelpers());
    RETURN_IF_ERROR(StartWorkers());
    return Listen();
  }

  void ChooseSizes() {
    if (series_.probe == Probe::kStartup) return;
    for (const uint64_t size : SizesOf(request_.step.series, series_)) {
      const absl::Status allowed =
          CheckSizeAllowed(request_.step.series, series_, size, request_.limits);
      v1::SizeResult& result = (allowed.ok() ? sizes_ : refused_).emplace_back();
      result.set_size_bytes(size);
      if (!allowed.ok()) *result.mutable_failure() = ToFailure(allowed);
    }
    std::shuffle(sizes_.begin(), sizes_.end(), std::mt19937(std::random_device()()));
  }

  // The GPU to measure comes first, so that it is device 0.
  void ChooseVisibleGpus() {
    std::string entry = "CUDA_VISIBLE_DEVICES=" + request_.gpu_uuid;
    uint32_t count = 1;
    for (const Gpu& other : inventory_.gpus) {
      if (other.uuid == request_.gpu_uuid || count == series_.visible) continue;
      absl::StrAppend(&entry, ",", other.uuid);
      ++count;
    }
    environment_.push_back(entry);
  }

  absl::Status StartHelpers() {
    wire::Order order;
    order.set_through_mps(series_.mps);
    // Joining another user's daemon would shut down the server that it runs.
    if (series_.mps && !inventory_.mps_is_own) {
      order.mutable_serve_mps();
      ASSIGN_OR_RETURN(mps_server_, launcher_.Start(order, environment_));
      ASSIGN_OR_RETURN(const wire::Report report, mps_server_->Next(deadline_));
      environment_.push_back("CUDA_MPS_PIPE_DIRECTORY=" + report.mps_directory());
    }
    if (series_.mps) {
      // The server starts with its first client, which must not be one that is timed.
      order.mutable_hold()->set_context(true);
      ASSIGN_OR_RETURN(const std::unique_ptr<Child> first, launcher_.Start(order, environment_));
      RETURN_IF_ERROR(first->Next(deadline_).status());
    }
    if (series_.holder) {
      order.mutable_hold()->set_context(false);
      ASSIGN_OR_RETURN(holder_, launcher_.Start(order, environment_));
      RETURN_IF_ERROR(holder_->Next(deadline_).status());
    }
    if (series_.beside != Series::Beside::kNothing) {
      order.mutable_neighbour()->set_series(SeriesName(series_));
      order.mutable_neighbour()->set_gpu_uuid(request_.gpu_uuid);
      ASSIGN_OR_RETURN(neighbour_, launcher_.Start(order, environment_));
      RETURN_IF_ERROR(neighbour_->Next(deadline_).status());
    }
    return absl::OkStatus();
  }

  absl::Status StartWorkers() {
    wire::Order order;
    order.set_through_mps(series_.mps);
    wire::Measure& measure = *order.mutable_measure();
    *measure.mutable_plan() = request_.step.series;
    for (const v1::SizeResult& size : sizes_) measure.add_sizes_bytes(size.size_bytes());
    measure.set_with_startup(request_.step.with_startup);
    measure.set_added(request_.step.number >= ProcessesOf(request_.step.series));
    measure.set_gpu_uuid(request_.gpu_uuid);
    if (gpu_ != nullptr) measure.set_numa_node(FactValue(gpu_->facts, "numa_node"));
    measure.mutable_best_control()->set_loop_ns(best_control_.loop_ns);
    measure.mutable_best_control()->set_chain_ns(best_control_.chain_ns);
    *measure.mutable_watched() = AddressesOf(request_.watch_uuids, inventory_);
    ASSIGN_OR_RETURN(const UniqueFd rendezvous,
                     Rendezvous::Create(series_.processes * series_.threads));
    for (uint32_t i = 0; i < series_.processes; ++i) {
      ASSIGN_OR_RETURN(std::unique_ptr<Child> child,
                       launcher_.Start(order, environment_, rendezvous.get()));
      workers_.push_back(std::move(child));
      // One process looks for all.
      measure.clear_watched();
    }
    return absl::OkStatus();
  }

  absl::Status Listen() {
    std::vector<Child*> children;
    children.reserve(workers_.size());
    for (const std::unique_ptr<Child>& child : workers_) children.push_back(child.get());
    std::vector<size_t> sizes_from(children.size());
    // It says nothing more, unless it fails or dies, and then the figures are not taken beside it.
    if (neighbour_ != nullptr) children.push_back(neighbour_.get());
    for (size_t done = 0; done < workers_.size();) {
      ASSIGN_OR_RETURN(const Child::Message message, Child::Next(children, deadline_));
      const wire::Report& report = message.report;
      done += report.done() ? 1 : 0;
      ready_ += report.ready() ? 1 : 0;
      if (report.has_startup()) {
        MergeSizeResult(report.startup(), startup_);
        ++startups_;
      } else if (report.has_size() && sizes_from[message.sender] < sizes_.size()) {
        MergeSizeResult(report.size(), sizes_[sizes_from[message.sender]++]);
        if (report.has_cpu_control()) {
          cpu_control_ = report.cpu_control();
          best_control_ = {report.best_control().loop_ns(), report.best_control().chain_ns()};
        }
        cpu_contended_ = report.cpu_contended();
        finished_sizes_ = *std::min_element(sizes_from.begin(), sizes_from.end());
      } else if (report.has_activities() && !ShowsOtherWork(seen_)) {
        seen_ = report.activities();
        if (request_.yield && ShowsOtherWork(seen_)) break;
      }
    }
    return absl::OkStatus();
  }

  v1::Replicate NewReplicate(const Series& series, const std::string& name) const {
    v1::Replicate replicate;
    replicate.set_series(name);
    replicate.set_method(DescribeProbe(series.probe).method);
    replicate.set_method_revision(kMethodRevision);
    replicate.set_number(request_.step.number);
    return replicate;
  }

  v1::Replicate CollectStartup(const absl::Status& status) const {
    Series series = series_;
    series.probe = Probe::kStartup;
    v1::Replicate replicate = NewReplicate(series, SeriesName(series));
    if (startups_ == series_.processes) {
      *replicate.add_sizes() = startup_;
    } else if (!status.ok()) {
      *replicate.mutable_failure() = ToFailure(status);
    }
    return replicate;
  }

  std::vector<v1::Replicate> Collect(const absl::Status& status) const {
    if (series_.probe == Probe::kStartup) return {CollectStartup(status)};
    v1::Replicate sweep = NewReplicate(series_, request_.step.series.series());
    for (size_t i = 0; i < finished_sizes_; ++i) *sweep.add_sizes() = sizes_[i];
    if (cpu_control_) *sweep.mutable_cpu_control() = *cpu_control_;
    sweep.set_cpu_contended(cpu_contended_);
    if (!status.ok()) *sweep.mutable_failure() = ToFailure(status);
    if (!status.ok() && ready_ == series_.processes && finished_sizes_ < sizes_.size()) {
      v1::SizeResult& fatal = *sweep.add_sizes();
      fatal.set_size_bytes(sizes_[finished_sizes_].size_bytes());
      *fatal.mutable_failure() = sweep.failure();
      absl::StrAppend(sweep.mutable_failure()->mutable_reason(), ", at ",
                      FormatSize(fatal.size_bytes()));
    }
    for (const v1::SizeResult& size : refused_) *sweep.add_sizes() = size;
    if (!request_.step.with_startup) return {sweep};
    return {sweep, CollectStartup(status)};
  }

  Launcher& launcher_;
  const ReplicateRequest& request_;
  const Inventory& inventory_;
  const Deadline deadline_;
  Series series_;
  const Gpu* gpu_ = nullptr;
  std::vector<std::string> environment_;

  std::unique_ptr<Child> mps_server_;
  std::unique_ptr<Child> holder_;
  std::unique_ptr<Child> neighbour_;
  std::vector<std::unique_ptr<Child>> workers_;

  // In the order of measuring. The first `finished_sizes_` have come from every process.
  std::vector<v1::SizeResult> sizes_;
  size_t finished_sizes_ = 0;
  std::vector<v1::SizeResult> refused_;
  v1::SizeResult startup_;
  uint32_t startups_ = 0;
  uint32_t ready_ = 0;
  std::optional<v1::CpuControl> cpu_control_;
  bool cpu_contended_ = false;
  ControlTime best_control_ = request_.best_control;
  wire::Activities seen_;
};

}  // namespace

google::protobuf::RepeatedPtrField<wire::GpuAddress> AddressesOf(
    const std::vector<std::string>& uuids, const Inventory& inventory) {
  google::protobuf::RepeatedPtrField<wire::GpuAddress> addresses;
  for (const std::string& uuid : uuids) {
    wire::GpuAddress& address = *addresses.Add();
    address.set_uuid(uuid);
    for (const std::vector<Gpu>* gpus : {&inventory.gpus, &inventory.hidden_gpus}) {
      for (const Gpu& gpu : *gpus) {
        if (gpu.uuid == uuid) address.set_index(gpu.index);
      }
    }
  }
  return addresses;
}

ReplicateResult RunReplicate(Launcher& launcher, const ReplicateRequest& request,
                             const Inventory& inventory, const Cancellation* cancellation) {
  return ReplicateRunner(launcher, request, inventory, cancellation).Run();
}

}  // namespace allocwatch::probe
