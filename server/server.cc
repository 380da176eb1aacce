#include "server/server.h"

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "common/channel.h"
#include "common/log.h"
#include "common/status.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/impl/service_type.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/access.h"
#include "server/admin/admin_service.h"
#include "server/data_folder.h"
#include "server/jobs/expiry.h"
#include "server/jobs/lab.h"
#include "server/jobs/services.h"
#include "server/listener.h"
#include "server/query/query_service.h"
#include "server/rpc.h"
#include "server/transfer/service.h"
#include "server/validate.h"
#include "server/workers.h"

namespace allocwatch {
namespace {

query::OnlineCheck OnlineIn(Lab& lab) {
  if (lab.local()) return {};
  return [&lab](storage::Key host) { return !lab.agents().OfflineSince(host); };
}

class RunningServer final : public Server {
 public:
  RunningServer(UniqueFd folder_lock, std::unique_ptr<storage::Database> db, const Clock& clock,
                const std::string& owner, const std::optional<CertificateOptions>& certificates)
      : folder_lock_(std::move(folder_lock)),
        db_(std::move(db)),
        access_(*db_, clock, !owner.empty()),
        lab_(*db_, clock, owner),
        queries_(*db_, clock, OnlineIn(lab_)),
        rpc_(access_) {
    services_.push_back(NewAgentService(lab_, rpc_));
    services_.push_back(NewJobService(lab_, rpc_));
    services_.push_back(NewQueryService(queries_, rpc_));
    services_.push_back(NewTransferService(*db_, clock, rpc_));
    services_.push_back(NewAdminService(lab_, rpc_, certificates));
  }

  ~RunningServer() override {
    chores_.clear();
    listener_.reset();
    if (grpc_ != nullptr) {
      for (const ConnectedAgent& agent : lab_.agents().All()) {
        agent.stream->Close(absl::UnavailableError("the server is stopping"));
      }
      // Calls get a moment to finish. Watchers are then cut off, and come back by themselves.
      const std::chrono::milliseconds grace(lab_.local() ? 0 : 1000);
      grpc_->Shutdown(std::chrono::system_clock::now() + grace);
      grpc_.reset();
    }
    // Writes that streams left behind refer to the lab, and finish in order.
    db_->Write([](storage::Connection& /*db*/) { return absl::OkStatus(); }).IgnoreError();
  }

  absl::Status Serve(grpc::ServerBuilder& builder) {
    for (const auto& service : services_) builder.RegisterService(service.get());
    grpc_ = builder.BuildAndStart();
    if (grpc_ == nullptr) return absl::InternalError("gRPC would not start");
    // Once before any call, so that a query never shows a killed local run as running.
    ExpireTasks(lab_).IgnoreError();
    AddChore("cannot end jobs", absl::Milliseconds(250), [this] { return ExpireTasks(lab_); });
    return absl::OkStatus();
  }

  absl::Status ServeOnPort(std::unique_ptr<Listener> listener,
                           const CertificateOptions& certificates) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    ConfigureKeepalive(builder);
    builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 64);
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        ServingCredentials(certificates.dir));
    RETURN_IF_ERROR(Serve(builder));
    listener_ = std::move(listener);
    listener_->Start([this](int fd) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.fd = fd;
      acceptor_->HandleNewConnection(&connection);
    });
    AddChore("cannot renew the certificate", absl::Hours(24),
             [certificates] { return LoadCertificates(certificates).status(); });
    return absl::OkStatus();
  }

  int port() const override { return listener_ == nullptr ? 0 : listener_->port(); }

  std::shared_ptr<grpc::Channel> InProcessChannel(const std::string& secret) override {
    return OpenInProcessChannel(*grpc_, secret);
  }

 private:
  // Logs a failure once, and not again until it changes.
  void AddChore(const char* what, absl::Duration interval, std::function<absl::Status()> chore) {
    chores_.push_back(std::make_unique<Periodic>(
        interval, [what, chore = std::move(chore), last = absl::Status()]() mutable {
          const absl::Status status = chore();
          if (!status.ok() && status != last) LogError(what, ": ", status.message());
          last = status;
        }));
  }

  const UniqueFd folder_lock_;
  const std::unique_ptr<storage::Database> db_;
  const Access access_;
  Lab lab_;
  const query::Queries queries_;
  RpcRunner rpc_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<grpc::Server> grpc_;
  std::unique_ptr<Listener> listener_;
  std::vector<std::unique_ptr<Periodic>> chores_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  ASSIGN_OR_RETURN(const HostPort address, ParseHostPort(options.listen));
  ASSIGN_OR_RETURN(UniqueFd lock, LockDataFolder(options.data_dir));
  // Bound before the tokens appear, so that whoever waits for those can connect at once.
  ASSIGN_OR_RETURN(std::unique_ptr<Listener> listener, Listener::Bind(address));
  ASSIGN_OR_RETURN(std::unique_ptr<storage::Database> db,
                   storage::Database::Open(options.data_dir / kStoreFileName,
                                           {.allow_network_file_system = false}));
  CertificateOptions certificates = options.certificates;
  certificates.dir = options.data_dir;
  certificates.clock = options.clock;
  ASSIGN_OR_RETURN(const ServerIdentity identity, LoadCertificates(certificates));
  RETURN_IF_ERROR(WriteFirstTokens(*db, options.data_dir, identity, options.clock()));

  auto server = std::make_unique<RunningServer>(std::move(lock), std::move(db), options.clock, "",
                                                certificates);
  RETURN_IF_ERROR(server->ServeOnPort(std::move(listener), certificates));
  return server;
}

absl::StatusOr<std::unique_ptr<Server>> Server::StartLocal(const std::filesystem::path& path,
                                                           storage::OpenOptions options) {
  ASSIGN_OR_RETURN(std::unique_ptr<storage::Database> db, storage::Database::Open(path, options));
  auto server = std::make_unique<RunningServer>(UniqueFd(), std::move(db), SystemClock(),
                                                LocalOwner(), std::nullopt);
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  RETURN_IF_ERROR(server->Serve(builder));
  return server;
}

}  // namespace allocwatch
