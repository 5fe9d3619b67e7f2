plenor_add_plugin(video)
