# Compiler settings, and the layout of the build tree: bin/, lib/ and lib/plenor/ for plugins.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
file(RELATIVE_PATH libraries_from_programs /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${libraries_from_programs})

# Plugins are found beside the SDK's libraries, which Windows wants beside the programs.
if(WIN32)
  set(PLENOR_PLUGIN_FOLDER ${PROJECT_BINARY_DIR}/bin/plenor)
  set(PLENOR_INSTALL_PLUGINDIR ${CMAKE_INSTALL_BINDIR}/plenor)
  # Windows knows a loaded library by its name alone, and has an opencl.dll of its own.
  set(PLENOR_PLUGIN_PREFIX plenor_)
  add_compile_definitions(_USE_MATH_DEFINES NOMINMAX _WIN32_WINNT=0x0A00)
else()
  set(PLENOR_PLUGIN_FOLDER ${PROJECT_BINARY_DIR}/lib/plenor)
  set(PLENOR_INSTALL_PLUGINDIR ${CMAKE_INSTALL_LIBDIR}/plenor)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Fused multiply-adds would make results depend on the processor.
  add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off
    $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>)
  if(PLENOR_WERROR)
    add_compile_options(-Werror)
  endif()
endif()

# With ccache, pip's builds of this checkout reuse the objects in build/. Paths are hashed from the
# checkout's root, so that a clone elsewhere hits too.
find_program(PLENOR_CCACHE ccache DOC "ccache, or OFF to build without it")
if(PLENOR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER AND CMAKE_HOST_UNIX)
  set(cache_folder ${PROJECT_BINARY_DIR}/ccache)
  if(SKBUILD AND EXISTS ${PROJECT_SOURCE_DIR}/build/ccache)
    set(cache_folder ${PROJECT_SOURCE_DIR}/build/ccache)
  endif()
  set(PLENOR_CCACHE_DIR ${cache_folder} CACHE PATH "Where ccache keeps its objects")
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DIR=${PLENOR_CCACHE_DIR} CCACHE_MAXSIZE=1G
    CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 ${PLENOR_CCACHE})
endif()

find_package(Threads REQUIRED)
