set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "No MPI: jobs will not spread over a cluster")
  return()
endif()

# A Debian package of its own, so that plenor's does not depend on MPI.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
plenor_add_plugin(mpi FOLDER cluster LIBRARIES MPI::MPI_CXX Threads::Threads)
