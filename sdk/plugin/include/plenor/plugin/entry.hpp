// A plugin's entry point. Include it in one source file:
//
//     PLENOR_PLUGIN("acme", plugin) {
//       plugin.add(invert());
//     }
#pragma once

#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "plenor/abi/descriptor_tree.hpp"
#include "plenor/plugin/format.hpp"
#include "plenor/plugin/operation.hpp"

namespace plenor::plugin {
namespace detail {

/// An operation or format with its descriptor lent out for good.
template <class Offer, class Functions>
struct Offered {
  explicit Offered(Offer offered)
      : offer(std::move(offered)), tree(abi::to_tree(offer.descriptor)), view(tree) {
    functions.size = sizeof(functions);
    functions.self = &offer;
    functions.descriptor = view.get();
  }

  Offer offer;
  Attributes tree;
  abi::AttributesView view;
  Functions functions{};
};

inline FileRequest copy(const plenor_file_request* lent) {
  return {lent->host,   lent->path, lent->name, lent->item, abi::copy(lent->options),
          lent->memory, lent};
}

struct OpenReader {
  explicit OpenReader(std::unique_ptr<Reader> opened)
      : reader(std::move(opened)), spec(reader->spec), content(reader->content) {}

  std::unique_ptr<Reader> reader;
  abi::SpecView spec;
  abi::AttributesView content;
};

inline void lend(std::unique_ptr<Reader> reader, plenor_reader* lent) {
  auto open = std::make_unique<OpenReader>(std::move(reader));
  lent->spec = open->spec.get();
  lent->content = open->content.get();
  lent->block = abi::lend(open->reader->block);
  lent->concurrent = open->reader->concurrent ? 1 : 0;
  lent->read = [](void* self, const plenor_region* region, void* data, plenor_error* error) {
    return abi::guard(
        error, [&] { static_cast<OpenReader*>(self)->reader->read(abi::copy(*region), data); });
  };
  lent->close = [](void* self) { delete static_cast<OpenReader*>(self); };
  lent->self = open.release();
}

inline void lend(std::unique_ptr<Writer> writer, plenor_writer* lent) {
  lent->block = abi::lend(writer->block);
  lent->bytes = writer->bytes;
  lent->write = [](void* self, const plenor_region* region, const void* data, plenor_error* error) {
    return abi::guard(error, [&] { static_cast<Writer*>(self)->write(abi::copy(*region), data); });
  };
  lent->write_content = [](void* self, const plenor_attribute* content, plenor_error* error) {
    return abi::guard(error,
                      [&] { static_cast<Writer*>(self)->write_content(abi::copy(content)); });
  };
  lent->finish = [](void* self, plenor_error* error) {
    return abi::guard(error, [&] { static_cast<Writer*>(self)->finish(); });
  };
  lent->close = [](void* self) { delete static_cast<Writer*>(self); };
  lent->self = writer.release();
}

inline std::int32_t probe_format(void* self, const char* path, const std::uint8_t* head,
                                 std::size_t bytes) {
  int confidence = 0;
  abi::ErrorSlot ignored;
  abi::guard(&ignored, [&] {
    confidence = static_cast<Format*>(self)->probe(
        path, std::string_view(reinterpret_cast<const char*>(head), bytes));
  });
  return confidence;
}

inline plenor_status open_format(void* self, const plenor_file_request* request,
                                 plenor_reader* reader, plenor_error* error) {
  return abi::guard(error, [&] { lend(static_cast<Format*>(self)->open(copy(request)), reader); });
}

inline plenor_status create_format(void* self, const plenor_file_request* request,
                                   const plenor_spec* spec, plenor_writer* writer,
                                   plenor_error* error) {
  return abi::guard(error, [&] {
    lend(static_cast<Format*>(self)->create(copy(request), abi::copy(spec)), writer);
  });
}

}  // namespace detail

/// All that one library offers.
class Plugin {
 public:
  Plugin(const char* name, void (*fill)(Plugin&)) {
    fill(*this);
    plugin_ = {sizeof(plugin_),    PLENOR_ABI_VERSION, sizeof(plenor_host), name,
               interfaces_.data(), interfaces_.size()};
  }

  void add(Operation operation) {
    plenor_operation& functions = operations_.emplace_back(std::move(operation)).functions;
    functions.plan = [](void* self, plenor_job* lent, plenor_error* error) {
      return abi::guard(error, [&] {
        Job job(lent);
        static_cast<Operation*>(self)->plan(job);
      });
    };
    add({PLENOR_OPERATION_INTERFACE, 1, &functions});
  }

  void add(Format format) {
    auto& offered = formats_.emplace_back(std::move(format));
    if (offered.offer.probe != nullptr) offered.functions.probe = &detail::probe_format;
    if (offered.offer.open != nullptr) offered.functions.open = &detail::open_format;
    if (offered.offer.create != nullptr) offered.functions.create = &detail::create_format;
    add({PLENOR_FORMAT_INTERFACE, 1, &offered.functions});
  }

  /// Any other interface. Its functions must live as long as the process.
  void add(const plenor_interface& offer) { interfaces_.push_back(offer); }

  const plenor_plugin* get() const { return &plugin_; }

 private:
  std::list<detail::Offered<Operation, plenor_operation>> operations_;
  std::list<detail::Offered<Format, plenor_format>> formats_;
  std::vector<plenor_interface> interfaces_;
  plenor_plugin plugin_{};
};

}  // namespace plenor::plugin

// The Plugin is never destroyed: a host may use it while static objects are torn down.
#define PLENOR_PLUGIN(NAME, PLUGIN)                                                              \
  static void plenor_fill_plugin(::plenor::plugin::Plugin&);                                     \
  extern "C" PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* /*host*/, \
                                                                    plenor_error* error) {       \
    const plenor_plugin* offered = nullptr;                                                      \
    ::plenor::abi::guard(error, [&] {                                                            \
      static const auto* const whole = new ::plenor::plugin::Plugin(NAME, &plenor_fill_plugin);  \
      offered = whole->get();                                                                    \
    });                                                                                          \
    return offered;                                                                              \
  }                                                                                              \
  static void plenor_fill_plugin(::plenor::plugin::Plugin&(PLUGIN))
