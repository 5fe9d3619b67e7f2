# Every build replays the seeds and the findings. The asan preset also builds the fuzzer.

add_library(plenor_fuzz_targets OBJECT parsers.cpp target.cpp fuzzer.cpp)
plenor_join_folders(plenor_fuzz_targets)
target_link_libraries(plenor_fuzz_targets PUBLIC plenor::acc plenor_host_internal)
# The time goes in the parsers; optimising these would only slow the build.
target_compile_options(plenor_fuzz_targets PUBLIC -O0)

add_executable(plenor_replay replay.cpp)
target_link_libraries(plenor_replay PRIVATE plenor_fuzz_targets)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(plenor_fuzzer)
  target_link_libraries(plenor_fuzzer PRIVATE plenor_fuzz_targets)
  target_link_options(plenor_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
