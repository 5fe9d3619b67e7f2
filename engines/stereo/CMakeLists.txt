find_package(pugixml QUIET)
find_package(yaml-cpp QUIET)
find_package(ZLIB QUIET)
if(NOT pugixml_FOUND OR NOT yaml-cpp_FOUND OR NOT ZLIB_FOUND)
  message(WARNING "The stereo engine is left out: it needs pugixml, yaml-cpp and zlib")
  return()
endif()

# yaml-cpp 0.8 moved its target into a namespace.
plenor_add_plugin(stereo LIBRARIES pugixml::pugixml ZLIB::ZLIB
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
