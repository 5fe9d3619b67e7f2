find_package(OpenCL QUIET)
find_path(OPENCL_HEADERS CL/opencl.hpp)
if(NOT OpenCL_FOUND OR NOT OPENCL_HEADERS)
  message(WARNING "No OpenCL loader or C++ headers: everything will run on the host")
  return()
endif()

plenor_add_plugin(opencl LIBRARIES OpenCL::OpenCL Threads::Threads)
target_include_directories(plenor_opencl SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_definitions(plenor_opencl PRIVATE CL_HPP_ENABLE_EXCEPTIONS
  CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120)
add_dependencies(plenor_opencl plenor_helper)
