#include "probes.hpp"

#include "plenor/math/random.hpp"
#include "plenor/plugin/entry.hpp"

namespace plenor::test {
namespace {

using plugin::Block;
using plugin::Combine;
using plugin::Device;
using plugin::Footprint;
using plugin::Job;
using plugin::Layout;
using plugin::Tile;
using Pixel = std::int32_t;

constexpr const char* source = R"(
kernel void spread(global const int* in, global int* out, long columns, long rows, long in_rows,
                   long first, long reach) {
  const long x = get_global_id(0), y = get_global_id(1), row = y + first;
  if (x >= columns || y >= rows) return;
  out[y * columns + x] = in[row * columns + x] +
                         (row >= reach ? in[(row - reach) * columns + x] : 0) +
                         (row + reach < in_rows ? in[(row + reach) * columns + x] : 0);
}
kernel void add_rows(global const int* in, global int* sums, long columns, long rows) {
  const long x = get_global_id(0);
  for (long y = 0; y < rows && x < columns; ++y) sums[x] += in[y * columns + x];
})";

Layout layout_over(const Shape& domain, std::vector<plugin::PassOutput> outputs) {
  Layout layout;
  layout.label = "probing";
  layout.domain = domain;
  layout.outputs = std::move(outputs);
  return layout;
}

class Spread : public plugin::Pass {
 public:
  Spread(Spec spec, Index reach, Index grain)
      : spec_(std::move(spec)), reach_(reach), grain_(grain) {}

  Layout layout() const override {
    Layout layout = layout_over(spec_.shape, {{spec_}});
    layout.grain = {grain_, 1};
    layout.pullable = layout.has_device_map = true;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.reads(0, region.grown(0, reach_).clipped(spec_.shape));
  }
  void map_host(Tile& tile) const override {
    const Block in = tile.input();
    const Block out = tile.output();
    const Index columns = in.region.size[1];
    const auto all =
        spread_of({in.data<Pixel>(), in.data<Pixel>() + in.region.volume()}, columns, reach_);
    copy_shared(DType::int32, all.data(), in.region, out.data<Pixel>(), out.region);
  }
  void map_device(Tile& tile) const override {
    const Region in = tile.input().region;
    const Region out = tile.region();
    tile.build(source).launch("spread", {out.size[1], out.size[0]}, {8, 2}, tile.input(),
                              tile.output(), out.size[1], out.size[0], in.size[0],
                              out.start[0] - in.start[0], reach_);
  }

 private:
  Spec spec_;
  Index reach_;
  Index grain_;
};

class Columns : public plugin::Pass {
 public:
  Columns(const Shape& shape, bool chunks) : shape_(shape), chunks_(chunks) {}

  Layout layout() const override {
    Layout layout = layout_over(shape_, {{Spec::array(DType::int32, {shape_[1]}),
                                          chunks_ ? Combine::place : Combine::add}});
    layout.chunk_axis = chunks_ ? 0 : -1;
    layout.has_device_map = true;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    footprint.writes(0, {{region.start[1]}, {region.size[1]}});
  }
  void map_host(Tile& tile) const override {
    for_each_chunk(tile, [&](const Block& in, const Block& sums) {
      for (Index i = 0; i < in.region.volume(); ++i) {
        sums.data<Pixel>()[i % in.region.size[1]] += in.data<Pixel>()[i];
      }
    });
  }
  void map_device(Tile& tile) const override {
    for_each_chunk(tile, [&](const Block& in, const Block& sums) {
      const Shape& size = in.region.size;
      tile.build(source).launch("add_rows", size[1], 8, in, sums, size[1], size[0]);
    });
  }

 private:
  void for_each_chunk(Tile& tile, const std::function<void(Block, Block)>& add) const {
    if (!chunks_) return add(tile.input(), tile.output());
    tile.clear(tile.output());
    while (tile.next_chunk()) add(tile.input(), tile.output());
  }

  Shape shape_;
  bool chunks_;
};

class Survey : public plugin::Pass {
 public:
  explicit Survey(const Shape& shape) : shape_(shape) {}

  Layout layout() const override {
    Layout layout = layout_over(shape_, {{Spec::array(DType::int32, {1}), Combine::reduce},
                                         {Spec::table(), Combine::append, rows({})}});
    layout.grain = {1, shape_[1]};
    return layout;
  }
  void map_host(Tile& tile) const override {
    const Pixel* first = tile.input().data<Pixel>();
    const Pixel* last = first + tile.region().volume();
    *tile.output(0).data<Pixel>() = *std::max_element(first, last);
    std::vector<std::int64_t> negatives;
    std::copy_if(first, last, std::back_inserter(negatives), [](Pixel pixel) { return pixel < 0; });
    tile.append(1, rows(negatives));
  }
  void reduce(std::size_t /*output*/, void* total, const void* part) const override {
    *static_cast<Pixel*>(total) =
        std::max(*static_cast<Pixel*>(total), *static_cast<const Pixel*>(part));
  }

 private:
  static Attributes rows(const std::vector<std::int64_t>& values) {
    return Attributes::group({{"value", values}});
  }

  Shape shape_;
};

class Faulty : public plugin::Pass {
 public:
  Faulty(Spec spec, std::string fault) : spec_(std::move(spec)), fault_(std::move(fault)) {}

