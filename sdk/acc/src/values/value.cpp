#include "plenor/acc/value.hpp"

#include "plenor/core/file.hpp"
#include "plenor/core/memory.hpp"
#include "plenor/math/strided.hpp"
#include "values/storages.hpp"

namespace plenor {
namespace {

class DenseStorage : public Storage {
 public:
  DenseStorage(DType dtype, const Region& held, std::shared_ptr<std::byte> data, bool writable)
      : dtype_(dtype), held_(held), data_(std::move(data)), writable_(writable) {}

  void read(const Region& region, void* data) const override {
    copy_shared(dtype_, data_.get(), held_, data, region);
  }
  bool writable() const override { return writable_; }
  void write(const Region& region, const void* data) override {
    copy_shared(dtype_, data, region, data_.get(), held_);
  }
  std::byte* address(const Region& region) const override {
    if (region == held_) return data_.get();
    const Region held = in_bytes(dtype_, held_);
    const Region part = in_bytes(dtype_, region);
    if (!held.contains(part) || !is_contiguous(part, held.size)) return nullptr;
    const Shape strides = held.size.strides();
    return data_.get() + (offset_of(part.start, strides) - offset_of(held.start, strides));
  }
  bool in_memory() const override { return true; }

 private:
  DType dtype_;
  Region held_;
  std::shared_ptr<std::byte> data_;
  bool writable_;
};

class StridedStorage : public Storage {
 public:
  StridedStorage(DType dtype, const Shape& strides, std::shared_ptr<std::byte> data)
      : element_bytes_(traits(dtype).bytes), strides_(strides), data_(std::move(data)) {}

  void read(const Region& region, void* data) const override {
    gather(data_.get(), strides_, element_bytes_, region, data);
  }
  bool writable() const override { return true; }
  void write(const Region& region, const void* data) override {
    scatter(data, data_.get(), strides_, element_bytes_, region);
  }
  bool in_memory() const override { return true; }

 private:
  std::size_t element_bytes_;
  Shape strides_;
  std::shared_ptr<std::byte> data_;
};

class SpilledStorage : public Storage {
 public:
  explicit SpilledStorage(const Spec& spec)
      : dtype_(spec.dtype),
        whole_(Region::whole(spec.shape)),
        file_(File::temporary(spec.bytes())) {}

  void read(const Region& region, void* data) const override {
    for_each_shared_run(dtype_, whole_, region, [&](auto offset, auto at, auto bytes) {
      file_.read(offset, static_cast<std::byte*>(data) + at, bytes);
    });
  }
  bool writable() const override { return true; }
  void write(const Region& region, const void* data) override {
    about("a temporary file", [&] {
      for_each_shared_run(dtype_, whole_, region, [&](auto offset, auto at, auto bytes) {
        file_.write(offset, static_cast<const std::byte*>(data) + at, bytes);
      });
    });
  }

 private:
  DType dtype_;
  Region whole_;
  File file_;
};

void require_table(const Attributes& table) {
  using Type = Attributes::Type;
  for (const auto& [name, column] : table.members()) {
    const Type type = column.type();
    if ((type != Type::integers && type != Type::reals && type != Type::texts) ||
        column.size() != table.rows()) {
      fail("the column '", name, "' is not an array as long as the table's first");
    }
  }
}

}  // namespace

std::shared_ptr<Storage> dense_storage(DType dtype, const Region& region,
                                       std::shared_ptr<std::byte> data, bool writable) {
  return std::make_shared<DenseStorage>(dtype, region, std::move(data), writable);
}

std::shared_ptr<Storage> spilled_storage(const Spec& spec) {
  return std::make_shared<SpilledStorage>(spec);
}

void Storage::write(const Region& /*region*/, const void* /*data*/) {
  fail("the array is read-only");
}

Value Value::zeros(Spec spec) {
  const std::shared_ptr<std::byte> data = MemoryBudget(0).allocate_uncounted(spec.bytes());
  std::memset(data.get(), 0, spec.bytes());
  return wrap(std::move(spec), data.get(), data);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers hand over temporaries
Value Value::wrap(Spec spec, void* data, std::shared_ptr<void> owner, const Shape& strides) {
  std::shared_ptr<std::byte> elements(owner, static_cast<std::byte*>(data));
  std::shared_ptr<Storage> storage;
  if (strides.rank() == 0 || strides == spec.shape.strides()) {
    storage = dense_storage(spec.dtype, Region::whole(spec.shape), std::move(elements));
  } else if (strides.rank() == spec.shape.rank() && spec.dtype != DType::bit) {
    storage = std::make_shared<StridedStorage>(spec.dtype, strides, std::move(elements));
  } else {
    refuse("the strides ", strides, " do not fit a ", spec);
  }
  return {std::move(spec), std::move(storage)};
}

Value Value::map(Spec spec, const std::string& path, std::uint64_t offset, bool writable) {
  if (offset % traits(spec.dtype).bytes != 0) {
    refuse(path, ": the offset ", offset, " is no multiple of the size of a ", spec.dtype);
  }
  auto storage = dense_storage(spec.dtype, Region::whole(spec.shape),
                               map_file(path, offset, spec.bytes(), writable), writable);
  return Value(std::move(spec), std::move(storage)).with_origin(path);
}

Value::Value(Spec spec, std::shared_ptr<Storage> storage)
    : spec_(std::make_shared<const Spec>(std::move(spec))), storage_(std::move(storage)) {}

Value::Value(Spec spec, Attributes content)
    : spec_(std::make_shared<const Spec>(std::move(spec))),
      content_(std::make_shared<const Attributes>(std::move(content))) {
  if (spec_->kind == Kind::array) fail("an array cannot be made of attributes");
  if (spec_->kind == Kind::table) require_table(*content_);
}

Value::Value(Spec spec, std::shared_ptr<Node> node, std::size_t output)
    : spec_(std::make_shared<const Spec>(std::move(spec))),
      node_(std::move(node)),
      output_(output) {}

Value Value::relabelled(Spec spec) const {
  if (spec.kind != spec_->kind || spec.dtype != dtype() || spec.shape != shape()) {
    fail("a ", *spec_, " cannot be relabelled as a ", spec);
  }
  Value value = *this;
  value.spec_ = std::make_shared<const Spec>(std::move(spec));
  return value;
}

Value Value::with_origin(std::string origin) const {
  Value value = *this;
  value.origin_ = std::move(origin);
  return value;
}

const std::shared_ptr<Storage>& Value::storage() const {
  if (!storage_) fail(pending() ? "the value is not computed yet" : "the value is not an array");
  return storage_;
}

const Attributes& Value::content() const {
  if (!content_) fail(pending() ? "the value is not computed yet" : "the value is an array");
  return *content_;
}

void Value::read(const Region& region, void* data) const {
  require_inside(*spec_, region);
  if (!region.empty()) storage()->read(region, data);
}

void require_inside(const Spec& array, const Region& region) {
  // A plugin's or a host's numbers may be so large that the region's end would overflow.
  const auto is_sane = [](const Shape& shape) {
    return std::all_of(shape.begin(), shape.end(), [](Index at) { return at <= max_elements; });
  };
  if (array.kind != Kind::array || !is_sane(region.start) || !is_sane(region.size) ||
      !Region::whole(array.shape).contains(region)) {
    fail("the region of ", region.size, " at (", join(region.start, ", "), ") is outside the ",
         array);
  }
  if (array.dtype == DType::bit && region.rank() > 0 && region.start.back() % 8 != 0) {
    fail("a region of packed bits must start on a whole byte");
  }
}

}  // namespace plenor
