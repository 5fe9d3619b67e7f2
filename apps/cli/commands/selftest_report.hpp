// What `plenor selftest` found, for people or as JSON.
#pragma once

#include "plenor/acc/registry.hpp"

namespace plenor::cli {

/// One case of one operation, with one variant of the kernels.
struct Finding {
  std::string operation;
  std::string case_name;
  std::string kernels;
  /// "passed", "failed", "crashed" or "hung"; "no kernel" if it agreed but all of it ran on the
  /// host; "skipped" if it fails on the host in the same way.
  std::string result{};
  std::string message{};
  /// What the driver printed meanwhile.
  std::string printed{};
  Index launches = 0;
  double seconds = 0;

  bool is_bad() const { return result == "failed" || result == "crashed" || result == "hung"; }
};

struct DeviceReport {
  std::size_t index;
  const plenor_device* device;
  std::vector<Finding> findings{};
};

struct Report {
  std::vector<DeviceReport> devices;
  /// Why there may be fewer devices and operations than there should.
  std::vector<std::string> problems;

  /// Whether something was checked, and nothing went wrong.
  bool passed() const;
  std::string text() const;
  Attributes tree() const;
};

}  // namespace plenor::cli
