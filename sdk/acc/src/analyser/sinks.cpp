#include "analyser/sinks.hpp"

#include <utility>

namespace plenor {
namespace {

class PlacingSink : public Sink {
 public:
  explicit PlacingSink(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  std::byte* address(const Region& region) const override { return storage_->address(region); }
  bool ordered() const override { return false; }
  void commit(const Region& region, const void* data) override { storage_->write(region, data); }

 private:
  std::shared_ptr<Storage> storage_;
};

void add_bytes(DType dtype, void* sum, const void* part, std::size_t bytes) {
  visit_dtype(dtype, [&](auto zero) {
    using T = decltype(zero);
    T* to = static_cast<T*>(sum);
    const T* from = static_cast<const T*>(part);
    for (std::size_t i = 0; i < bytes / sizeof(T); ++i) to[i] += from[i];
  });
}

class AddingSink : public Sink {
 public:
  AddingSink(Value sum, std::function<void()> on_change)
      : sum_(std::move(sum)), on_change_(std::move(on_change)) {}

  void commit(const Region& region, const void* data) override {
    const Region whole = Region::whole(sum_.shape());
    if (std::byte* total = sum_.storage()->address(whole)) {
      add(total, whole, data, region);
    } else {
      add_through_file(region, data);
    }
    on_change_();
  }

 private:
  void add(std::byte* total, const Region& held, const void* data, const Region& region) const {
    for_each_shared_run(sum_.dtype(), held, region, [&](auto to, auto from, auto bytes) {
      add_bytes(sum_.dtype(), total + to, static_cast<const std::byte*>(data) + from, bytes);
    });
  }

  /// In pieces, so that the sum needs next to no memory.
  void add_through_file(const Region& region, const void* data) const {
    Shape piece = region.size;
    for (int axis = 0; axis < piece.rank(); ++axis) {
      while (piece[axis] > 1 && piece.volume() > (1 << 15)) piece[axis] = divide_up(piece[axis], 2);
    }
    std::vector<std::byte> total(byte_size(sum_.dtype(), piece));
    const TileGrid pieces(region, piece);
    for (Index i = 0; i < pieces.count(); ++i) {
      sum_.storage()->read(pieces[i], total.data());
      add(total.data(), pieces[i], data, region);
      sum_.storage()->write(pieces[i], total.data());
    }
  }

  Value sum_;
  std::function<void()> on_change_;
};

class ReducingSink : public Sink {
 public:
  ReducingSink(const Node& node, std::size_t output, Value total)
      : node_(node), output_(output), total_(std::move(total)) {}

  void commit(const Region& region, const void* data) override {
    if (region != Region::whole(total_.shape())) fail("a reduced output must be written whole");
    if (std::exchange(first_, false)) return total_.storage()->write(region, data);
    abi::call(node_.pass.reduce, node_.pass.self, output_, total_.storage()->address(region), data);
  }

 private:
  const Node& node_;
  std::size_t output_;
  Value total_;
  bool first_ = true;
};

class AppendingSink : public Sink {
 public:
  explicit AppendingSink(Attributes& table) : table_(table) {}

  void commit(const Region& /*region*/, const void* data) override {
    table_.append_rows(*static_cast<const Attributes*>(data));
  }

 private:
  Attributes& table_;
};

}  // namespace

std::shared_ptr<Sink> placing_sink(std::shared_ptr<Storage> storage) {
  return std::make_shared<PlacingSink>(std::move(storage));
}

std::shared_ptr<Sink> adding_sink(const Value& sum, std::function<void()> on_change) {
  return std::make_shared<AddingSink>(sum, std::move(on_change));
}

std::shared_ptr<Sink> reducing_sink(const Node& node, std::size_t output, const Value& total) {
  return std::make_shared<ReducingSink>(node, output, total);
}

std::shared_ptr<Sink> appending_sink(Attributes& table) {
  return std::make_shared<AppendingSink>(table);
}

}  // namespace plenor
