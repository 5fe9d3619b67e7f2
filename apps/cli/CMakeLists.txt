find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(plenor_cli ${sources})
set_target_properties(plenor_cli PROPERTIES OUTPUT_NAME plenor EXPORT_NAME cli)
target_link_libraries(plenor_cli PRIVATE
  plenor::acc CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# Nothing here is hot, and the header-only libraries take twice as long to optimise fully.
target_compile_options(plenor_cli PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Debug>:-O0>)
