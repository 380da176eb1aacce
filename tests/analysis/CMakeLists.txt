allocwatch_test(analysis_test analysis deps::zstd)
# The benchmark's trials, of which these tests run a smaller share.
target_sources(analysis_test PRIVATE ../../bench/verdicts/capture.cc ../../bench/verdicts/trials.cc)
