#include "files/selection.hpp"

#include "plenor/math/strided.hpp"

namespace plenor {
namespace {

using Spans = std::vector<Slice::Span>;

char upper_case(char letter) {
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

class UnpackedStorage : public Storage {
 public:
  explicit UnpackedStorage(std::shared_ptr<Storage> bits) : bits_(std::move(bits)) {}

  void read(const Region& region, void* data) const override {
    const int last = region.rank() - 1;
    const Region wider = region.with(last, region.start[last] / 8 * 8, region.end(last));
    std::vector<std::uint8_t> packed(byte_size(DType::bit, wider.size));
    bits_->read(wider, packed.data());
    auto* target = static_cast<std::uint8_t*>(data);
    for (std::size_t row = 0; row < packed.size(); row += divide_up(wider.size[last], 8)) {
      for (Index x = region.start[last] % 8; x < wider.size[last]; ++x) {
        *target++ = packed[row + x / 8] >> x % 8 & 1;
      }
    }
  }

 private:
  std::shared_ptr<Storage> bits_;
};

class SelectedStorage : public Storage {
 public:
  SelectedStorage(std::shared_ptr<Storage> source, DType dtype, Spans spans)
      : source_(std::move(source)), dtype_(dtype), spans_(std::move(spans)) {}

  void read(const Region& region, void* data) const override {
    Region wanted;  // with the dropped axes put back
    int kept = 0;
    for (const Slice::Span& span : spans_) {
      wanted.start.push_back(span.keeps_axis ? region.start[kept] : 0);
      wanted.size.push_back(span.keeps_axis ? region.size[kept++] : 1);
    }
    // Steps are taken by reading the box around them, in pieces where that box is large.
    Region piece = wanted;
    int outer = 0;
    while (has_gaps(piece) && (box_around(piece).volume() > 1 << 20 || dtype_ == DType::bit)) {
      piece.size[outer++] = 1;
    }
    auto* target = static_cast<std::byte*>(data);
    for_each_position(wanted, outer, [&](const Shape& position) {
      read_piece({position, piece.size}, target);
      target += byte_size(dtype_, piece.size);
    });
  }

 private:
  Region box_around(Region piece) const {
    for (int axis = 0; axis < piece.rank(); ++axis) {
      piece.start[axis] = spans_[axis].first + piece.start[axis] * spans_[axis].step;
      piece.size[axis] = (piece.size[axis] - 1) * spans_[axis].step + 1;
    }
    return piece;
  }

  bool has_gaps(const Region& piece) const { return box_around(piece).size != piece.size; }

  void read_piece(const Region& piece, std::byte* target) const {
    const Region box = box_around(piece);
    if (!has_gaps(piece)) return source_->read(box, target);
    std::vector<std::byte> all(byte_size(dtype_, box.size));
    source_->read(box, all.data());
    Shape strides = box.size.strides();
    for (int axis = 0; axis < piece.rank(); ++axis) strides[axis] *= spans_[axis].step;
    gather(all.data(), strides, traits(dtype_).bytes, Region::whole(piece.size), target);
  }

  std::shared_ptr<Storage> source_;
  DType dtype_;
  Spans spans_;
};

template <class Item>
std::vector<Item> cut(const std::vector<Item>& all, const Slice::Span& span) {
  std::vector<Item> taken(span.count);
  for (Index i = 0; i < span.count; ++i) taken[i] = all[span.first + i * span.step];
  return taken;
}

/// For an attribute with a text for each entry of an axis.
void follow_names(Attributes& attributes, const char* name, Index extent, const Slice::Span& span) {
  const Attributes& names = attributes[name];
  if (names.type() != Attributes::Type::texts || static_cast<Index>(names.size()) != extent) return;
  if (!span.keeps_axis) return attributes.erase(name);
  attributes.set(name, cut(names.texts(), span));
}

/// Keeps the gaps that lie between the entries taken of the first axis.
void follow_gaps(Attributes& attributes, const Slice::Span& span) {
  if (span.first > 0 || !span.keeps_axis) attributes.erase("first_number");
  Attributes kept;
  for (auto [name, gap] : attributes["gaps"].members()) {
    if (gap["at"].type() != Attributes::Type::integer) return;
    const Index after = gap["at"].integer() - span.first;
    if (after > 0 && divide_up(after, span.step) < span.count) {
      kept.push_back(gap.set("at", divide_up(after, span.step)));
    }
  }
  if (!kept.is_none()) {
    attributes.set("gaps", kept);
  } else if (attributes["gaps"].type() == Attributes::Type::list) {
    attributes.erase("gaps");
    attributes.erase("missing_planes");
  }
}

void follow_channels(Attributes& attributes, Index extent, const Slice::Span& span) {
  follow_names(attributes, "channel_names", extent, span);
  follow_names(attributes, "channel_types", extent, span);
  const bool keeps_last = span.first + (span.count - 1) * span.step == extent - 1;
  if (!keeps_last || span.count == 1) attributes.erase("alpha");
}

/// Cuts an axis's coordinates to the span, and widens its pixel size by the step.
void follow(Attributes& attributes, char letter, Index extent, const Slice::Span& span) {
  if (letter != upper_case(letter)) return;
  const std::string name = lower_case({&letter, 1});
  Attributes pixel_size = attributes["pixel_size"];
  if (span.step > 1 && pixel_size[name].is_number()) {
    attributes.set("pixel_size", pixel_size.set(name, pixel_size[name].real() * span.step));
  }
  if (letter == 'T' && span.step > 1 && attributes["frame_interval"].is_number()) {
    attributes.set("frame_interval", attributes["frame_interval"].real() * span.step);
  }
  Attributes coordinates = attributes["coordinates"];
  if (coordinates[name].type() != Attributes::Type::reals) return;
  const std::vector<double> all = coordinates[name].reals();
  coordinates.erase(name);
  if (span.keeps_axis && static_cast<Index>(all.size()) == extent) {
    coordinates.set(name, cut(all, span));
  }
  attributes.set("coordinates", coordinates);
  if (coordinates.size() == 0) attributes.erase("coordinates");
}

}  // namespace

Value with_axes(const Value& array, std::string_view axes) {
  Spec spec = array.spec();
  if (axes.size() != spec.axes.size()) {
    refuse("--axes ", axes, " has ", axes.size(), " letters, but this is a ", spec);
  }
  // Only beside their capitals do y and x stand for a second sensor.
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const char capital = upper_case(axes[axis]);
    const bool second_sensor =
        (capital == 'Y' || capital == 'X') && axes.find(capital) != std::string::npos;
    spec.axes[axis] = second_sensor ? axes[axis] : capital;
    if (std::string_view("TZCYXQ").find(capital) == std::string::npos ||
        (capital != 'Q' && spec.axes.find(spec.axes[axis]) < axis)) {
      refuse("--axes ", axes,
             ": use each of T, Z, C, Y and X at most once, and Q for any other axis");
    }
  }
  Attributes coordinates;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Attributes& values =
        spec.attributes["coordinates"][lower_case(array.spec().axes.substr(axis, 1))];
    if (!values.is_none()) coordinates.set(lower_case(axes.substr(axis, 1)), values);
  }
  if (!coordinates.is_none()) spec.attributes.set("coordinates", coordinates);
  return array.relabelled(spec);
}

