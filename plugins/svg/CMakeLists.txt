plenor_add_plugin(svg)
