// The agent starts this executable again as its probe process.

#include "common/channel.h"
#include "gmock/gmock.h"
#include "probe/child_main.h"

int main(int argc, char** argv) {
  allocwatch::probe::RunIfChild(argc, argv);
  allocwatch::ConfigureGrpcLibrary();
  ::testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
