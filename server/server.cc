#include "server/server.h"

#include <malloc.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "grpc/grpc.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "net/channel.h"
#include "query/index/reindexer.h"
#include "server/access.h"
#include "server/admin/admin_service.h"
#include "server/admin/maintenance.h"
#include "server/alerts/alert_retry.h"
#include "server/alerts/alerter.h"
#include "server/data_folder.h"
#include "server/explain_service.h"
#include "server/jobs/dispatcher.h"
#include "server/jobs/expiry.h"
#include "server/jobs/services.h"
#include "server/listener.h"
#include "server/operations/operations_service.h"
#include "server/operations/retention.h"
#include "server/operations/schedules.h"
#include "server/periodic_tasks.h"
#include "server/query_service.h"
#include "server/rpc.h"
#include "server/transfer/service.h"
#include "server/validate.h"
#include "storage/migrations.h"
#include "storage/read_only.h"
#include "util/log.h"
#include "util/mutex.h"
#include "util/status.h"
#include "util/text.h"

namespace allocwatch {
namespace {

constexpr absl::Duration kTaskInterval = absl::Milliseconds(250);
// Short, since stopping the server waits for it.
constexpr absl::Duration kReindexStep = absl::Seconds(2);
constexpr absl::Duration kRenewalInterval = absl::Hours(24);
constexpr size_t kMaxTransportBytes = size_t{1} << 30;

query::OnlineCheck OnlineIn(Dispatcher& dispatcher) {
  if (dispatcher.local()) return {};
  return [&dispatcher](storage::Key host) { return !dispatcher.agents().OfflineSince(host); };
}

class RunningServer final : public Server {
 public:
  // A local store has an `owner`, and no lock, senders or options of its own.
  RunningServer(UniqueFd folder_lock, std::unique_ptr<storage::Database> db, AlertSenders senders,
                ServerOptions options, const std::string& owner)
      : options_(std::move(options)),
        folder_lock_(std::move(folder_lock)),
        db_(std::move(db)),
        senders_(std::move(senders)),
        access_(*db_, options_.clock, !owner.empty()),
        dispatcher_(*db_, options_.clock, owner, options_.boot_plan),
        reindexer_(*db_, options_.clock),
        queries_(*db_, options_.clock, OnlineIn(dispatcher_), &reindexer_),
        rpc_(access_) {
    services_.push_back(NewAgentService(dispatcher_, rpc_));
    services_.push_back(NewJobService(dispatcher_, rpc_));
    services_.push_back(NewQueryService(queries_, rpc_));
    services_.push_back(NewExplainService(queries_, rpc_));
    services_.push_back(NewTransferService(*db_, reindexer_, options_.clock, rpc_));
    services_.push_back(NewOperationsService(dispatcher_, rpc_, senders_));
    services_.push_back(
        NewAdminService(dispatcher_, reindexer_, rpc_,
                        dispatcher_.local() ? std::nullopt : std::optional(options_.certificates)));
  }

  ~RunningServer() override {
    for (const auto& sender : senders_) sender->Stop();
    web_.reset();
    periodic_tasks_.clear();
    listener_.reset();
    if (grpc_ != nullptr) {
      for (const ConnectedAgent& agent : dispatcher_.agents().All()) {
        agent.stream->Close(absl::UnavailableError("the server is stopping"));
      }
      // Calls get a second to finish. Watchers are then cut off, and come back by themselves.
      const std::chrono::milliseconds grace(dispatcher_.local() ? 0 : 1000);
      grpc_->Shutdown(std::chrono::system_clock::now() + grace);
      grpc_.reset();
    }
    // Waits for the writes that streams have queued, which refer to the dispatcher.
    db_->Write([](storage::Connection& /*db*/) { return absl::OkStatus(); }).IgnoreError();
  }

  absl::Status Serve(grpc::ServerBuilder& builder) {
    for (const auto& service : services_) builder.RegisterService(service.get());
    grpc_ = builder.BuildAndStart();
    if (grpc_ == nullptr) return absl::InternalError("gRPC would not start");
    // Once before any call, so that a query never shows a killed local run as running.
    ExpireTasks(dispatcher_).IgnoreError();
    std::vector<PeriodicTask> tasks = {
        {"cannot end jobs", [this] { return ExpireTasks(dispatcher_); }}};
    if (!dispatcher_.local()) AddServerTasks(tasks);
    periodic_tasks_.push_back(StartPeriodicTasks(kTaskInterval, std::move(tasks)));
    return absl::OkStatus();
  }

