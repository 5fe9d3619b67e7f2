#include "analyser/output/sinks.hpp"

#include <utility>

#include "values/storages.hpp"

namespace plenor {
namespace {

class HoldingSink : public Sink {
 public:
  explicit HoldingSink(Holder holder) : held_(std::move(holder)) {}

  void save(const Put& put) const override {
    for_each_band([&](const Region& band, std::byte* data, std::size_t bytes, bool copied) {
      if (copied) held_.storage->read(band, data);
      put(data, bytes);
    });
  }

  void restore(const Get& get) override {
    for_each_band([&](const Region& band, std::byte* data, std::size_t bytes, bool copied) {
      get(data, bytes);
      if (copied) held_.storage->write(band, data);
    });
  }

 protected:
  const Holder& held() const { return held_; }

 private:
  template <class Visit>
  void for_each_band(const Visit& visit) const {
    const TileGrid bands = bands_of(held_.dtype, held_.region);
    std::vector<std::byte> copy;
    for (Index i = 0; i < bands.count(); ++i) {
      const std::size_t bytes = byte_size(held_.dtype, bands[i].size);
      std::byte* address = held_.storage->address(bands[i]);
      if (address == nullptr) copy.resize(bytes);
      visit(bands[i], address != nullptr ? address : copy.data(), bytes, address == nullptr);
    }
  }

  Holder held_;
};

class PlacingSink : public HoldingSink {
 public:
  using HoldingSink::HoldingSink;

  std::byte* address(const Region& region) const override {
    return held().storage->address(region);
  }
  Resident* resident_on(const Accelerator& device) const override {
    return Resident::on(device, *held().storage);
  }
  bool ordered() const override { return false; }
  void commit(const Region& region, const void* data) override {
    held().storage->write(region, data);
  }
};

void add_bytes(DType dtype, void* sum, const void* part, std::size_t bytes) {
  visit_dtype(dtype, [&](auto zero) {
    using T = decltype(zero);
    T* to = static_cast<T*>(sum);
    const T* from = static_cast<const T*>(part);
    for (std::size_t i = 0; i < bytes / sizeof(T); ++i) {
      if constexpr (std::is_integral_v<T>) {
        // Without a sign, overflow wraps.
        using Bits = std::make_unsigned_t<T>;
        to[i] = static_cast<T>(static_cast<Bits>(to[i]) + static_cast<Bits>(from[i]));
      } else {
        to[i] += from[i];
      }
    }
  });
}

class AddingSink : public HoldingSink {
 public:
  AddingSink(Holder sum, std::function<void()> on_change)
      : HoldingSink(std::move(sum)), on_change_(std::move(on_change)) {}

  void commit(const Region& region, const void* data) override {
    if (std::byte* total = held().storage->address(held().region)) {
      add_block(total, held().region, data, region);
    } else {
      add_through_file(region, data);
    }
    if (on_change_) on_change_();
  }

 private:
  void add_block(std::byte* total, const Region& part, const void* data,
                 const Region& region) const {
    for_each_shared_run(held().dtype, part, region, [&](auto to, auto from, auto bytes) {
      add_bytes(held().dtype, total + to, static_cast<const std::byte*>(data) + from, bytes);
    });
  }

  /// In pieces, so that the sum needs next to no memory.
  void add_through_file(const Region& region, const void* data) const {
    Shape piece = region.size;
    for (int axis = 0; axis < piece.rank(); ++axis) {
      while (piece[axis] > 1 && piece.volume() > (1 << 15)) piece[axis] = divide_up(piece[axis], 2);
    }
    std::vector<std::byte> total(byte_size(held().dtype, piece));
    const TileGrid pieces(region, piece);
    for (Index i = 0; i < pieces.count(); ++i) {
      held().storage->read(pieces[i], total.data());
      add_block(total.data(), pieces[i], data, region);
      held().storage->write(pieces[i], total.data());
    }
  }

  std::function<void()> on_change_;
};

class ReducingSink : public HoldingSink {
 public:
  ReducingSink(const Node& node, std::size_t output, Holder total)
      : HoldingSink(std::move(total)), node_(node), output_(output) {}

  void commit(const Region& region, const void* data) override {
    if (region != held().region) fail("a reduced output must be written whole");
    if (std::exchange(first_, false)) return held().storage->write(region, data);
    abi::call(node_.pass.reduce, node_.pass.self, output_, held().storage->address(region), data);
  }

  void restore(const Get& get) override {
    HoldingSink::restore(get);
    first_ = false;
  }

 private:
  const Node& node_;
  std::size_t output_;
  bool first_ = true;
};

class AppendingSink : public Sink {
 public:
  explicit AppendingSink(Attributes& table) : table_(table) {}

  void commit(const Region& /*region*/, const void* data) override {
    table_.append_rows(*static_cast<const Attributes*>(data));
  }
  void save(const Put& put) const override { put_text(put, packed_rows(table_)); }
  void restore(const Get& get) override { table_ = unpacked_rows(get_text(get), table_); }

 private:
  Attributes& table_;
};

class AbsentFileSink : public Sink {
 public:
  explicit AbsentFileSink(const Shape& block) : block_(block) {}

  bool ordered() const override { return block_.rank() > 0; }
  Shape block() const override { return block_; }
  bool is_file() const override { return true; }
  void commit(const Region& /*region*/, const void* /*data*/) override {}

 private:
  Shape block_;
};

}  // namespace

std::shared_ptr<Sink> placing_sink(Holder holder) {
  return std::make_shared<PlacingSink>(std::move(holder));
}

std::shared_ptr<Sink> adding_sink(Holder sum, std::function<void()> on_change) {
  return std::make_shared<AddingSink>(std::move(sum), std::move(on_change));
}

std::shared_ptr<Sink> reducing_sink(const Node& node, std::size_t output, Holder total) {
  return std::make_shared<ReducingSink>(node, output, std::move(total));
}

std::shared_ptr<Sink> appending_sink(Attributes& table) {
  return std::make_shared<AppendingSink>(table);
}

std::shared_ptr<Sink> absent_file_sink(const Shape& block) {
  return std::make_shared<AbsentFileSink>(block);
}

}  // namespace plenor
