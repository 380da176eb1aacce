// The way into a probe process. Every probe process is the calling executable, started anew.

#pragma once

namespace allocwatch::probe {

// `main` calls this before anything else. In a probe process it does the work and never returns.
void RunIfChild(int argc, char** argv);

}  // namespace allocwatch::probe
