#include "report/hosts.h"

#include "client/command.h"
#include "client/jobs/list_hosts.h"
#include "client/output.h"
#include "nlohmann/json.hpp"
#include "util/status.h"

namespace allocwatch {
namespace {

struct HostsOptions {
  std::vector<std::string> names;
  std::vector<std::string> labels;
  bool retired = false;
  StoreFlags store;
  OutputFlags output;

  void Declare(Flags& flags) {
    flags.List("host", &names, "LIST", "Only these hosts: gpu[01-04,07] or 'a100-*'");
    flags.List("label", &labels, "LABEL", "Only hosts with this label");
    flags.Switch("retired", &retired, "Include retired hosts");
    output.Declare(flags);
    store.Declare(flags);
  }
};

absl::StatusOr<Exit> RunHosts(const HostsOptions& options) {
  ASSIGN_OR_RETURN(const Connection connection, Connect(options.store));
  v1::ListHostsRequest request;
  request.mutable_hosts()->mutable_names()->Add(options.names.begin(), options.names.end());
  request.mutable_hosts()->mutable_labels()->Add(options.labels.begin(), options.labels.end());
  request.set_include_retired(options.retired);
  ASSIGN_OR_RETURN(const std::vector<v1::Host> hosts, ListAllHosts(connection, request));
  const bool served = connection.local_server() == nullptr;
  RETURN_IF_ERROR(PrintAnswer(options.output, connection.description(),
                              HostListDocument(hosts, absl::Now(), served),
                              options.output.json() ? HostListJson(hosts) : Json()));
  return Exit::kDone;
}

const Registration kHostsCommand({.name = "hosts",
                                  .summary = "List the hosts, and when each was last measured",
                                  .group = CommandGroup::kAsk},
                                 RunHosts);

}  // namespace
}  // namespace allocwatch
