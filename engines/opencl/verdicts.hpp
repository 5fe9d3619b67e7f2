// Which devices can be used. Probes run in child processes, and their verdicts are kept on disk.
#pragma once

#include "probe.hpp"

namespace plenor::opencl {

struct Verdict {
  /// None if the driver's hardware is absent. A driver that cannot even list its devices gets one
  /// unusable device, which stands for them.
  std::vector<Description> devices;
  /// Changes with any of the driver's files, and with its settings in the environment.
  std::string installation;
};

/// Thread-safe.
class Verdicts {
 public:
  /// Throws Error if PLENOR_PROBE_SECONDS is malformed.
  explicit Verdicts(const System& system);

  /// How long a driver may take to start.
  double seconds() const { return seconds_; }

  Verdict on(const Driver& driver) const;
  /// Why `added` cannot share a process with the devices of other drivers, or "".
  std::string clash(const std::vector<Address>& started, const Address& added) const;
  void forget(const Driver& driver) const;

 private:
  struct Outcome {
    Findings findings;
    std::string failure;
  };

  Outcome ask(const std::string& request, double seconds) const;
  Findings examine(const Driver& driver) const;
  std::string key(const std::string& request, const std::vector<Address>& devices) const;
  std::optional<Findings> recall(const std::string& key) const;
  void remember(const std::string& key, const Findings& findings) const;

  System system_;
  double seconds_;
  std::string machine_;
  std::string settings_;
};

}  // namespace plenor::opencl
