allocwatch_library(analysis common)
