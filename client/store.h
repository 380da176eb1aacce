// Which store a command talks to, and the connection to it.

#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/flags.h"
#include "net/channel.h"

namespace allocwatch {

struct StoreFlags {
  void Declare(Flags& flags);

  std::string db;
  bool local = false;
  std::string server;
  std::string token_file;
  std::string proxy;
};

// Either a local file or a server.
struct StoreChoice {
  bool is_local() const { return !db.empty(); }

  std::string db;
  // The file is the default local store, which is made on first use.
  bool is_default = false;
  Endpoint endpoint;
};

// Flags beat ALLOCWATCH_DB, ALLOCWATCH_SERVER and ALLOCWATCH_TOKEN, which beat a login, which beats
// the default local store.
absl::StatusOr<StoreChoice> ChooseStore(const StoreFlags& flags);

// The same, passing over every server.
absl::StatusOr<StoreChoice> ChooseLocalStore(const StoreFlags& flags);

// The token in `token_file`, or where that is empty the one in ALLOCWATCH_TOKEN.
absl::StatusOr<Token> ChooseToken(const std::string& token_file);

class Server;

// Local or remote, a store is reached through the same gRPC services. Stubs made from channel()
// must not outlive the connection.
class Connection {
 public:
  Connection(std::shared_ptr<Server> local_server, std::shared_ptr<grpc::Channel> channel,
             std::string description)
      : local_server_(std::move(local_server)),
        channel_(std::move(channel)),
        description_(std::move(description)) {}

  // Calls on it carry the caller's credentials.
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  // "server head01:7443" or "local store /home/ann/lab.db", for PrintAnswer().
  const std::string& description() const { return description_; }
  // The services that run in this process; null for a remote store.
  Server* local_server() const { return local_server_.get(); }

 private:
  std::shared_ptr<Server> local_server_;
  std::shared_ptr<grpc::Channel> channel_;
  std::string description_;
};

// What to do where --db names a file that is not there.
enum class IfMissing { kRefuse, kCreate };

absl::StatusOr<Connection> Connect(const StoreChoice& choice, IfMissing if_missing);
absl::StatusOr<Connection> Connect(const StoreFlags& flags,
                                   IfMissing if_missing = IfMissing::kRefuse);

}  // namespace allocwatch
