#include <csignal>
#include <exception>

#include "absl/strings/str_cat.h"
#include "client/command.h"
#include "client/output.h"
#include "common/channel.h"
#include "probe/child_main.h"

int main(int argc, char** argv) {
  allocwatch::probe::RunIfChild(argc, argv);

  // These become errors from write(2). A handler, unlike SIG_IGN, is not passed on to children.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, [](int) {});
  allocwatch::ConfigureGrpcLibrary();
  try {
    return static_cast<int>(allocwatch::RunCommandLine({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    allocwatch::PrintNote(absl::StrCat("allocwatch: internal error: ", error.what()));
    return static_cast<int>(allocwatch::Exit::kInternal);
  }
}
