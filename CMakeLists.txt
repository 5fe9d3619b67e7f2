cmake_minimum_required(VERSION 3.21)
project(plenor VERSION 0.1.0 LANGUAGES C CXX)

option(PLENOR_TESTS "Build the tests" OFF)
option(PLENOR_WERROR "Treat warnings as errors" OFF)
option(PLENOR_UNITY "Compile each folder as one file, which halves a full build" ON)

include(cmake/Settings.cmake)
include(cmake/Sources.cmake)
include(cmake/Exports.cmake)
include(cmake/Plugins.cmake)

if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()

add_subdirectory(sdk)
plenor_add_folders(engines plugins apps bindings bench)
include(cmake/Install.cmake)

if(PLENOR_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
