allocwatch_library(agent common probe)
