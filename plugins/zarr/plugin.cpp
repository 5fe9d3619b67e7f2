#include "plenor/plugin/entry.hpp"
#include "store.hpp"

PLENOR_PLUGIN("zarr", plugin) {
  using namespace plenor;
  plugin::Format format;
  format.descriptor = {
      "zarr",
      "OME-Zarr 0.4 and 0.5, and bare Zarr arrays; STORE/1 is a smaller level",
      {".zarr"},
      true,
      {Kind::array},
      {"array", "picture", "frames", "folder"},
      {Parameter::choice("zarr_version",
                         "Of OME-Zarr output: 0.4 is Zarr 2, and 0.5 is Zarr 3 with shards",
                         {"0.4", "0.5"}),
       Parameter::choice("zarr_codec", "How to compress OME-Zarr output",
                         {"blosc", "zstd", "gzip", "none"})}};
  format.probe = [](const std::string& path, std::string_view head) {
    if (!head.empty()) return 0;
    // A folder that only has the name of a store is told what it lacks.
    const zarr::Path folder = std::filesystem::u8path(path) / "";
    const bool named = lower_case(folder.parent_path().extension().u8string()) == ".zarr";
    return zarr::is_node(folder) || (named && is_directory(folder)) ? 100 : 0;
  };
  format.open = zarr::open;
  format.create = zarr::create;
  plugin.add(format);
}
