plenor_add_plugin(cpi)
