plenor_add_plugin(video COLD)
