#include "common/dense.hpp"
#include "library.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::hdf5 {
namespace {

constexpr std::string_view signature = "\x89HDF\r\n\x1A\n";

/// The signature is at the start, or after a user block of a power of two (MATLAB's is 512 bytes).
int probe(const std::string& /*path*/, std::string_view head) {
  for (std::size_t at = 0; at < head.size(); at = std::max<std::size_t>(512, 2 * at)) {
    if (formats::starts_with(head.substr(at), signature)) return 100;
  }
  return 0;
}

plugin::Format format() {
  plugin::Format hdf5;
  hdf5.descriptor = {"hdf5",
                     "HDF5 datasets; FILE:/path names one of several",
                     {".h5", ".hdf5", ".hdf", ".he5", ".nxs"},
                     true,
                     {Kind::array},
                     {"array", "picture", "frames"},
                     {formats::compression_option()}};
  hdf5.probe = probe;
  hdf5.open = open;
  hdf5.create = create;
  return hdf5;
}

}  // namespace
}  // namespace plenor::hdf5

PLENOR_PLUGIN("hdf5", plugin) { plugin.add(plenor::hdf5::format()); }
