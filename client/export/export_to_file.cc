#include "client/export/export_to_file.h"

#include <ostream>
#include <utility>

#include "allocwatch/v1/transfer_service.grpc.pb.h"
#include "client/export/export_target.h"
#include "client/output.h"
#include "common/rpc_status.h"
#include "common/run_parts.h"
#include "common/status.h"
#include "grpcpp/channel.h"

namespace allocwatch {
namespace {

// Gives `writer` each run as it is completed, and returns how many there were.
absl::StatusOr<int64_t> WriteExportedRuns(grpc::ClientReader<v1::ExportResponse>& stream,
                                          grpc::ClientContext& context, RunWriter& writer,
                                          const std::function<bool()>& stopped) {
  int64_t count = 0;
  v1::RunData data;
  absl::Status written;
  for (v1::ExportResponse response; written.ok() && stream.Read(&response); response.Clear()) {
    for (const std::string& warning : response.warnings()) PrintWarning(warning);
    if (response.part().has_run() && count++ > 0) written = writer.Add(std::exchange(data, {}));
    JoinRunPart(std::move(*response.mutable_part()), data);
    if (stopped && stopped()) written.Update(absl::CancelledError("the export was stopped"));
  }
  if (!written.ok()) context.TryCancel();
  written.Update(FromGrpc(stream.Finish()));
  RETURN_IF_ERROR(written);
  if (count > 0) RETURN_IF_ERROR(writer.Add(data));
  RETURN_IF_ERROR(writer.Finish());
  return count;
}

}  // namespace

absl::StatusOr<int64_t> ExportToFile(const Connection& connection, const v1::ExportRequest& request,
                                     const std::string& path, ExportFormat format,
                                     const std::function<bool()>& stopped) {
  ExportTarget target;
  RETURN_IF_ERROR(target.Open(path));
  std::ostream out(&target);
  RunWriter writer(format, out);
  v1::TransferService::Stub stub(connection.channel());
  grpc::ClientContext context;
  absl::StatusOr<int64_t> count =
      WriteExportedRuns(*stub.Export(&context, request), context, writer, stopped);
  RETURN_IF_ERROR(target.status());
  RETURN_IF_ERROR(count.status());
  RETURN_IF_ERROR(target.Commit());
  for (const std::string& warning : writer.Warnings()) PrintWarning(warning);
  return count;
}

}  // namespace allocwatch
