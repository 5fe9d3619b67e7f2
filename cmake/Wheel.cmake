# What differs when pip builds. pip hides warnings, so a missing library is an error here, which says
# what to install.

option(PLENOR_ALLOW_MISSING "Leave out the plugins whose libraries are missing" OFF)

# A wheel has no links, so each versioned name would be one more copy.
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)

function(plenor_stop_for_lack_of missing)
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt lines REGEX "^(build|python) ")
  list(TRANSFORM lines REPLACE "^[a-z]+ +" "")
  list(JOIN lines " " packages)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "plenor cannot be built, for lack of ${missing}. On Debian or Ubuntu, run\n"
    "  sudo apt-get install ${packages}\n"
    "and try again. Elsewhere, install the equivalents of those packages. ${ARGN}")
endfunction()

function(plenor_require_libraries)
  set(missing "")
  foreach(package Boost pugixml CLI11 fmt nlohmann_json)
    find_package(${package} QUIET CONFIG)
    if(NOT ${package}_FOUND)
      list(APPEND missing ${package})
    endif()
  endforeach()
  find_path(XXHASH_INCLUDE_DIR xxhash.h)
  if(NOT XXHASH_INCLUDE_DIR)
    list(APPEND missing xxHash)
  endif()
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing "Python's headers")
  endif()
  if(missing)
    plenor_stop_for_lack_of("${missing}")
  endif()
endfunction()

function(plenor_require_plugins)
  file(GLOB lists ${PROJECT_SOURCE_DIR}/engines/*/CMakeLists.txt
    ${PROJECT_SOURCE_DIR}/plugins/*/CMakeLists.txt)
  list(TRANSFORM lists REPLACE ".*/([^/]+)/CMakeLists.txt" "\\1" OUTPUT_VARIABLE names)
  # The first is no plugin, and only clusters need the second.
  list(REMOVE_ITEM names common mpi)
  set(missing "")
  foreach(name ${names})
    if(NOT TARGET plenor_${name})
      list(APPEND missing "the ${name} plugin's library")
    endif()
  endforeach()
  if(missing AND NOT PLENOR_ALLOW_MISSING)
    plenor_stop_for_lack_of("${missing}"
      "To do without, give pip -C cmake.define.PLENOR_ALLOW_MISSING=ON.")
  endif()
endfunction()

plenor_require_libraries()
cmake_language(DEFER CALL plenor_require_plugins)
