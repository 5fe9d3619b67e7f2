find_package(pugixml REQUIRED)
plenor_add_plugin(xml LIBRARIES pugixml::pugixml)
