find_package(TIFF 4.1 QUIET)
find_package(ZLIB QUIET)
find_package(pugixml QUIET)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)
if(NOT (TIFF_FOUND AND ZLIB_FOUND AND pugixml_FOUND AND DEFLATE_INCLUDE_DIR AND DEFLATE_LIBRARY))
  message(WARNING "libtiff, libdeflate, zlib or pugixml is missing (Debian: libtiff-dev, "
    "libdeflate-dev, libpugixml-dev), so the tiff plugin is skipped")
  return()
endif()
plenor_add_plugin(tiff
  LIBRARIES plenor_format_stamp TIFF::TIFF ZLIB::ZLIB pugixml::pugixml ${DEFLATE_LIBRARY})
target_include_directories(plenor_tiff SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
