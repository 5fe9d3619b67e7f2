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

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Fused multiply-adds would make results depend on the processor.
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
  if(PLENOR_WERROR)
    add_compile_options(-Werror)
  endif()
endif()

find_package(Threads REQUIRED)
