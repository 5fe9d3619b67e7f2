find_package(Qt6 QUIET COMPONENTS Widgets)
if(NOT Qt6Widgets_FOUND)
  message(STATUS "No Qt 6: the viewer is left out")
  return()
endif()

# All but main(), so that the tests can drive the same window.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(plenor_viewer_window STATIC ${sources})
plenor_join_folders(plenor_viewer_window)
target_include_directories(plenor_viewer_window PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(plenor_viewer_window PUBLIC plenor::acc plenor_host_internal Qt6::Widgets)
target_compile_options(plenor_viewer_window PRIVATE $<$<CONFIG:Release>:-O2>)

add_executable(plenor_viewer main.cpp)
set_target_properties(plenor_viewer PROPERTIES OUTPUT_NAME plenor-view)
target_link_libraries(plenor_viewer PRIVATE plenor_viewer_window)
