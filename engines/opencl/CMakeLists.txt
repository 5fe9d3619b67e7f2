find_package(OpenCL)
find_path(CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
if(NOT OpenCL_FOUND OR NOT CLHPP_INCLUDE_DIR)
  message(WARNING "No OpenCL loader or C++ headers: everything will run on the host")
  return()
endif()

plenor_add_plugin(opencl LIBRARIES OpenCL::OpenCL)
target_include_directories(plenor_opencl SYSTEM PRIVATE ${CLHPP_INCLUDE_DIR})
target_compile_definitions(plenor_opencl PRIVATE
  CL_HPP_ENABLE_EXCEPTIONS CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
