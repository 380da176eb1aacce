#include "client/store.h"

#include <filesystem>

#include "client/reindex_progress.h"
#include "server/server.h"
#include "util/files.h"
#include "util/log.h"
#include "util/status.h"

namespace allocwatch {

absl::StatusOr<Connection> Connect(const StoreChoice& choice, IfMissing if_missing) {
  if (!choice.is_local()) {
    ASSIGN_OR_RETURN(auto channel, OpenChannel(choice.endpoint));
    return Connection(nullptr, std::move(channel), "server " + choice.endpoint.address);
  }
  // What a server or an agent would log reaches a command as an error, or as part of its answer.
  SetLogLevel(LogLevel::kOff);
  if (choice.is_default) {
    RETURN_IF_ERROR(MakePrivateDirectory(std::filesystem::path(choice.db).parent_path()));
  }
  const bool create = choice.is_default || if_missing == IfMissing::kCreate;
  ASSIGN_OR_RETURN(std::shared_ptr<Server> server,
                   Server::StartLocal(choice.db, {.create = create}, ReindexProgressLine()));
  std::shared_ptr<grpc::Channel> channel = server->InProcessChannel("");
  return Connection(std::move(server), std::move(channel), "local store " + choice.db);
}

absl::StatusOr<Connection> Connect(const StoreFlags& flags, IfMissing if_missing) {
  ASSIGN_OR_RETURN(const StoreChoice choice, ChooseStore(flags));
  return Connect(choice, if_missing);
}

}  // namespace allocwatch
