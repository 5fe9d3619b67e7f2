#include "heaps.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include "common/bytes.hpp"
#include "datasets.hpp"

namespace plenor::hdf5 {
namespace {

/// A stored value is its length in 4 bytes, its heap's address in 8, and its number there in 4. A
/// heap and each of its objects have a header of the same size, which ends in 8 bytes of length.
constexpr std::size_t record_bytes = 16;
constexpr const char* record_tag = "plenor heap record";

/// A conversion that leaves the stored records as they are.
herr_t keep_records(hid_t from, hid_t to, H5T_cdata_t* state, std::size_t /*count*/,
                    std::size_t /*stride*/, std::size_t /*background_stride*/, void* /*values*/,
                    void* /*background*/, hid_t /*transfer*/) {
  if (state->command != H5T_CONV_INIT) return 0;
  char* tag = H5Tget_tag(to);
  const bool ours = abi::text(tag) == record_tag && H5Tget_size(from) == record_bytes;
  H5free_memory(tag);
  return ours ? 0 : -1;
}

/// Nothing for a file whose addresses have another size.
std::set<std::uint64_t> heaps_of(hid_t attribute, hid_t type) {
  const Handle record = H5Tcreate(H5T_OPAQUE, record_bytes);
  check(H5Tset_tag(record, record_tag));
  [[maybe_unused]] static const herr_t registered =
      H5Tregister(H5T_PERS_SOFT, record_tag, type, record, keep_records);
  formats::Bytes records(record_bytes *
                         H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  std::set<std::uint64_t> heaps;
  if (records.empty() || H5Aread(attribute, record, records.data()) < 0) return heaps;
  for (std::size_t at = 0; at < records.size(); at += record_bytes) {
    heaps.insert(formats::load_unsigned(&records[at + 4], 8, false));
  }
  heaps.erase(0);
  return heaps;
}

bool is_sound(std::ifstream& file, std::uint64_t start) {
  std::array<char, record_bytes> header{};
  const auto length_at = [&](std::uint64_t offset) {
    file.seekg(static_cast<std::streamoff>(start + offset)).read(header.data(), header.size());
    return file ? formats::load_unsigned(&header[8], 8, false) : 0;
  };
  const std::uint64_t size = length_at(0);
  if (!file || std::string_view(header.data(), 4) != "GCOL") return false;
  for (std::uint64_t at = record_bytes; at + record_bytes <= size;) {
    const std::uint64_t length = length_at(at);
    // Object 0 is the free space, and its length includes its header.
    const bool is_free = header[0] == 0 && header[1] == 0;
    if (!file || length > size - at || (is_free && length < record_bytes)) return false;
    at += is_free ? length : record_bytes + (length + 7) / 8 * 8;
  }
  return true;
}

}  // namespace

void require_sound_heaps(hid_t attribute) {
  const Handle type = H5Aget_type(attribute);
  if (H5Tget_class(type) != H5T_VLEN && H5Tis_variable_str(type) <= 0) return;
  const Handle file = H5Iget_file_id(attribute);
  unsigned mode = 0;
  check(H5Fget_intent(file, &mode));
  // What is being written need not be on the disk yet.
  if (mode != H5F_ACC_RDONLY) return;
  hsize_t user_block = 0;
  check(H5Pget_userblock(Handle(H5Fget_create_plist(file)), &user_block));
  std::ifstream bytes(std::filesystem::u8path(file_name(file)), std::ios::binary);
  for (const std::uint64_t heap : heaps_of(attribute, type)) {
    if (!is_sound(bytes, user_block + heap))
      fail("the HDF5 data is corrupt: a heap of its attributes is damaged");
  }
}

}  // namespace plenor::hdf5
