// Built kernels on disk, for drivers that keep none themselves.
#pragma once

#include "quirks.hpp"

namespace plenor::opencl {

using plugin::System;

/// Thread-safe, and safe between processes.
class KernelCache {
 public:
  /// Nothing for a driver on which it has not been measured to help, unless PLENOR_KERNEL_CACHE
  /// says otherwise. `installation` changes with the driver's files and settings.
  static std::optional<KernelCache> for_device(const System& system, const Description& device,
                                               const std::string& installation);

  /// Not a source that includes a file, which could change behind the cache's back.
  static bool can_hold(std::string_view source);

  /// "" if there is none.
  std::string find(const char* source, const std::string& options) const;
  void keep(const char* source, const std::string& options, const std::string& binary) const;

 private:
  KernelCache(const System& system, std::string device)
      : system_(system), device_(std::move(device)) {}
  std::string key(const char* source, const std::string& options) const;

  System system_;
  std::string device_;
};

}  // namespace plenor::opencl
