#include "handles.hpp"
#include "plenor/acc/calls.hpp"
#include "plenor/acc/streams.hpp"

namespace plenor::c {
namespace {

/// Gives the host's memory back, but only once the wrapping has succeeded.
struct Owner {
  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    if (release != nullptr) release(owner);
  }

  void (*release)(void*) = nullptr;
  void* owner = nullptr;
};

/// What is wrong with a caller's description is the caller's fault.
template <class Body>
auto refusing(const char* name, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Error& error) {
    refuse('`', name, "`: ", error.what());
  }
}

Value wrap(const plenor_array& array, const std::shared_ptr<Owner>& owner) {
  const plenor_spec lent{sizeof(lent), PLENOR_ARRAY, array.dtype,
                         array.shape,  array.axes,   array.attributes};
  const Spec spec = abi::copy(&lent);
  if (spec.bytes() > 0) required(array.data, "data");
  if (reinterpret_cast<std::uintptr_t>(array.data) % traits(spec.dtype).bytes != 0) {
    fail("its data is not aligned to the size of a ", spec.dtype);
  }
  Shape strides;
  for (int axis = 0; array.strides != nullptr && axis < spec.shape.rank(); ++axis) {
    strides.push_back(array.strides[axis]);
  }
  return Value::wrap(spec, array.data, owner, strides);
}

}  // namespace

Handle::Handle(Value held, Engines its_makers)
    : plenor_value{},
      makers(std::move(its_makers)),
      value(std::move(held)),
      spec_view(value.spec()) {
  size = sizeof(plenor_value);
  spec = spec_view.get();
  origin = value.origin().c_str();
  const Kind kind = value.spec().kind;
  if ((kind == Kind::table || kind == Kind::tree) && !value.pending()) {
    content.emplace(value.content());
  }
}

}  // namespace plenor::c

using namespace plenor;
using namespace plenor::c;

plenor_status plenor_value_wrap(const plenor_array* array, plenor_value** value,
                                plenor_error* error) {
  return guard(error, [&] {
    plenor_value*& made = cleared(value, "value");
    const plenor_array given =
        copy_sized(required(array, "array"), PLENOR_SIZE_UP_TO(plenor_array, owner), "array");
    const auto owner = std::make_shared<Owner>();
    made = new Handle(refusing("array", [&] { return wrap(given, owner); }), {});
    owner->release = given.release;
    owner->owner = given.owner;
  });
}

plenor_status plenor_value_make(std::int32_t kind, const plenor_attribute* content,
                                plenor_value** value, plenor_error* error) {
  return guard(error, [&] {
    plenor_value*& made = cleared(value, "value");
    if (kind != PLENOR_TABLE && kind != PLENOR_TREE) refuse("`kind` must be a table or a tree");
    required(content, "content");
    const Spec spec = kind == PLENOR_TABLE ? Spec::table() : Spec::tree();
    made = new Handle(refusing("content", [&] { return Value(spec, abi::copy(content)); }), {});
  });
}

plenor_status plenor_value_open(const plenor_analyser* analyser, const char* path,
                                const plenor_attribute* options, std::size_t option_count,
                                plenor_value** value, plenor_error* error) {
  return guard(error, [&] {
    plenor_value*& made = cleared(value, "value");
    const auto& engine = required(analyser, "analyser")->engine;
    Attributes given = group_of(options, option_count, "options");
    OpenOptions opening{{}, to_string(given["select"]), to_string(given["axes"])};
    given.erase("select");
    given.erase("axes");
    opening.format_options = check_format_options(engine->catalogue->registry, given);
    Monitor unwatched;
    made = new Handle(
        engine->analyser.files().open(required(path, "path"), opening, unwatched).value, {engine});
  });
}

plenor_status plenor_value_stream(const char* address, const plenor_attribute* options,
                                  std::size_t option_count, plenor_value** value,
                                  plenor_error* error) {
  return guard(error, [&] {
    plenor_value*& made = cleared(value, "value");
    made = new Handle(
        stream_at(required(address, "address"), group_of(options, option_count, "options")), {});
  });
}

void plenor_value_retain(plenor_value* value) {
  if (value != nullptr) ++static_cast<Handle*>(value)->references;
}

void plenor_value_release(plenor_value* value) {
  auto* handle = static_cast<Handle*>(value);
  if (handle != nullptr && --handle->references == 0) delete handle;
}

const void* plenor_value_data(const plenor_value* value) {
  if (value == nullptr) return nullptr;
  const Value& array = static_cast<const Handle*>(value)->value;
  if (array.spec().kind != Kind::array || array.pending()) return nullptr;
  return array.storage()->address(Region::whole(array.shape()));
}

const plenor_attribute* plenor_value_content(const plenor_value* value) {
  const auto* handle = static_cast<const Handle*>(value);
  return handle != nullptr && handle->content ? handle->content->get() : nullptr;
}

plenor_status plenor_value_read(const plenor_analyser* analyser, const plenor_value* array,
                                const plenor_region* region, void* data, std::uint64_t bytes,
                                plenor_error* error) {
  return guard(error, [&] {
    const Value& value = handle_of(array, "array").value;
    const Region part = refusing("region", [&] {
      const Region asked = region != nullptr ? abi::copy(*region) : Region::whole(value.shape());
      require_inside(value.spec(), asked);
      return asked;
    });
    const std::size_t needed = byte_size(value.dtype(), part.size);
    if (bytes < needed) refuse("the region needs ", needed, " bytes, and `data` has ", bytes);
    if (needed == 0) return;
    Observer unwatched;
    required(analyser, "analyser")
        ->engine->analyser.read(value, part, required(data, "data"), unwatched);
  });
}
