// The host's system services, for accelerators. system.h says what each does.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plenor/abi/error.hpp"
#include "plenor/abi/system.h"

namespace plenor::abi {

/// Receives the bytes of one call through the boundary.
class ReceiverSlot : public plenor_receiver {
 public:
  ReceiverSlot() : plenor_receiver{sizeof(plenor_receiver), &store} {}
  const std::string& bytes() const { return bytes_; }

 private:
  static void store(plenor_receiver* receiver, const void* data, std::uint64_t bytes) noexcept {
    static_cast<ReceiverSlot*>(receiver)->bytes_.assign(static_cast<const char*>(data), bytes);
  }
  std::string bytes_;
};

inline void give(plenor_receiver* receiver, std::string_view bytes) {
  receiver->take(receiver, bytes.data(), bytes.size());
}

}  // namespace plenor::abi

namespace plenor::plugin {

/// Cheap to copy, and thread-safe. Failures throw Error.
class System {
 public:
  explicit System(const plenor_host& host)
      : table_(static_cast<const plenor_system*>(host.extension(PLENOR_SYSTEM_EXTENSION, 1))) {
    if (table_ == nullptr || table_->size < sizeof(plenor_system)) fail("it needs a newer plenor");
  }

  std::int64_t process() const { return table_->process(); }

  std::vector<std::string> describe(std::int32_t what) const {
    abi::ReceiverSlot list;
    abi::call(table_->describe, what, &list);
    std::vector<std::string> entries;
    for (std::size_t at = 0; at < list.bytes().size(); at += entries.back().size() + 1) {
      entries.emplace_back(list.bytes().c_str() + at);
    }
    return entries;
  }

  /// "" if it is not set.
  std::string environment(std::string_view name) const {
    const std::string start = concat(name, '=');
    for (const std::string& entry : describe(PLENOR_ENVIRONMENT)) {
      if (entry.rfind(start, 0) == 0) return entry.substr(start.size());
    }
    return {};
  }
  void set_default_environment(const char* name, const std::string& value) const {
    table_->set_default_environment(name, value.c_str());
  }

  void* find_symbol(const std::string& library, const char* symbol) const {
    void* address = nullptr;
    abi::call(table_->find_symbol, library.c_str(), symbol, &address);
    return address;
  }

  /// `name` must be a literal of the plugin's, since its address finds the plugin's file.
  std::string run_isolated(const char* name, const std::string& request, double seconds) const {
    abi::ReceiverSlot answer;
    abi::call(table_->run_isolated, name, name, request.c_str(), seconds, &answer);
    return answer.bytes();
  }

  /// "" if there is no such entry.
  std::string read_cache(const char* section, const std::string& key) const {
    abi::ReceiverSlot content;
    table_->read_cache(section, key.c_str(), &content);
    return content.bytes();
  }
  void write_cache(const char* section, const std::string& key, std::string_view content) const {
    table_->write_cache(section, key.c_str(), content.data(), content.size());
  }

 private:
  const plenor_system* table_;
};

}  // namespace plenor::plugin
