// The agent of a run that needs no server.

#pragma once

#include <future>
#include <memory>

#include "absl/status/statusor.h"
#include "agent/agent.h"
#include "server/server.h"

namespace allocwatch {

// Measures this machine for the services in this process. It keeps nothing on disk: each replicate
// goes straight into the store.
class LocalAgent {
 public:
  // `server` must outlive the agent.
  static absl::StatusOr<std::unique_ptr<LocalAgent>> Start(Server& server,
                                                           const HostLimits& limits);

  explicit LocalAgent(std::unique_ptr<Agent> agent);
  ~LocalAgent();

  // An error once the agent has given up, after which its job would never end.
  absl::Status Health() const;

 private:
  const std::unique_ptr<Agent> agent_;
  const std::shared_future<absl::Status> ending_;
};

}  // namespace allocwatch
