find_package(HDF5 1.10.2 QUIET COMPONENTS C HL)
if(NOT HDF5_FOUND)
  message(WARNING "HDF5 is missing (Debian: libhdf5-dev), so the hdf5 plugin is skipped")
  return()
endif()
plenor_add_plugin(hdf5 LIBRARIES plenor_format_stamp hdf5::hdf5 hdf5::hdf5_hl)

plenor_use_lzf(plenor_hdf5)
