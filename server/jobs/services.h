// The gRPC services for agents and for jobs.

#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace allocwatch {

class Lab;
class RpcRunner;

std::unique_ptr<grpc::Service> NewAgentService(Lab& lab, RpcRunner& rpc);
std::unique_ptr<grpc::Service> NewJobService(Lab& lab, RpcRunner& rpc);

}  // namespace allocwatch
