plenor_add_plugin(pcd LIBRARIES plenor_format_headers)

plenor_use_lzf(plenor_pcd)
