find_package(pugixml QUIET)
find_package(yaml-cpp QUIET)
if(NOT pugixml_FOUND OR NOT yaml-cpp_FOUND)
  message(WARNING "The stereo engine is left out: it needs pugixml and yaml-cpp")
  return()
endif()

# yaml-cpp 0.8 moved its target into a namespace.
plenor_add_plugin(stereo LIBRARIES pugixml::pugixml
  $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
