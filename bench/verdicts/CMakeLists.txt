allocwatch_benchmark(verdicts_bench analysis deps::zstd)
