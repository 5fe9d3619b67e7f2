# What format plugins share: headers, and the one source file that needs a JSON parser.
add_library(plenor_format_headers INTERFACE)
target_include_directories(plenor_format_headers INTERFACE ${PROJECT_SOURCE_DIR}/plugins)

find_package(nlohmann_json 3 REQUIRED)
add_library(plenor_format_stamp STATIC stamp.cpp)
target_link_libraries(plenor_format_stamp
  PUBLIC plenor_format_headers plenor::abi plenor_internal
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(plenor_format_stamp PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(plenor_format_stamp PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

# Links liblzf and defines PLENOR_WITH_LZF, if it is installed.
function(plenor_use_lzf target)
  find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf)
  find_library(LZF_LIBRARY lzf)
  if(NOT (LZF_INCLUDE_DIR AND LZF_LIBRARY))
    message(WARNING "liblzf is missing (Debian: liblzf-dev), so ${target} reads no LZF")
    return()
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${LZF_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE ${LZF_LIBRARY})
  target_compile_definitions(${target} PRIVATE PLENOR_WITH_LZF)
endfunction()
