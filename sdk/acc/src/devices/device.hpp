// An accelerator as one Analyser's settings present it.
#pragma once

#include "devices/pool.hpp"
#include "plenor/math/region.hpp"

namespace plenor {

/// Thread-safe.
class Device {
 public:
  /// `kernels` is "auto", "cpu" or "gpu".
  Device(const std::shared_ptr<Accelerator>& accelerator, const std::string& kernels);

  const plenor_device& info() const { return info_; }
  Pool& pool() const { return *pool_; }
  Accelerator& accelerator() const { return pool_->accelerator(); }

  bool is_host() const { return info_.kind == PLENOR_HOST; }
  /// Whether data are copied to it and back. That holds for a CPU too under `--kernels gpu`.
  bool has_own_memory() const { return info_.shares_memory == 0; }
  /// Whether its buffers take none of the host's memory, and so do not count against that budget.
  bool is_discrete() const { return has_own_memory() && info_.kind != PLENOR_CPU; }
  /// Whether tiles of one shape suit both.
  bool is_like(const Device& other) const;

  /// The same accelerator with the "cpu" or "gpu" variant of the kernels.
  Device& with_kernels(const std::string& kernels);

  /// What `plenor tune` found for the sizes of kernels, by name. It must outlive this.
  void use_sizes(const std::map<std::string, Index>& sizes) { sizes_ = &sizes; }
  std::optional<Index> tuned_size(const std::string& name) const {
    const std::map<std::string, Index>* sizes = sizes_;
    return sizes != nullptr && sizes->count(name) > 0 ? std::optional(sizes->at(name))
                                                      : std::nullopt;
  }

  /// It has failed, and gets no more work.
  void retire() { *retired_ = true; }
  bool retired() const { return *retired_; }

 private:
  std::shared_ptr<Pool> pool_;
  plenor_device info_;
  std::shared_ptr<std::atomic<bool>> retired_ = std::make_shared<std::atomic<bool>>(false);
  std::atomic<const std::map<std::string, Index>*> sizes_ = nullptr;
  std::once_flag varied_;
  std::unique_ptr<Device> other_variant_;
};

}  // namespace plenor
