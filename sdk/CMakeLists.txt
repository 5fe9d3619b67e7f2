# In each part, include/ is installed. internal/ is shared by plenor's own programs and plugins.
add_library(plenor_internal INTERFACE)
target_include_directories(plenor_internal INTERFACE plugin/internal math/internal)
add_library(plenor_host_internal INTERFACE)
target_include_directories(plenor_host_internal INTERFACE core/internal acc/internal)
target_link_libraries(plenor_host_internal INTERFACE plenor_internal)

# All that a plugin may see: headers only.
add_library(plenor_abi INTERFACE)
add_library(plenor::abi ALIAS plenor_abi)
set_target_properties(plenor_abi PROPERTIES EXPORT_NAME abi)
target_include_directories(plenor_abi INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/abi/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/plugin/include>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/math/include>)
target_compile_features(plenor_abi INTERFACE cxx_std_17)

# plenor_add_library(NAME): the folder NAME as the shared library plenor::NAME.
function(plenor_add_library name)
  plenor_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}/src)
  add_library(plenor_${name} SHARED ${sources})
  plenor_join_folders(plenor_${name})
  add_library(plenor::${name} ALIAS plenor_${name})
  target_include_directories(plenor_${name} PRIVATE ${name}/src)
  target_link_libraries(plenor_${name} PRIVATE $<BUILD_INTERFACE:plenor_host_internal>)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/include)
    target_include_directories(plenor_${name}
      PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${name}/include>)
  endif()
  set_target_properties(plenor_${name} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    VISIBILITY_INLINES_HIDDEN ON
    WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Its calls to its own functions are direct, and a host's unoptimised copies do not replace them.
    target_compile_options(plenor_${name} PRIVATE -fno-semantic-interposition)
    target_link_options(plenor_${name} PRIVATE LINKER:-Bsymbolic-functions)
    if(name MATCHES "core|acc")
      plenor_export_declared(plenor_${name} ${name}/include ${name}/internal)
    endif()
  elseif(MINGW)
    target_link_options(plenor_${name} PRIVATE LINKER:--export-all-symbols)
  endif()
endfunction()

find_package(Boost 1.70 REQUIRED CONFIG)
find_package(pugixml REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

plenor_add_library(math)

plenor_add_library(core)
target_link_libraries(plenor_core
  PUBLIC plenor::abi Threads::Threads
  PRIVATE Boost::headers pugixml::pugixml ${CMAKE_DL_LIBS})
target_include_directories(plenor_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(plenor_core PRIVATE BOOST_DLL_USE_STD_FS PLENOR_VERSION="${PROJECT_VERSION}")
if(WIN32)
  target_link_libraries(plenor_core PRIVATE shlwapi)
endif()

plenor_add_library(acc)
# The time goes in the engines' maps, so optimising this further would only slow the build.
target_compile_options(plenor_acc PRIVATE $<$<CONFIG:Release>:-O2> $<$<CONFIG:Debug>:-O0>)
target_link_libraries(plenor_acc PUBLIC plenor::core plenor::math)

# The program in which drivers are tried. It lies among the plugins; on Windows, beside the SDK.
add_executable(plenor_helper acc/helper/main.cpp)
target_include_directories(plenor_helper PRIVATE acc/src)
target_link_libraries(plenor_helper PRIVATE plenor::acc plenor_host_internal)
set_target_properties(plenor_helper PROPERTIES OUTPUT_NAME plenor-helper INSTALL_RPATH $ORIGIN/..)
if(WIN32)
  install(TARGETS plenor_helper)
else()
  set_target_properties(plenor_helper PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plenor)
  install(TARGETS plenor_helper DESTINATION ${CMAKE_INSTALL_LIBDIR}/plenor)
endif()

# The C interface for hosts. Its soname follows the ABI's version, and outlasts the C++ libraries'.
plenor_add_library(c)
target_link_libraries(plenor_c PRIVATE plenor::acc)
target_include_directories(plenor_c INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/abi/include>)
target_compile_definitions(plenor_c PRIVATE PLENOR_BUILDING_C)
set_target_properties(plenor_c PROPERTIES
  VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  SOVERSION 1
  CXX_VISIBILITY_PRESET hidden
  WINDOWS_EXPORT_ALL_SYMBOLS OFF)
