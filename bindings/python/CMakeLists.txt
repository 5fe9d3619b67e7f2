# The Python package. pip builds it through pyproject.toml; a build with the tests leaves it in
# python/, for the Python that runs them.

if(NOT SKBUILD)
  # A sanitiser's runtime cannot be loaded into a Python that was built without it.
  if(NOT (PLENOR_TESTS OR PLENOR_PYTHON) OR CMAKE_CROSSCOMPILING
     OR CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    return()
  endif()
  find_program(PLENOR_PYTHON python HINTS ${PROJECT_BINARY_DIR}/venv/bin REQUIRED
    DOC "A Python that has tests/requirements.txt")
  set(Python_EXECUTABLE ${PLENOR_PYTHON})
endif()

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET HINTS ${nanobind_folder})
endif()
if(NOT nanobind_FOUND)
  message(WARNING "No nanobind, or no headers of Python 3.10 or later: the package is left out")
  return()
endif()

set(root ${PROJECT_BINARY_DIR}/python)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(plenor_python NB_DOMAIN plenor NB_SUPPRESS_WARNINGS ${sources})
plenor_join_folders(plenor_python)
target_link_libraries(plenor_python PRIVATE plenor::acc plenor_host_internal)
set_target_properties(plenor_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${root}/plenor
  INSTALL_RPATH $ORIGIN/_prefix/${CMAKE_INSTALL_LIBDIR})
# The project's warnings are not nanobind's.
foreach(library nanobind-static nanobind-static-ft)
  if(TARGET ${library} AND NOT MSVC)
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()

# Links, so that an edit needs no build.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  plenor/*.py plenor/py.typed _plenor_command.py)
file(MAKE_DIRECTORY ${root}/plenor/_prefix)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${root}/${module} SYMBOLIC COPY_ON_ERROR)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${root}/plenor/_prefix/bin SYMBOLIC RESULT ignored)

add_custom_target(plenor_python_stubs ALL
  COMMAND ${CMAKE_COMMAND} -E env --unset=PLENOR_PATH ${Python_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py $<TARGET_FILE:plenor_cli> ${root}/plenor
  COMMENT "Writing the type stubs"
  VERBATIM)
add_dependencies(plenor_python_stubs plugins plenor_cli)

# In a wheel the whole installed tree is plenor/_prefix, so that it finds its parts as any other does.
if(SKBUILD)
  install(TARGETS plenor_python DESTINATION ${SKBUILD_PLATLIB_DIR}/plenor)
  install(FILES _plenor_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
  install(DIRECTORY plenor/ DESTINATION ${SKBUILD_PLATLIB_DIR}/plenor PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY ${root}/plenor/ DESTINATION ${SKBUILD_PLATLIB_DIR}/plenor
    FILES_MATCHING PATTERN *.pyi PATTERN _prefix EXCLUDE PATTERN __pycache__ EXCLUDE)
endif()
