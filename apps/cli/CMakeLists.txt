find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

plenor_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(plenor_cli ${sources})
plenor_join_folders(plenor_cli)
target_include_directories(plenor_cli PRIVATE .)
set_target_properties(plenor_cli PROPERTIES OUTPUT_NAME plenor EXPORT_NAME cli)
target_link_libraries(plenor_cli PRIVATE
  plenor::acc plenor_host_internal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Nothing here is hot, and the header-only libraries take twice as long to optimise fully.
target_compile_options(plenor_cli PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Debug>:-O0>)
