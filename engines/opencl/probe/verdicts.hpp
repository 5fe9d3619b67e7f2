// Which devices can be used. Probes run in child processes, and their verdicts are kept on disk.
#pragma once

#include "probe/probe.hpp"

namespace plenor::opencl {

struct Verdict {
  Driver driver;
  /// None if the driver's hardware is absent. A driver that cannot even list its devices gets one
  /// unusable device, which stands for them.
  std::vector<Description> devices;
  /// Changes with any of the driver's files, and with its settings in the environment.
  std::string installation;

  /// Of the first device that is usable, if any.
  std::optional<Address> first_usable() const;
};

/// Thread-safe.
class Verdicts {
 public:
  /// Throws Error if PLENOR_PROBE_SECONDS is malformed.
  explicit Verdicts(const System& system);

  /// How long a driver may take to start.
  double seconds() const { return seconds_; }

  /// Throws Error if no process can be started, unless the driver stands for all.
  Verdict on(const Driver& driver) const;
  /// Why `added` cannot share a process with other drivers, or "".
  std::string clash(const std::vector<const Verdict*>& others, const Verdict& added) const;
  void forget(const Driver& driver) const;

 private:
  struct Outcome {
    Findings findings;
    std::string failure;
  };

  Outcome ask(const std::vector<Driver>& drivers, const std::string& request, double seconds) const;
  Findings examine(const Driver& driver) const;
  std::string key(const std::string& request, const std::vector<Driver>& drivers) const;
  std::optional<Findings> recall(const std::string& key) const;
  void remember(const std::string& key, const Findings& findings) const;

  System system_;
  double seconds_;
  std::string machine_;
  std::string settings_;
};

}  // namespace plenor::opencl
