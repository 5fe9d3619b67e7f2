# What format plugins share: headers, and the one source file that needs a JSON parser.
add_library(plenor_format_headers INTERFACE)
target_include_directories(plenor_format_headers INTERFACE ${PROJECT_SOURCE_DIR}/plugins)

find_package(nlohmann_json 3 REQUIRED)
add_library(plenor_format_stamp STATIC stamp.cpp)
target_link_libraries(plenor_format_stamp
  PUBLIC plenor_format_headers plenor::abi
  PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(plenor_format_stamp PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
