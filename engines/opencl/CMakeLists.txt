# It needs only the headers: it loads each driver itself.
find_path(OPENCL_HEADERS CL/cl_icd.h)
if(NOT OPENCL_HEADERS)
  message(WARNING "No OpenCL headers: everything will run on the host")
  return()
endif()

plenor_add_plugin(opencl LIBRARIES Threads::Threads)
target_include_directories(plenor_opencl SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_definitions(plenor_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
add_dependencies(plenor_opencl plenor_helper)
