#include "server/server.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <string>

#include "client/command.h"
#include "client/stop_signal.h"
#include "common/log.h"
#include "common/release.h"
#include "common/socket.h"
#include "common/status.h"

namespace allocwatch {
namespace {

struct ServerFlags {
  std::string data;
  std::string listen = "0.0.0.0:7443";
  std::vector<std::string> tls_names;
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_ca;

  void Declare(Flags& flags) {
    flags.Text("data", &data, "DIR", "Where to keep the store, certificates and first tokens")
        .Required();
    flags.Text("listen", &listen, "HOST:PORT", "Where to serve (default 0.0.0.0:7443)");
    flags.List("tls-name", &tls_names, "NAME", "Another name or address for the certificate");
    flags.Text("tls-cert", &tls_certificate, "FILE", "The lab's own certificate, in PEM");
    flags.Text("tls-key", &tls_key, "FILE", "Its key");
    flags.Text("tls-ca", &tls_ca, "FILE", "Its root CA");
  }
};

// How other machines would name `address`.
std::string PublicAddress(HostPort address) {
  if (address.host == "0.0.0.0" || address.host == "::") {
    std::array<char, HOST_NAME_MAX + 1> name = {};
    gethostname(name.data(), HOST_NAME_MAX);
    address.host = name.data();
  }
  return FormatHostPort(address);
}

absl::StatusOr<Exit> RunServer(const ServerFlags& flags) {
  const StopSignal stop;
  ASSIGN_OR_RETURN(HostPort address, ParseHostPort(flags.listen));
  const ServerOptions options = {.data_dir = flags.data,
                                 .listen = flags.listen,
                                 .certificates = {.names = flags.tls_names,
                                                  .lab_certificate = flags.tls_certificate,
                                                  .lab_key = flags.tls_key,
                                                  .lab_ca = flags.tls_ca}};
  ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(options));
  address.port = server->port();
  LogInfo("allocwatch ", ReleaseVersion(), " is listening on ", FormatHostPort(address));
  LogInfo("to join a host, copy ", (options.data_dir / kAgentTokenFileName).string(),
          " to it and run: allocwatch agent --server ", PublicAddress(address),
          " --token-file agent.token --data /var/lib/allocwatch-agent");
  stop.Wait();
  server.reset();
  LogInfo("stopped");
  return Exit::kDone;
}

const Registration kServerCommand(
    {.name = "server",
     .summary = "Serve a lab: take in agents, store results, answer questions",
     .description = "On first start it writes admin.token and agent.token into the data folder.",
     .examples = {"allocwatch server --data /var/lib/allocwatch --listen 0.0.0.0:7443"},
     .settings = true},
    RunServer);

}  // namespace
}  // namespace allocwatch
