plenor_add_plugin(improc)
