// The loaded plugins, and all that they offer.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "plenor/abi/descriptor.hpp"
#include "plenor/acc/accelerator.hpp"

struct plenor_absence;
struct plenor_source;

namespace plenor {

struct OperationEntry {
  OperationDescriptor descriptor;
  std::string plugin;
  std::string path;  ///< of the plugin
  const plenor_operation* functions;
};

struct FormatEntry {
  FormatDescriptor descriptor;
  std::string plugin;
  std::string path;  ///< of the plugin
  const plenor_format* functions;
};

struct SourceEntry {
  SourceDescriptor descriptor;
  std::string plugin;
  std::string path;  ///< of the plugin
  const plenor_source* functions;
};

/// A family of devices, such as "opencl".
struct FamilyEntry {
  std::string name;
  std::string plugin;
  std::string path;  ///< of the plugin
  const plenor_accelerator* functions;
};

struct Rejection {
  std::string path;
  std::string reason;
};

struct Devices {
  /// The host comes first. A device's place here is its index.
  std::vector<std::shared_ptr<Accelerator>> accelerators;
  /// Why a family has no device, and how to get one.
  std::vector<std::string> problems;
};

/// Load first; from then on the const members are thread-safe.
class Registry {
 public:
  /// Loads the plugins installed with the SDK, then those in PLENOR_PATH.
  Registry();
  /// Loads the plugins in these folders only.
  explicit Registry(const std::vector<std::string>& folders);

  /// Loads a library, or a .cl file with its descriptor (docs/kernel-files.md). A plugin that
  /// cannot be used costs only itself: see rejected().
  void load(const std::string& path);
  /// The same for all of them in a folder.
  void load_folder(const std::string& folder);
  /// The same for a plugin inside the host program. It must outlive the registry.
  void add(const plenor_plugin& plugin, const std::string& path);

  const std::deque<OperationEntry>& operations() const { return operations_; }
  const std::deque<FormatEntry>& formats() const { return formats_; }
  const std::deque<SourceEntry>& sources() const { return sources_; }
  const std::deque<FamilyEntry>& families() const { return families_; }
  const std::vector<Rejection>& rejected() const { return rejected_; }

  /// Throws Error with Status::wrong_call, and the nearest name, if there is none.
  const OperationEntry& operation(std::string_view name) const;

  const std::shared_ptr<Accelerator>& host() const { return host_; }
  /// Drivers start at the first call, not before.
  const Devices& devices() const;
  /// Whether it is plain, without starting one, that no driver is installed.
  bool lacks_drivers() const;
  /// Waits for kernel builds that cancelled jobs left behind, which could crash a process as it
  /// exits. Call it once no job is running. It starts no driver.
  void finish_builds() const;

 private:
  std::deque<OperationEntry> operations_;
  std::deque<FormatEntry> formats_;
  std::deque<SourceEntry> sources_;
  std::deque<FamilyEntry> families_;
  std::vector<const plenor_absence*> absences_;
  std::vector<std::shared_ptr<const plenor_plugin>> kernel_files_;
  std::vector<Rejection> rejected_;
  std::vector<std::string> loaded_;
  std::shared_ptr<Accelerator> host_;
  mutable std::once_flag listed_;
  mutable Devices devices_;
};

}  // namespace plenor
