add_executable(plenor_limits main.cpp)
set_target_properties(plenor_limits PROPERTIES OUTPUT_NAME plenor-limits)
target_link_libraries(plenor_limits PRIVATE plenor::acc plenor_host_internal)

file(READ limits.cl source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS limits.cl)
file(CONFIGURE OUTPUT generated/kernels.hpp @ONLY
  CONTENT "namespace kernels {\nconstexpr const char* limits = R\"CL(@source@)CL\";\n}\n")
target_include_directories(plenor_limits SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
