// Changing hosts. Each call changes all the hosts chosen, or none. See admin_service.proto.

#pragma once

#include "allocwatch/v1/admin_service.pb.h"
#include "server/jobs/lab.h"

namespace allocwatch::admin {

absl::StatusOr<v1::LabelHostsResponse> LabelHosts(Lab& lab, const v1::LabelHostsRequest& request);
absl::StatusOr<v1::RenameHostResponse> RenameHost(Lab& lab, const v1::RenameHostRequest& request);
absl::StatusOr<v1::RetireHostsResponse> RetireHosts(Lab& lab,
                                                    const v1::RetireHostsRequest& request);
absl::StatusOr<v1::ReleaseHostsResponse> ReleaseHosts(Lab& lab,
                                                      const v1::ReleaseHostsRequest& request);

}  // namespace allocwatch::admin
