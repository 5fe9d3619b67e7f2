find_package(pugixml QUIET)
if(NOT pugixml_FOUND)
  message(WARNING "The cascade engine is left out: it needs pugixml")
  return()
endif()

plenor_add_plugin(cascade LIBRARIES pugixml::pugixml)
