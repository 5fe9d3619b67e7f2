find_package(pugixml REQUIRED)
plenor_add_plugin(cascade LIBRARIES pugixml::pugixml)
