# The installed tree, which works wherever it is moved, and the packages made of it. The build tree
# gets the CMake package too, so that plugins build against either.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plenor)
set(built_package ${PROJECT_BINARY_DIR}/lib/cmake/plenor)

install(TARGETS plenor_abi plenor_math plenor_core plenor_acc plenor_c plenor_cli EXPORT plenor
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET plenor_viewer)
  install(TARGETS plenor_viewer)
endif()
foreach(part abi plugin math core acc)
  install(DIRECTORY sdk/${part}/include/ TYPE INCLUDE)
endforeach()

install(EXPORT plenor NAMESPACE plenor:: FILE plenorTargets.cmake DESTINATION ${package_folder})
export(EXPORT plenor NAMESPACE plenor:: FILE ${built_package}/plenorTargets.cmake)
configure_file(packaging/plenorConfig.cmake ${built_package}/plenorConfig.cmake COPYONLY)
write_basic_package_version_file(${built_package}/plenorConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${built_package}/plenorConfig.cmake ${built_package}/plenorConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
foreach(file plenor.pc plenor-c.pc)
  configure_file(packaging/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

install(FILES packaging/plenor.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME plenor
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The plenor maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Imaging on any CPU or GPU, with correlation plenoptic imaging")
set(CPACK_PACKAGE_DESCRIPTION "Engines for refocusing, filtering, stereo depth, detection and painting.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME plenor)
set(CPACK_DEBIAN_UNSPECIFIED_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS
  "pocl-opencl-icd | opencl-icd, opencv-data, qt6-qpa-plugins")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS plenor-mpi)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "plenor (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "This part spreads jobs over a cluster with MPI.")
include(CPack)
