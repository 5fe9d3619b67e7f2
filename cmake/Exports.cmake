# Makes a library export, of namespace plenor, only the classes and functions that the headers below
# the given folders declare. Its other symbols can then not clash with a host's.
function(plenor_export_declared target)
  list(TRANSFORM ARGN APPEND /*.hpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(names "")
  foreach(header ${headers})
    file(READ ${header} text)
    # CMake's lists give these characters a meaning.
    string(REGEX REPLACE "[][;]" "@" text "${text}")
    string(REGEX MATCHALL "\n(class|struct) [A-Za-z0-9]+ " classes "${text}")
    list(TRANSFORM classes REPLACE "\n[a-z]+ (.*) " "plenor::\\1::*")
    string(REGEX MATCHALL "\n[^ /\n][^(\n]* [a-z0-9_]+\\(" functions "${text}")
    list(TRANSFORM functions REPLACE ".* (.*)\\(" "plenor::\\1[!a-z0-9_]*")
    list(APPEND names ${classes} ${functions})
  endforeach()
  list(JOIN names ";\n" names)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT
    "{ global: extern \"C++\" {\n${names};\n}; local: _ZN6plenor*; _ZNK6plenor*; };\n")
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()
