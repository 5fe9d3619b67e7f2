#include "common/dense.hpp"
#include "common/held_warnings.hpp"
#include "common/row_stream.hpp"
#include "datasets.hpp"
#include "metadata.hpp"

namespace plenor::hdf5 {
namespace {

/// Whole chunks, so that each is decoded once, and enough of them to be worth a call.
Shape block_of_chunks(const plugin::FileRequest& request, hid_t creation, const Spec& spec) {
  std::array<hsize_t, Shape::max_rank> chunk{};
  check(H5Pget_chunk(creation, Shape::max_rank, chunk.data()));
  Shape block = spec.shape;
  for (int axis = 0; axis < block.rank(); ++axis) {
    block[axis] = std::max<Index>(1, std::min(block[axis], static_cast<Index>(chunk.at(axis))));
  }
  const std::uint64_t chunk_bytes = byte_size(spec.dtype, block);
  if (H5Pget_nfilters(creation) == 0 && chunk_bytes > request.memory / 4) return {};
  formats::require_memory(request, chunk_bytes, "each of its compressed chunks");
  for (int axis = block.rank() - 1; axis >= 0; --axis) {
    const auto times = static_cast<Index>((1U << 20U) / byte_size(spec.dtype, block));
    if (times > 1)
      block[axis] = std::max<Index>(1, std::min(spec.shape[axis], block[axis] * times));
  }
  return block;
}

/// Data that needs the library: chunked, compact, virtual, or of a type to convert. The file is
/// open only during a read.
class LibraryReader : public plugin::Reader {
 public:
  LibraryReader(plugin::FileRequest request, std::string path, Spec described, const Shape& chunks,
                unsigned mode)
      : request_(std::move(request)), path_(std::move(path)), mode_(mode) {
    spec = std::move(described);
    block = chunks;
  }

  void read(const Region& region, void* data) override {
    if (region.empty()) return;
    const Lock lock;
    const Handle file = H5Fopen(request_.path.c_str(), mode_, file_access());
    const Handle dataset = H5Dopen2(file, path_.c_str(), H5P_DEFAULT);
    const Handle stored = H5Dget_type(dataset);
    const bool boolean = is_boolean(stored);
    check(H5Dread(dataset, boolean ? hid_t{stored} : native_type(spec.dtype),
                  make_space(region.size), select(dataset, region), H5P_DEFAULT, data));
    if (boolean) formats::tidy_booleans(data, region.volume());
  }

 private:
  plugin::FileRequest request_;
  std::string path_;
  unsigned mode_;
};

std::unique_ptr<plugin::Reader> open_dataset(const plugin::FileRequest& request) {
  const Lock lock;
  unsigned mode = 0;
  const Handle file = open_for_reading(request.path, mode);
  const std::string path = choose_dataset(request, file);
  const Handle dataset = H5Dopen2(file, path.c_str(), H5P_DEFAULT);
  const Handle type = H5Dget_type(dataset);
  const Handle space = H5Dget_space(dataset);
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype || H5Sget_simple_extent_type(space) == H5S_NULL) {
    fail("the dataset ", path, " does not hold booleans, integers, or reals of up to 64 bits");
  }
  Spec spec = Spec::array(*dtype, shape_of(space));
  read_metadata(request, dataset, spec);

  const Handle creation = H5Dget_create_plist(dataset);
  require_filters(creation);
  require_sources(dataset);
  const bool behind_a_link = file_name(dataset) != file_name(file);
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset != HADDR_UNDEF && !behind_a_link && H5Dget_storage_size(dataset) == spec.bytes() &&
      !is_boolean(type) && H5Tequal(type, native_type(*dtype)) > 0) {
    // Contiguous data needs no library, and so no lock.
    return std::make_unique<formats::DenseReader>(request, spec, offset);
  }
  const bool chunked = H5Pget_layout(creation) == H5D_CHUNKED;
  return std::make_unique<LibraryReader>(
      request, path, spec, chunked ? block_of_chunks(request, creation, spec) : Shape(), mode);
}

}  // namespace

std::unique_ptr<plugin::Reader> open(const plugin::FileRequest& request) {
  if (request.file().size() == 0) fail("the file is empty");
  const formats::HeldWarnings warnings(request);
  std::unique_ptr<plugin::Reader> reader = open_dataset(warnings.request());
  warnings.pass_on();
  return reader;
}

}  // namespace plenor::hdf5
