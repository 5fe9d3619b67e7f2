#include "common/dense.hpp"
#include "library.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::hdf5 {
namespace {

plugin::Format format() {
  plugin::Format hdf5;
  hdf5.descriptor = {"hdf5",
                     "HDF5 datasets; FILE:/path names one of several",
                     {".h5", ".hdf5", ".hdf", ".he5", ".nxs"},
                     true,
                     {Kind::array},
                     {"array", "picture", "frames", "items"},
                     {formats::compression_option()}};
  hdf5.probe = [](const std::string&, std::string_view head) {
    return has_signature(head) ? 100 : 0;
  };
  hdf5.open = open;
  hdf5.create = create;
  return hdf5;
}

}  // namespace
}  // namespace plenor::hdf5

PLENOR_PLUGIN("hdf5", plugin) {
  plenor::hdf5::start_library();
  plugin.add(plenor::hdf5::format());
}
