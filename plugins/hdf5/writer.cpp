#include <filesystem>

#include "common/dense.hpp"
#include "metadata.hpp"
#include "replacing.hpp"

namespace plenor::hdf5 {
namespace {

/// About a megabyte of whole rows, or of a part of one.
Shape chunk_for(const Spec& spec) {
  Shape chunk = spec.shape;
  Index room = (1 << 20) / traits(spec.dtype).bytes;
  for (int axis = chunk.rank() - 1; axis >= 0; --axis) {
    const Index pieces = divide_up(chunk[axis], room);
    chunk[axis] = divide_up(chunk[axis], pieces);
    room = pieces > 1 ? 1 : room / chunk[axis];
  }
  return chunk;
}

class DatasetWriter : public plugin::Writer {
 public:
  DatasetWriter(const plugin::FileRequest& request, const Spec& spec)
      : file_path_(request.path),
        path_(request.item.empty() ? "data" : request.item),
        adds_(request.options["adds_item"] == true),
        spec_(spec) {
    const Attributes& compression = request.options["compression"];
    const bool deflate = compression == "deflate";
    if (!deflate && compression != "none") {
      refuse("HDF5 takes --compression none or deflate, not ", compression);
    }
    if (deflate && spec.shape.rank() > 0 && spec.bytes() > 0) {
      block = chunk_for(spec);
    } else {
      bytes = spec.bytes();
    }
    if (path_[0] != '/') path_.insert(0, "/");
    const Lock lock;
    require_replaceable(request);
    // To add to a file, the host first copies it, just before the first write.
    if (!adds_) begin();
  }

  void write(const Region& region, const void* data) override {
    if (region.empty()) return;
    const Lock lock;
    begin();
    check(H5Dwrite(dataset_, native_type(spec_.dtype), make_space(region.size),
                   select(dataset_, region), H5P_DEFAULT, data));
  }

  void finish() override {
    const Lock lock;
    begin();
    check(H5Fflush(file_, H5F_SCOPE_LOCAL));
    dataset_.close();
    file_.close();
  }

 private:
  void begin() {
    if (dataset_ >= 0) return;
    std::error_code fault;
    const bool has_content =
        adds_ && std::filesystem::file_size(std::filesystem::u8path(file_path_), fault) > 0 &&
        !fault;
    const Handle access = file_access();
    // Attributes beyond 64 KiB need the file format of HDF5 1.8.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18,
                               has_content ? H5F_LIBVER_LATEST : H5F_LIBVER_V18));
    // Sieving would read back the gaps between the rows of each tile.
    check(H5Pset_sieve_buf_size(access, 0));
    file_ = has_content ? Handle(H5Fopen(file_path_.c_str(), H5F_ACC_RDWR, access))
                        : Handle(H5Fcreate(file_path_.c_str(), H5F_ACC_TRUNC,
                                           undated(H5P_FILE_CREATE), access));
    remove_dataset(file_, path_);

    const Handle creation = undated(H5P_DATASET_CREATE);
    check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (block.rank() > 0) {
      const std::vector<hsize_t> chunk(block.begin(), block.end());
      check(H5Pset_chunk(creation, block.rank(), chunk.data()));
      check(H5Pset_shuffle(creation));
      check(H5Pset_deflate(creation, 2));
    }
    const Handle linking = H5Pcreate(H5P_LINK_CREATE);
    check(H5Pset_create_intermediate_group(linking, 1));
    dataset_ = H5Dcreate2(file_, path_.c_str(), native_type(spec_.dtype), make_space(spec_.shape),
                          linking, creation, H5P_DEFAULT);
    const std::size_t slash = path_.rfind('/');
    const Handle group = H5Gopen2(file_, path_.substr(0, slash + 1).c_str(), H5P_DEFAULT);
    write_metadata(group, path_.substr(slash + 1), dataset_, spec_);
  }

  std::string file_path_;
  std::string path_;  ///< of the dataset
  bool adds_;
  Spec spec_;
  Handle file_;
  Handle dataset_;
};

}  // namespace

std::unique_ptr<plugin::Writer> create(const plugin::FileRequest& request, const Spec& spec) {
  return formats::create_unpacked(spec, [&](const Spec& unpacked) {
    return std::make_unique<DatasetWriter>(request, unpacked);
  });
}

}  // namespace plenor::hdf5
