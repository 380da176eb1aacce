// Every page of a list of hosts.

#pragma once

#include <utility>
#include <vector>

#include "allocwatch/v1/job_service.grpc.pb.h"
#include "client/call.h"
#include "util/status.h"

namespace allocwatch {

inline absl::StatusOr<std::vector<v1::Host>> ListAllHosts(const Connection& connection,
                                                          v1::ListHostsRequest request) {
  std::vector<v1::Host> hosts;
  do {
    ASSIGN_OR_RETURN(v1::ListHostsResponse page,
                     Call(connection, &v1::JobService::Stub::ListHosts, request));
    for (v1::Host& host : *page.mutable_hosts()) hosts.push_back(std::move(host));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return hosts;
}

}  // namespace allocwatch