  Layout layout() const override {
    Layout layout = layout_over(spec_.shape, {{spec_}});
    layout.has_device_map = fault_ == "kernel";
    layout.has_host_map = !layout.has_device_map;
    return layout;
  }
  void footprint(const Region& region, const Device& /*device*/,
                 Footprint& footprint) const override {
    if (fault_ == "footprint") footprint.reads(0, region.grown(0, 1));
  }
  void map_host(Tile& tile) const override {
    if (fault_ == "greed") tile.allocate<char>(1 << 30);
    while (fault_ == "endless") tile.report(0.5);
    if (tile.region().end(0) == spec_.shape[0]) throw std::logic_error("the last tile broke");
    tile.clear(tile.output());
  }
  void map_device(Tile& tile) const override { tile.build("kernel void k() { undeclared_name; }"); }

 private:
  Spec spec_;
  std::string fault_;
};

/// A pass that runs out of memory on large tiles, or whose device fails, as the call asks.
template <class Sound>
class Troubled : public Sound {
 public:
  template <class... Arguments>
  explicit Troubled(const Attributes& parameters, const Arguments&... arguments)
      : Sound(arguments...),
        most_(parameters["most"].integer()),
        failing_row_(parameters["failing_row"].integer()) {}

  void map_host(Tile& tile) const override {
    Sound::map_host(tile);
    check_size(tile);
  }
  void map_device(Tile& tile) const override {
    Sound::map_device(tile);
    check_size(tile);
    if (tile.region().end(0) > failing_row_)
      throw Error(Status::device_failed, "it fell off the bus");
  }

 private:
  void check_size(const Tile& tile) const {
    if (tile.input().region.volume() > most_) throw Error(Status::out_of_memory, "no room");
  }

  Index most_;
  Index failing_row_;
};

void add(plugin::Plugin& plugin, const char* name, std::vector<Parameter> parameters,
         std::function<void(Job&, const plugin::Value&)> plan,
         std::vector<Output> outputs = {{"result", ""}}) {
  OperationDescriptor descriptor;
  descriptor.name = name;
  descriptor.inputs = {{"image", "An int32 image"}};
  descriptor.outputs = std::move(outputs);
  descriptor.parameters = std::move(parameters);
  for (const char* trouble : {"most", "failing_row"}) {
    descriptor.parameters.push_back(Parameter::integer(trouble, "").by_default(max_elements));
  }
  plugin.add({descriptor, [plan = std::move(plan)](Job& job) { plan(job, job.input("image")); }});
}

void fill(plugin::Plugin& plugin) {
  using Image = const plugin::Value&;
  add(plugin, "probe.spread",
      {Parameter::integer("reach", "").by_default(1),
       Parameter::integer("grain", "").by_default(1)},
      [](Job& job, Image image) {
        job.set_output("result", job.add<Troubled<Spread>>({image}, job.parameters(), image.spec(),
                                                           job.parameter("reach").integer(),
                                                           job.parameter("grain").integer()));
      });
  add(plugin, "probe.columns", {Parameter::choice("by", "", {"chunks", "adding"})},
      [](Job& job, Image image) {
        job.set_output("result",
                       job.add<Troubled<Columns>>({image}, job.parameters(), image.shape(),
                                                  job.parameter("by") == "chunks"));
      });
  add(plugin, "probe.survey", {},
      [](Job& job, Image image) {
        const auto results = job.add_pass(
            std::make_unique<Troubled<Survey>>(job.parameters(), image.shape()), {image});
        job.set_output("largest", results[0]);
        job.set_output("negatives", results[1]);
      },
      {{"largest", ""}, {"negatives", "", Kind::table}});
  add(plugin, "probe.twice", {}, [](Job& job, Image image) {
    const plugin::Value once = job.call("probe.spread", {{"image", image}});
    job.publish("result", once);
    job.set_output("result", job.call("probe.spread", {{"image", once}}));
  });
  add(plugin, "probe.faulty", {Parameter::of(Parameter::Type::text, "fault", "")},
      [](Job& job, Image image) {
        const std::string& fault = job.parameter("fault").text();
        if (fault == "recursion") job.call("probe.faulty", {{"image", image}}, job.parameters());
        if (fault != "silence")
          job.set_output("result", job.add<Faulty>({image}, image.spec(), fault));
      });
}

}  // namespace

const Registry& probe_registry() {
  static const plugin::Plugin probes("probe", &fill);
  static const Registry& with_probes = []() -> const Registry& {
    registry().add(*probes.get(), "probes");
    return registry();
  }();
  return with_probes;
}

Value probe_image(Index rows, Index columns, std::uint64_t seed) {
  Random random(seed);
  std::vector<Pixel> pixels(static_cast<std::size_t>(rows * columns));
  for (Pixel& pixel : pixels) pixel = static_cast<Pixel>(random.integer(-5, 1000));
  return array_of({rows, columns}, pixels);
}

Pixels column_sums(const Pixels& pixels, Index columns) {
  Pixels sums(static_cast<std::size_t>(columns));
  for (std::size_t i = 0; i < pixels.size(); ++i) sums[i % sums.size()] += pixels[i];
  return sums;
}

std::vector<Pixel> spread_of(const std::vector<Pixel>& pixels, Index columns, Index reach) {
  std::vector<Pixel> spread = pixels;
  const auto step = static_cast<std::size_t>(reach * columns);
  for (std::size_t i = 0; i + step < pixels.size(); ++i) {
    spread[i] += pixels[i + step];
    spread[i + step] += pixels[i];
  }
  return spread;
}

}  // namespace plenor::test
