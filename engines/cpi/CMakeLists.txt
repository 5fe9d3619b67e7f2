plenor_add_plugin(cpi)

# cpi.section's optimiser is only headers, so the engine needs no further library at run time.
find_path(LBFGSPP_INCLUDE_DIR LBFGS.h)
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
if(LBFGSPP_INCLUDE_DIR AND EIGEN_INCLUDE_DIR)
  target_include_directories(plenor_cpi SYSTEM PRIVATE ${LBFGSPP_INCLUDE_DIR} ${EIGEN_INCLUDE_DIR})
else()
  message(WARNING "LBFGS++ or Eigen is missing (Debian: liblbfgspp-dev), so cpi.section is skipped")
  get_target_property(section plenor_cpi SOURCES)
  list(FILTER section INCLUDE REGEX "cpi[/_]section(/[a-z_]+)?\\.cpp$")
  set_source_files_properties(${section} PROPERTIES HEADER_FILE_ONLY ON)
  target_compile_definitions(plenor_cpi PRIVATE PLENOR_WITHOUT_SECTION)
endif()