Slice::Slice(std::string_view term) : term_(term) {
  const auto sides = split(term, "=");
  bool valid = sides.size() == 2 && !sides[0].empty() && !sides[1].empty();
  axis_ = sides[0];
  for (const std::string_view number : split(sides.back(), ":")) {
    const std::optional<Index> value = numbers_.emplace_back(parse_number<Index>(number));
    valid = valid && (value || number.empty());
  }
  if (!valid || numbers_.size() > 3) {
    refuse("--select: '", term, "' is not like c=1, z=10:20 or t=0:100:2");
  }
  if (numbers_.size() == 3 && numbers_[2].value_or(1) < 1) {
    refuse("--select ", term, ": the step must be at least 1");
  }
}

std::vector<Slice> Slice::parse(std::string_view terms) {
  std::vector<Slice> slices;
  if (terms.empty()) return slices;
  for (const std::string_view term : split(terms, ",")) slices.push_back(Slice(term));
  return slices;
}

int Slice::axis_in(const Spec& array) const {
  if (const auto number = parse_number<int>(axis_)) {
    return *number >= 0 && *number < array.shape.rank() ? *number : -1;
  }
  if (axis_.size() != 1) return -1;
  return array.axis(axis_[0]) >= 0 ? array.axis(axis_[0]) : array.axis(upper_case(axis_[0]));
}

Slice::Span Slice::span_in(const Spec& array) const {
  const int axis = axis_in(array);
  if (axis < 0) {
    refuse("--select ", term_, ": a ", array, " has no axis '", axis_,
           "'; --axes can rename its axes");
  }
  const Index extent = array.shape[axis];
  const auto place = [&](Index number) { return number < 0 ? number + extent : number; };
  const bool range = numbers_.size() > 1;
  const Index first = place(numbers_[0].value_or(0));
  const Index end = range ? place(numbers_[1].value_or(extent)) : std::min(first, extent) + 1;
  if (first < 0 || end > extent || first >= end) {
    refuse("--select ", term_, " is empty or outside the axis ", array.axes[axis], ", which has ",
           extent, " entries, counted from 0");
  }
  const Index step = std::min(numbers_.size() == 3 ? numbers_[2].value_or(1) : 1, extent);
  return {first, divide_up(end - first, step), step, range};
}

Value select(const Value& array, const std::vector<Slice>& slices) {
  if (slices.empty()) return array;
  const Spec& whole = array.spec();
  Spans spans;
  for (const Index extent : whole.shape) spans.push_back({0, extent});
  std::vector<bool> named(spans.size());
  Attributes attributes = whole.attributes;
  for (const Slice& slice : slices) {
    const Slice::Span span = slice.span_in(whole);
    const int axis = slice.axis_in(whole);
    if (named[axis]) refuse("--select names the axis ", whole.axes[axis], " twice");
    named[axis] = true;
    follow(attributes, whole.axes[axis], whole.shape[axis], spans[axis] = span);
  }

  follow_names(attributes, "files", whole.shape[0], spans.front());
  follow_gaps(attributes, spans.front());
  if (const int c = whole.axis('C'); c >= 0) follow_channels(attributes, whole.shape[c], spans[c]);

  Shape shape;
  std::string axes;
  for (int axis = 0; axis < whole.shape.rank(); ++axis) {
    if (!spans[axis].keeps_axis) continue;
    shape.push_back(spans[axis].count);
    axes += whole.axes[axis];
  }
  const Slice::Span& row = spans.back();
  const bool unpack =
      whole.dtype == DType::bit && (row.first % 8 != 0 || row.step > 1 || !row.keeps_axis);
  const DType dtype = unpack ? DType::uint8 : whole.dtype;
  const auto source = unpack ? std::make_shared<UnpackedStorage>(array.storage()) : array.storage();
  return Value(Spec::array(dtype, shape, axes, attributes),
               std::make_shared<SelectedStorage>(source, dtype, spans))
      .with_origin(array.origin());
}

}  // namespace plenor
