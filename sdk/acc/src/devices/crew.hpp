// The accelerators that one Analyser works with.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "plenor/acc/analyser.hpp"

namespace plenor {

/// An accelerator as the settings present it, with queues to lend. Thread-safe.
class Worker {
 public:
  Worker(std::shared_ptr<Accelerator> accelerator, const Settings& settings);

  Accelerator& accelerator() const { return *accelerator_; }
  const std::shared_ptr<Accelerator>& shared_accelerator() const { return accelerator_; }
  const plenor_device& device() const { return device_; }
  bool is_host() const { return device_.kind == PLENOR_HOST; }

  /// The same accelerator with the "cpu" or "gpu" variant of the kernels.
  Worker& with_kernels(const std::string& kernels);

  /// What `plenor tune` found for the sizes of kernels, by name. It must outlive this.
  void use_sizes(const std::map<std::string, Index>& sizes) { sizes_ = &sizes; }
  std::optional<Index> tuned_size(const std::string& name) const {
    const std::map<std::string, Index>* sizes = sizes_;
    return sizes != nullptr && sizes->count(name) > 0 ? std::optional(sizes->at(name))
                                                      : std::nullopt;
  }

  std::unique_ptr<Queue> borrow_queue();
  /// Only a queue on which nothing has failed is given back.
  void give_back(std::unique_ptr<Queue> queue);

  /// It has failed, and gets no more work.
  void retire() { *retired_ = true; }
  bool retired() const { return *retired_; }

 private:
  std::shared_ptr<Accelerator> accelerator_;
  plenor_device device_;
  std::shared_ptr<std::atomic<bool>> retired_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<Worker> other_variant_;
  std::atomic<const std::map<std::string, Index>*> sizes_ = nullptr;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Queue>> idle_;
};

/// Thread-safe.
class Crew {
 public:
  /// Throws Error if the settings name a device that is not there.
  Crew(const Registry& registry, const Settings& settings);

  Worker& host() { return host_; }
  /// Those for passes that have kernels, best first. With "auto", drivers start at the first call.
  std::vector<Worker*> chosen(Monitor& monitor);
  /// The others that the settings allow, once chosen() has been called.
  std::vector<Worker*> standing_by();
  /// Says once what chosen() would, if that takes no time.
  void warn_of_missing_drivers(Monitor& monitor);
  /// The best that the settings allow in place of those that have failed, or null.
  Worker* stand_in(const std::vector<const Worker*>& failed);

 private:
  /// The first `used` do the work, and the others stand by.
  void enrol(std::vector<std::shared_ptr<Accelerator>> accelerators, std::size_t used,
             bool host_stands_by);

  const Registry& registry_;
  const Settings& settings_;
  Worker host_;
  std::mutex mutex_;
  std::deque<Worker> devices_;
  std::vector<Worker*> roster_;
  std::size_t used_ = 0;
  std::atomic<bool> looked_ = false;
};

}  // namespace plenor
