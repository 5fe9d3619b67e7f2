plenor_add_plugin(pcd LIBRARIES plenor_format_headers)

find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf)
find_library(LZF_LIBRARY lzf)
if(LZF_INCLUDE_DIR AND LZF_LIBRARY)
  target_include_directories(plenor_pcd SYSTEM PRIVATE ${LZF_INCLUDE_DIR})
  target_link_libraries(plenor_pcd PRIVATE ${LZF_LIBRARY})
  target_compile_definitions(plenor_pcd PRIVATE PLENOR_WITH_LZF)
endif()
