# find_package(plenor) gives:
#   plenor::acc  for hosts in C++    plenor::abi  for plugins (headers only)
#   plenor::c    for hosts in C      plenor::cli  the command

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/plenorTargets.cmake)

# plenor_add_module(NAME SOURCE...): a plugin, NAME.so, that exports nothing but its entry point.
function(plenor_add_module name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE plenor::abi)
  set_target_properties(${name} PROPERTIES
    PREFIX ""
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # Without a build type, CMake would leave the host maps unoptimised.
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
  endif()
endfunction()
