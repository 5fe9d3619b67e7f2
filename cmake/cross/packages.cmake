# Libraries come from PLENOR_SYSROOT alone. Those that are only headers suit any system, so this
# machine's are linked into it. Their own CMake packages would bring in all of /usr/include.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PLENOR_SYSROOT)
set(CMAKE_FIND_ROOT_PATH ${PLENOR_SYSROOT} ${PLENOR_SYSROOT}/usr)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

set(headers ${PLENOR_SYSROOT}/usr/include)
file(MAKE_DIRECTORY ${headers})
foreach(name boost CL CLI fmt nlohmann xxhash.h eigen3 LBFGS.h LBFGSpp)
  file(CREATE_LINK /usr/include/${name} ${headers}/${name} SYMBOLIC)
endforeach()

function(lend_headers package target)
  set(stem ${PLENOR_SYSROOT}/usr/share/cmake/${package}/${package}Config)
  file(CONFIGURE OUTPUT ${stem}Version.cmake CONTENT "set(PACKAGE_VERSION_COMPATIBLE TRUE)")
  file(CONFIGURE OUTPUT ${stem}.cmake CONTENT "
    if(NOT TARGET ${target})
      add_library(${target} INTERFACE IMPORTED)
      target_include_directories(${target} INTERFACE \"${headers}\")
      target_compile_definitions(${target} INTERFACE ${ARGN})
    endif()")
endfunction()

lend_headers(Boost Boost::headers)
lend_headers(CLI11 CLI11::CLI11)
lend_headers(fmt fmt::fmt FMT_HEADER_ONLY)
lend_headers(nlohmann_json nlohmann_json::nlohmann_json)
