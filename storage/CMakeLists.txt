allocwatch_library(storage common PRIVATE deps::sqlite deps::zstd)
