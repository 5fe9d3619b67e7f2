# The benchmarks that need C++. Each is built on request, by the script of its name.

if(TARGET plenor_opencl)
  add_executable(plenor_bench_overhead EXCLUDE_FROM_ALL overhead.cpp)
  set_target_properties(plenor_bench_overhead PROPERTIES
    OUTPUT_NAME overhead RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(plenor_bench_overhead PRIVATE plenor::acc plenor_host_internal OpenCL)
  target_include_directories(plenor_bench_overhead SYSTEM PRIVATE ${OPENCL_HEADERS})
  target_compile_definitions(plenor_bench_overhead PRIVATE CL_TARGET_OPENCL_VERSION=120)
endif()
