find_package(nlohmann_json 3.9 REQUIRED)
plenor_add_plugin(json COLD LIBRARIES plenor_format_headers nlohmann_json::nlohmann_json)
