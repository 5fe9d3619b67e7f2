#include "common/dense.hpp"
#include "metadata.hpp"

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
  DatasetWriter(const plugin::FileRequest& request, const Spec& spec) : dtype_(spec.dtype) {
    const Attributes& compression = request.options["compression"];
    const bool deflate = compression == "deflate";
    if (!deflate && compression != "none") {
      refuse("HDF5 takes --compression none or deflate, not ", compression);
    }
    const Lock lock;
    const Handle access = file_access();
    // Attributes beyond 64 KiB need the file format of HDF5 1.8.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    // Sieving would read back the gaps between the rows of each tile.
    check(H5Pset_sieve_buf_size(access, 0));
    file_ = H5Fcreate(request.path.c_str(), H5F_ACC_TRUNC, undated(H5P_FILE_CREATE), access);

    const Handle creation = undated(H5P_DATASET_CREATE);
    check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (deflate && spec.shape.rank() > 0 && spec.bytes() > 0) {
      block = chunk_for(spec);
      const std::vector<hsize_t> chunk(block.begin(), block.end());
      check(H5Pset_chunk(creation, block.rank(), chunk.data()));
      check(H5Pset_shuffle(creation));
      check(H5Pset_deflate(creation, 2));
    } else {
      bytes = spec.bytes();
    }
    const std::string name = request.item.empty() ? "data" : request.item;
    const Handle linking = H5Pcreate(H5P_LINK_CREATE);
    check(H5Pset_create_intermediate_group(linking, 1));
    dataset_ = H5Dcreate2(file_, name.c_str(), native_type(dtype_), make_space(spec.shape), linking,
                          creation, H5P_DEFAULT);
    write_metadata(file_, dataset_, spec);
  }

  void write(const Region& region, const void* data) override {
    if (region.empty()) return;
    const Lock lock;
    check(H5Dwrite(dataset_, native_type(dtype_), make_space(region.size), select(dataset_, region),
                   H5P_DEFAULT, data));
  }

  void finish() override {
    const Lock lock;
    check(H5Fflush(file_, H5F_SCOPE_LOCAL));
    dataset_.close();
    file_.close();
  }

 private:
  DType dtype_;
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
