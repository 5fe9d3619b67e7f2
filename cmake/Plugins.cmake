# Adds every folder, below the given ones, that has a CMakeLists.txt.
function(plenor_add_folders)
  foreach(parent ${ARGN})
    file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
    foreach(list ${lists})
      get_filename_component(folder ${list} DIRECTORY)
      add_subdirectory(${folder})
    endforeach()
  endforeach()
endfunction()

add_custom_target(plugins)

# plenor_add_plugin(NAME [COLD] [FOLDER folder] [LIBRARIES library...])
#
# Builds the current folder's sources into lib/plenor/[folder/]NAME, as the target plenor_NAME. It sees the
# ABI and MATH's headers, and links nothing of the SDK. Each kernels_cl/NAME/FILE.cl becomes the
# text `kernels::FILE` in "kernels.hpp", with its #include "..." lines resolved from kernels_cl/.
# COLD is for one with no hot loop of its own, which is optimised less so that it builds sooner.
function(plenor_add_plugin name)
  cmake_parse_arguments(PLUGIN COLD FOLDER LIBRARIES ${ARGN})
  set(target plenor_${name})
  plenor_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${target} MODULE ${sources})
  plenor_join_folders(${target})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE plenor::abi plenor_internal ${PLUGIN_LIBRARIES})
  set_target_properties(${target} PROPERTIES
    PREFIX "${PLENOR_PLUGIN_PREFIX}"
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PLENOR_PLUGIN_FOLDER}/${PLUGIN_FOLDER}
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  if(PLUGIN_COLD)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  plenor_embed_kernels(${target} ${name})
  add_dependencies(plugins ${target})
  install(TARGETS ${target} DESTINATION ${PLENOR_INSTALL_PLUGINDIR}/${PLUGIN_FOLDER})
endfunction()

function(plenor_embed_kernels target name)
  set(root ${PROJECT_SOURCE_DIR}/kernels_cl)
  file(GLOB kernels CONFIGURE_DEPENDS ${root}/${name}/*.cl)
  if(NOT kernels)
    return()
  endif()
  file(GLOB common CONFIGURE_DEPENDS ${root}/common/*.cl)

  set(declarations "")
  foreach(kernel ${kernels})
    get_filename_component(stem ${kernel} NAME_WE)
    string(APPEND declarations "extern const char* const ${stem};\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/kernels.hpp
    CONTENT "#pragma once\nnamespace kernels {\n${declarations}}\n")

  set(source ${CMAKE_CURRENT_BINARY_DIR}/generated/kernels.cpp)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake)
  add_custom_command(OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DENGINE=${name} -DOUTPUT=${source} -P ${script}
    DEPENDS ${kernels} ${common} ${script}
    COMMENT "Embedding the kernels of ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
