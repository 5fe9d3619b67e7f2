# Tests mirror the source tree. A folder's *.cpp files become one GoogleTest program, and each
# test_*.py file one CTest test that pytest runs.

find_package(GTest REQUIRED)
find_program(PLENOR_PYTHON python HINTS ${PROJECT_BINARY_DIR}/venv/bin REQUIRED
  DOC "A Python that has tests/requirements.txt")
include(GoogleTest)

add_library(plenor_test_support STATIC support/harness.cpp)
target_include_directories(plenor_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(plenor_test_support PUBLIC plenor::acc plenor_host_internal GTest::gtest_main)
# Tests spend their time in the libraries; optimising them would only slow the build.
target_compile_options(plenor_test_support PUBLIC $<IF:$<CONFIG:Release>,-O1,-O0>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(support|fuzz|install|apps/viewer)/")
foreach(source ${sources})
  get_filename_component(folder ${source} DIRECTORY)
  string(REPLACE "/" "_" target test_${folder})
  if(NOT TARGET ${target})
    add_executable(${target})
    target_link_libraries(${target} PRIVATE plenor_test_support)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    if(folder STREQUAL "engines")
      # PoCL takes over a second to set up its compiler in each process, so these share one.
      add_test(NAME engines/every_operation COMMAND ${target})
    else()
      gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
    endif()
  endif()
  target_sources(${target} PRIVATE ${source})
endforeach()

plenor_join_folders(test_sdk_acc)
plenor_join_folders(test_sdk_core)
target_link_libraries(test_sdk_c PRIVATE plenor::c)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Such a build has no Python package.
  list(FILTER scripts EXCLUDE REGEX "^bindings/")
endif()
foreach(script ${scripts})
  add_test(NAME ${script} COMMAND ${PLENOR_PYTHON} -B -m pytest ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES ENVIRONMENT PLENOR_PROGRAM=$<TARGET_FILE:plenor_cli>)
endforeach()

add_subdirectory(fuzz)

if(TARGET plenor_opencl)
  add_subdirectory(support/faulty_driver)
endif()

if(TARGET plenor_viewer)
  add_subdirectory(apps/viewer)
endif()

# The tests build these against an installed tree. This target is never built: it gives editors and
# clang-tidy their flags.
file(GLOB_RECURSE strangers CONFIGURE_DEPENDS
  install/*.cpp install/*.c ${PROJECT_SOURCE_DIR}/examples/*.cpp ${PROJECT_SOURCE_DIR}/examples/*.c)
add_library(plenor_examples OBJECT EXCLUDE_FROM_ALL ${strangers})
target_link_libraries(plenor_examples PRIVATE plenor::acc)
