// What stands behind the pointers of host.h, and the reading of a caller's arguments.
#pragma once

#include <atomic>
#include <cstring>

#include "plenor/abi/host.h"
#include "plenor/acc/run.hpp"

namespace plenor::c {

/// A registry, with the lists that are lent out of it.
struct Catalogue {
  explicit Catalogue(const plenor_registry_options& options);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;
  ~Catalogue() { registry.finish_builds(); }

  Registry registry;
  Attributes tree;
  abi::AttributesView view;
  mutable std::once_flag listed;
  mutable std::vector<const plenor_device*> devices;
};

struct Engine {
  Engine(std::shared_ptr<const Catalogue> loaded, const Settings& settings)
      : catalogue(std::move(loaded)), analyser(catalogue->registry, settings) {}

  std::shared_ptr<const Catalogue> catalogue;
  Analyser analyser;
};

using Engines = std::vector<std::shared_ptr<const Engine>>;

struct Handle : plenor_value {
  Handle(Value held, Engines its_makers);

  /// All that it may still need: a pending value holds its inputs, whichever analyser made them.
  const Engines makers;
  const Value value;
  const abi::SpecView spec_view;
  std::optional<abi::AttributesView> content;
  std::atomic<std::size_t> references = 1;
};

/// Runs the body of a function of host.h.
template <class Body>
plenor_status guard(plenor_error* error, const Body& body) noexcept {
  plenor_error ignored{sizeof(ignored), [](plenor_error* /*error*/, const char* /*message*/) {}};
  return abi::guard(error != nullptr && error->set != nullptr ? error : &ignored, body);
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse('`', name, "` is NULL");
  return pointer;
}

/// Where a call hands out its result, which is null until it succeeds.
template <class T>
T*& cleared(T** place, const char* name) {
  return *required(place, name) = nullptr;
}

inline const Handle& handle_of(const plenor_value* value, const char* name) {
  return *static_cast<const Handle*>(required(value, name));
}

/// A caller's array, for a range-based loop.
template <class T>
struct Items {
  Items(const T* items, std::size_t count, const char* name)
      : first(count > 0 ? required(items, name) : nullptr), last(first + count) {}
  const T* begin() const { return first; }
  const T* end() const { return last; }

  const T* first;
  const T* last;
};

/// A caller's struct as this version has it: the fields that an earlier one lacks are zero.
/// `first_size` is where the struct ended in version 1. NULL gives all zeros.
template <class Struct>
Struct copy_sized(const Struct* given, std::size_t first_size, const char* name) {
  Struct copy{};
  if (given == nullptr) return copy;
  constexpr std::size_t beyond_any_version = 4096;
  if (given->size < first_size || given->size > beyond_any_version) {
    refuse('`', name, "` has a size of ", given->size, "; set it to sizeof the struct");
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(given);
  const std::size_t known = std::min(given->size, sizeof(copy));
  if (std::any_of(bytes + known, bytes + given->size, [](auto byte) { return byte != 0; })) {
    refuse('`', name, "` sets a field that needs a newer plenor");
  }
  std::memcpy(&copy, given, known);
  return copy;
}

/// The `first_size` of a struct whose last field in version 1 is `field`.
#define PLENOR_SIZE_UP_TO(Struct, field) (offsetof(Struct, field) + sizeof(Struct::field))

Attributes group_of(const plenor_attribute* members, std::size_t count, const char* name);

/// Copies as much as fits, in whole characters, and ends it with a zero.
void copy_text(std::string_view text, char* to, std::size_t bytes);

}  // namespace plenor::c

struct plenor_registry {
  std::shared_ptr<const plenor::c::Catalogue> catalogue;
};

struct plenor_analyser {
  std::shared_ptr<const plenor::c::Engine> engine;
};

struct plenor_pipeline {
  plenor::Pipeline pipeline;
};
