find_package(Qt6 REQUIRED COMPONENTS Widgets Test)
find_program(XVFB_RUN xvfb-run REQUIRED)

add_executable(test_apps_viewer window_test.cpp)
target_link_libraries(test_apps_viewer PRIVATE plenor_viewer_window plenor_test_support Qt6::Test)
set_target_properties(test_apps_viewer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# It leaves its screenshots in this folder of the build. Without -noreset, the server would restart
# between two tests and now and then refuse the next.
add_test(NAME apps/viewer
  COMMAND ${XVFB_RUN} -a -s "-noreset -screen 0 1280x900x24" $<TARGET_FILE:test_apps_viewer>)
set_tests_properties(apps/viewer PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=xcb)
