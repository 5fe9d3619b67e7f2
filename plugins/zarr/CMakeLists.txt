find_package(ZLIB QUIET)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(ZARR_CODECS QUIET IMPORTED_TARGET blosc>=1.16 libzstd)
endif()
if(NOT (ZLIB_FOUND AND ZARR_CODECS_FOUND))
  message(WARNING "c-blosc, zstd or zlib is missing (Debian: libblosc-dev, libzstd-dev), "
    "so the zarr plugin is skipped")
  return()
endif()
plenor_add_plugin(zarr
  LIBRARIES plenor_format_stamp PkgConfig::ZARR_CODECS ZLIB::ZLIB Threads::Threads)
