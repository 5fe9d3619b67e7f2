# An OpenCL driver with faults to order, for the tests in engines/opencl.
add_library(faulty_driver MODULE driver.cpp)
target_include_directories(faulty_driver SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_definitions(faulty_driver PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_compile_options(faulty_driver PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(faulty_driver PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(faulty_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  CXX_VISIBILITY_PRESET hidden)