  absl::Status ServeOnPort(std::unique_ptr<Listener> listener) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    ConfigureKeepalive(builder);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    // gRPC checks a message's size only once it has all of it, unpacked.
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(kMaxTransportBytes));
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
    builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
    // Small flow-control windows keep unread uploads in the agents' spools, out of our memory.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 10);
    builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, 8 << 10);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 64);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        ServingCredentials(options_.data_dir));
    RETURN_IF_ERROR(Serve(builder));
    listener_ = std::move(listener);
    listener_->Start([this](int fd, int listening_fd) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = fd;
      // Newer versions of gRPC drop a connection that comes without it.
      connection.listener_fd = listening_fd;
      acceptor_->HandleNewConnection(&connection);
    });
    if (WebOptions web = options_.web; !web.listen.empty()) {
      web.data_dir = options_.data_dir;
      web.agent_port = port();
      ASSIGN_OR_RETURN(web_, WebServer::Start(web, dispatcher_, access_, queries_));
    }
    periodic_tasks_.push_back(StartPeriodicTasks(
        absl::Seconds(1), {{"cannot renew the certificate", [this] { return RenewIfDue(); }}}));
    // On a thread of its own, so that a long rebuild delays no job and no alert.
    periodic_tasks_.push_back(
        StartPeriodicTasks(kTaskInterval, {{"cannot reindex", [this] { return ReindexStep(); }}}));
    for (const auto& sender : senders_) {
      // Each on a thread of its own, since a receiver may keep it waiting.
      auto deliver = [retry = AlertRetry(*db_, *sender, options_.clock)]() mutable {
        return retry.DeliverDue();
      };
      periodic_tasks_.push_back(
          StartPeriodicTasks(kTaskInterval, {{"cannot deliver alerts", deliver}}));
    }
    return absl::OkStatus();
  }

  int port() const override { return listener_ == nullptr ? 0 : listener_->port(); }
  int web_port() const override { return web_ == nullptr ? 0 : web_->port(); }

  std::shared_ptr<grpc::Channel> InProcessChannel(const std::string& secret) override {
    return OpenInProcessChannel(*grpc_, secret);
  }

 private:
  // Daily, and when the clock is put back: a certificate that was issued while it ran far ahead is
  // not valid yet.
  absl::Status RenewIfDue() {
    const absl::Time now = options_.clock();
    if (std::chrono::steady_clock::now() < next_renewal_ &&
        now > last_renewal_ - kRenewalInterval) {
      return absl::OkStatus();
    }
    next_renewal_ = CondVar::After(kRenewalInterval);
    last_renewal_ = now;
    return LoadCertificates(options_.certificates).status();
  }

  absl::Status ReindexStep() {
    if (std::chrono::steady_clock::now() >= next_lost_rows_check_) {
      next_lost_rows_check_ = CondVar::After(absl::Minutes(1));
      // A failure here is one that catching up meets and reports too.
      reindexer_.FindLostRows().IgnoreError();
    }
    int64_t left = 0;
    absl::Status status =
        reindexer_.CatchUp(kReindexStep, [&left](int64_t done, int64_t all) { left = all - done; });
    if ((left > 0) != std::exchange(reindexing_, left > 0)) {
      LogInfo(left > 0 ? absl::StrCat("reindexing ", Count(left, "more host"), " in the background")
                       : "reindexing is done");
    }
    return status;
  }

  void AddServerTasks(std::vector<PeriodicTask>& tasks) {
    tasks.push_back({"cannot start schedules", [this] { return StartDueSchedules(dispatcher_); }});
    tasks.push_back({"cannot offer jobs", [this] { return dispatcher_.OfferHeldTasks(); }});
    tasks.push_back({"cannot raise alerts", [this] {
                       return reindexer_.RepairAndRetry(
                           [this] { return RaiseAlerts(dispatcher_, options_.alerts); });
                     }});
    if (options_.keep_samples == absl::InfiniteDuration()) return;
    auto thin = [retention = Retention(*db_, options_.keep_samples, options_.clock)]() mutable {
      return retention.Step();
    };
    tasks.push_back({"cannot drop old samples", thin});
  }

  const ServerOptions options_;
  const UniqueFd folder_lock_;
  const std::unique_ptr<storage::Database> db_;
  const AlertSenders senders_;
  const Access access_;
  Dispatcher dispatcher_;
  query::Reindexer reindexer_;
  const query::Queries queries_;
  RpcRunner rpc_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<Listener> listener_;
  std::unique_ptr<WebServer> web_;
  // Used by ReindexStep alone.
  bool reindexing_ = false;
  CondVar::Deadline next_lost_rows_check_;
  // Used by RenewIfDue alone.
  CondVar::Deadline next_renewal_;
  absl::Time last_renewal_;
  std::vector<std::unique_ptr<Periodic>> periodic_tasks_;
};

