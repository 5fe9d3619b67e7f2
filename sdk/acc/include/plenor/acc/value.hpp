// Arrays, tables and trees, wherever their data lives.
#pragma once

#include <memory>
#include <string>

#include "plenor/abi/spec.hpp"

namespace plenor {

/// Where an array's elements live. Implement it to feed plenor from anything that can be read by
/// region. Calls may come from many threads at once. A region of bits starts on a whole byte.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Fills `data`, dense and row-major.
  virtual void read(const Region& region, void* data) const = 0;
  virtual bool writable() const { return false; }
  /// The reverse of read, if writable.
  virtual void write(const Region& region, const void* data);
  /// The region's own address if it lies dense in memory, and null otherwise.
  virtual std::byte* address(const Region& /*region*/) const { return nullptr; }
  /// Whether reading is a plain copy from memory.
  virtual bool in_memory() const { return false; }
};

class Node;

/// An array, a table or a tree. Copies share the data, and may be used from many threads.
///
/// A value that an Analyser planned is *pending*: its spec is known, but only an Analyser can give
/// its data. On any other value, read() and content() work directly.
class Value {
 public:
  /// An array of zeros in memory.
  static Value zeros(Spec spec);
  /// An array over the caller's memory, without a copy. `owner` is held as long as it is in use.
  /// Strides are in elements; rank 0 means dense. Packed bits must be dense.
  static Value wrap(Spec spec, void* data, std::shared_ptr<void> owner = {},
                    const Shape& strides = {});
  /// A dense array in a mapped file, from `offset` on. See map_file for the risks.
  static Value map(Spec spec, const std::string& path, std::uint64_t offset, bool writable);

  Value(Spec spec, std::shared_ptr<Storage> storage);
  /// A table or a tree. Throws Error if a table's columns are not arrays of one length.
  Value(Spec spec, Attributes content);
  Value(Spec spec, std::shared_ptr<Node> node, std::size_t output);

  const Spec& spec() const { return *spec_; }
  const Shape& shape() const { return spec_->shape; }
  DType dtype() const { return spec_->dtype; }
  /// The file that it came from, or "".
  const std::string& origin() const { return origin_; }
  bool pending() const { return node_ != nullptr; }

  /// The same data with other axes and attributes. Throws Error if anything else differs.
  Value relabelled(Spec spec) const;
  Value with_origin(std::string origin) const;

  /// These throw Error if the value is pending or of another kind.
  const std::shared_ptr<Storage>& storage() const;
  const Attributes& content() const;
  /// Copies a region out, dense. Throws Error if it is not inside the array.
  void read(const Region& region, void* data) const;

  /// For the Analyser: what computes a pending value.
  const std::shared_ptr<Node>& node() const { return node_; }
  std::size_t output() const { return output_; }

 private:
  std::shared_ptr<const Spec> spec_;
  std::string origin_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<const Attributes> content_;
  std::shared_ptr<Node> node_;
  std::size_t output_ = 0;
};

/// Throws Error unless `region` lies inside the array, and starts on a whole byte.
void require_inside(const Spec& array, const Region& region);

}  // namespace plenor
