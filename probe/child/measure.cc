// A probe process's pass over a series, on one thread or several.

#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "probe/child/quiet_core.h"
#include "probe/child/roles.h"
#include "probe/child/timed_loop.h"
#include "probe/cuda/session.h"
#include "probe/probes/startup.h"
#include "probe/wire.h"
#include "util/mutex.h"
#include "util/status.h"

namespace allocwatch::probe {
namespace {

constexpr std::chrono::milliseconds kLookInterval(500);

class Sweeper {
 public:
  Sweeper(const wire::Measure& order, const Series& series, Rendezvous& rendezvous)
      : order_(order), series_(series), rendezvous_(rendezvous), results_(series.threads) {}

  // Thread 0 sends the reports, always while the others wait at the rendezvous.
  void Work(size_t thread) {
    const std::unique_ptr<Session> session = NewSession();
    absl::Status status = Start(thread, *session);
    if (status.ok() && series_.probe != Probe::kStartup) status = Sweep(thread, *session);
    if (!status.ok()) {
      const MutexLock only_one_thread(giving_up_);
      ExitWithFailure(status);
    }
    if (thread == 0) Look();
    // No process may exit while NVML's process list is read.
    rendezvous_.Wait();
  }

 private:
  std::unique_ptr<Session> NewSession() const {
    if (UsesOpenCl(series_)) return NewOpenClSession(!order_.gpu_uuid().empty());
    return UsesCuda(series_) ? NewCudaSession(series_) : std::make_unique<Session>();
  }

  absl::Status Start(size_t thread, Session& session) {
    if (series_.probe != Probe::kStartup && !order_.with_startup()) {
      RETURN_IF_ERROR(session.Load());
      RETURN_IF_ERROR(session.Init());
      return session.MakeContext();
    }
    Series startup = series_;
    startup.probe = Probe::kStartup;
    StartupWorkload workload(startup, session);
    results_[thread] =
        TimeSize(startup, 0, IterationsAt(startup, 0), absl::OkStatus(), workload, rendezvous_);
    RETURN_IF_ERROR(workload.session_status());
    rendezvous_.Wait();
    if (thread == 0) {
      wire::Report report;
      Merge(*report.mutable_startup());
      SendReport(report);
    }
    return absl::OkStatus();
  }

  absl::Status Sweep(size_t thread, Session& session) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Workload> workload,
                     NewWorkload({series_, order_.plan(), session}));
    // Asked before anyone allocates, so that our own use is not counted twice.
    std::vector<absl::Status> room;
    room.reserve(order_.sizes_bytes_size());
    for (const uint64_t bytes : order_.sizes_bytes()) {
      room.push_back(CheckRoom(session, bytes));
    }
    const absl::Status heap_room = CheckRoom(session, 0);
    rendezvous_.Wait();
    if (thread == 0) {
      RETURN_IF_ERROR(heap_room);
      RETURN_IF_ERROR(workload->PrepareProcess());
      wire::Report report;
      report.set_ready(true);
      SendReport(report);
      last_look_ = std::chrono::steady_clock::now();
    }
    // Several workers are there to contend, and must take each size together.
    std::unique_ptr<Cpus> cpus;
    std::optional<QuietCore> core;
    if (series_.threads * series_.processes == 1) {
      cpus = CpusNear(order_.numa_node());
      core.emplace(*cpus,
                   ControlTime{order_.best_control().loop_ns(), order_.best_control().chain_ns()},
                   order_.added() ? kAddedSearchBudgetNs : kQuietSearchBudgetNs);
    }
    for (int i = 0; i < order_.sizes_bytes_size(); ++i) {
      const uint64_t bytes = order_.sizes_bytes(i);
      const auto measure = [&] {
        return TimeSize(series_, bytes, IterationsAt(series_, bytes, order_.plan().samples()),
                        room[i], *workload, rendezvous_);
      };
      results_[thread] = core ? core->Measure(measure) : measure();
      rendezvous_.Wait();
      if (thread != 0) continue;
      wire::Report report;
      Merge(*report.mutable_size());
      if (core) {
        *report.mutable_cpu_control() = core->control();
        report.mutable_best_control()->set_loop_ns(core->best().loop_ns);
        report.mutable_best_control()->set_chain_ns(core->best().chain_ns);
        report.set_cpu_contended(core->contended());
      }
      SendReport(report);
      const bool more = i + 1 < order_.sizes_bytes_size();
      if (more && std::chrono::steady_clock::now() - last_look_ > kLookInterval) Look();
    }
    return absl::OkStatus();
  }

  absl::Status CheckRoom(Session& session, uint64_t bytes) const {
    return session.CheckRoom(PeakMemory(order_.plan(), series_, bytes).gpu_bytes);
  }

  void Merge(v1::SizeResult& merged) const {
    for (const v1::SizeResult& result : results_) MergeSizeResult(result, merged);
  }

  void Look() {
    if (order_.watched().empty()) return;
    uint32_t own_processes = UsesCuda(series_) || UsesOpenCl(series_) ? series_.processes : 0;
    if (series_.beside != Series::Beside::kNothing) ++own_processes;
    wire::Report report;
    *report.mutable_activities() = LookAtGpus(order_.watched(), order_.gpu_uuid(), own_processes);
    SendReport(report);
    last_look_ = std::chrono::steady_clock::now();
  }

  const wire::Measure& order_;
  const Series series_;
  Rendezvous& rendezvous_;
  std::vector<v1::SizeResult> results_;
  std::chrono::steady_clock::time_point last_look_;
  Mutex giving_up_;
};

}  // namespace

void Measure(const wire::Measure& order) {
  const absl::StatusOr<Series> series = ParseSeries(order.plan().series());
  if (!series.ok()) ExitWithFailure(series.status());
  const absl::StatusOr<Rendezvous*> rendezvous = Rendezvous::Open(kChildRendezvousFd);
  if (!rendezvous.ok()) ExitWithFailure(rendezvous.status());
  Sweeper sweeper(order, *series, **rendezvous);
  std::vector<std::thread> others;
  for (size_t thread = 1; thread < series->threads; ++thread) {
    others.emplace_back(&Sweeper::Work, &sweeper, thread);
  }
  sweeper.Work(0);
  for (std::thread& thread : others) thread.join();
}

}  // namespace allocwatch::probe
