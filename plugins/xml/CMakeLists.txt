find_package(pugixml QUIET)
if(NOT pugixml_FOUND)
  message(WARNING "No pugixml: parameter files cannot be written")
  return()
endif()

plenor_add_plugin(xml LIBRARIES pugixml::pugixml)