absl::StatusOr<std::unique_ptr<storage::Database>> WithCurrentIndex(
    absl::StatusOr<std::unique_ptr<storage::Database>> db, const ReindexProgress& progress) {
  RETURN_IF_ERROR(db.status());
  query::Reindexer reindexer(**db, SystemClock());
  // Queries look for lost rows too, but could not mend them in a store that takes no writes.
  absl::Status status = (*db)->SeemsUnwritable() ? reindexer.FindLostRows() : absl::OkStatus();
  if (status.ok()) status = reindexer.CatchUp(absl::InfiniteDuration(), progress);
  // Queries report a damaged file where it matters to them.
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  return db;
}

// A store that needs migrating or reindexing, and cannot be written, is read through a copy.
absl::StatusOr<std::unique_ptr<storage::Database>> OpenLocalStore(const std::filesystem::path& path,
                                                                  storage::OpenOptions options,
                                                                  const ReindexProgress& progress) {
  auto db = WithCurrentIndex(storage::Database::Open(path, options), progress);
  const absl::Status error = db.status();
  const bool unwritable =
      absl::IsResourceExhausted(error) || (absl::IsInternal(error) && storage::IsReadOnly(path));
  if (std::error_code ignored; !unwritable || !std::filesystem::exists(path, ignored)) return db;
  db = WithCurrentIndex(storage::Database::OpenPrivateCopy(path), progress);
  if (!db.ok()) {
    return absl::Status(
        error.code(),
        absl::StrCat(error.message(), "; a temporary copy failed too: ", db.status().message()));
  }
  (*db)->RefuseWrites(error);
  return db;
}

// A large query otherwise spends a tenth of its time growing the heap page by page, and merging the
// small blocks that it has freed. Each arena keeps up to `pad_bytes` of what was freed.
void TuneHeapForQueries(int pad_bytes) {
  mallopt(M_TOP_PAD, pad_bytes);
  mallopt(M_MXFAST, 0);
}

}  // namespace

void ConfigureServerProcess() {
  // With this on, gRPC 1.51 ignores GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, and every connection that has
  // once uploaded keeps a read buffer of 64 KiB.
  setenv("GRPC_EXPERIMENTS", "-tcp_read_chunks", /*replace=*/0);
  // With an arena for each thread, what one large query frees is of no use to the next.
  mallopt(M_ARENA_MAX, 2);
  TuneHeapForQueries(2 << 20);
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options) {
  ASSIGN_OR_RETURN(const HostPort address, ParseHostPort(options.listen));
  ASSIGN_OR_RETURN(AlertSenders senders, CreateAlertSenders(options.alerts));
  ASSIGN_OR_RETURN(UniqueFd lock, LockDataFolder(options.data_dir));
  // Bound before the tokens appear, so that whoever waits for those can connect at once.
  ASSIGN_OR_RETURN(std::unique_ptr<Listener> listener, Listener::Bind(address));
  ASSIGN_OR_RETURN(std::unique_ptr<storage::Database> db,
                   storage::Database::Open(options.data_dir / kStoreFileName,
                                           {.allow_network_file_system = false}));
  options.certificates.dir = options.data_dir;
  options.certificates.clock = options.clock;
  ASSIGN_OR_RETURN(const ServerIdentity identity, LoadCertificates(options.certificates));
  RETURN_IF_ERROR(WriteFirstTokens(*db, options.data_dir, identity, options.clock()));

  auto server = std::make_unique<RunningServer>(std::move(lock), std::move(db), std::move(senders),
                                                std::move(options), "");
  RETURN_IF_ERROR(server->ServeOnPort(std::move(listener)));
  return server;
}

absl::StatusOr<std::unique_ptr<Server>> Server::StartLocal(const std::filesystem::path& path,
                                                           storage::OpenOptions options,
                                                           const ReindexProgress& progress) {
  TuneHeapForQueries(32 << 20);
  // Starting gRPC takes as long as opening the store. It is never stopped, since that would take a
  // tenth of a short command's time.
  auto starting = std::async([] {
    grpc_init();
    return std::make_unique<grpc::ServerBuilder>();
  });
  ASSIGN_OR_RETURN(std::unique_ptr<storage::Database> db, OpenLocalStore(path, options, progress));
  auto server = std::make_unique<RunningServer>(UniqueFd(), std::move(db), AlertSenders(),
                                                ServerOptions(), LocalOwner());
  const std::unique_ptr<grpc::ServerBuilder> builder = starting.get();
  // No limit, since only this process can call: `explain` sends a whole file.
  builder->SetMaxReceiveMessageSize(-1);
  RETURN_IF_ERROR(server->Serve(*builder));
  return server;
}

absl::StatusOr<v1::CheckStoreResponse> CheckStoreFile(const std::filesystem::path& path) {
  const auto db = storage::OpenUnchanged(path);
  const absl::Status opened = db.ok() ? storage::ViewAsCurrentFormat(**db) : db.status();
  if (!opened.ok()) return Annotate(opened, absl::StrCat("cannot open ", path.string()));
  return admin::CheckStore(**db);
}

}  // namespace allocwatch
