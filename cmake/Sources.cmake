# How a target finds its sources, and how they are compiled together.

# The sources below a folder. Of its posix/ and windows/, only this system's counts.
function(plenor_find_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cpp ${folder}/*.c)
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "^posix/")
  else()
    list(FILTER sources EXCLUDE REGEX "^windows/")
  endif()
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Compiles each folder of a target as one file, so that its headers are read and its templates
# instantiated once. Names in unnamed namespaces must therefore differ within a folder.
function(plenor_join_folders target)
  if(NOT PLENOR_UNITY)
    return()
  endif()
  set(joined_folder ${CMAKE_CURRENT_BINARY_DIR}/joined)
  set(groups "")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    get_filename_component(path ${source} ABSOLUTE)
    get_filename_component(folder ${path} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    list(APPEND groups ${group})
    # CMake's own unity builds write absolute paths, with which ccache misses in another checkout.
    file(RELATIVE_PATH path ${joined_folder} ${path})
    string(APPEND text_${group} "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
  list(REMOVE_DUPLICATES groups)
  foreach(group ${groups})
    file(CONFIGURE OUTPUT ${joined_folder}/${group}.cpp CONTENT "${text_${group}}")
    target_sources(${target} PRIVATE ${joined_folder}/${group}.cpp)
  endforeach()
  # GCC takes a file that is included for a header, where such a type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endfunction()
