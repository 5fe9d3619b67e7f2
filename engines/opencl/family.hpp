// Every OpenCL device of the machine. A driver is loaded only when one of its devices is used.
#pragma once

#include <atomic>
#include <deque>

#include "device.hpp"
#include "verdicts.hpp"

namespace plenor::opencl {

/// Thread-safe. It lives as long as the process: see Device.
class Family {
 public:
  explicit Family(const System& system) : system_(system) {}

  const System& system() const { return system_; }

  /// Throws Error, saying how to get a driver, if there is no device.
  const std::vector<const plenor_device*>& list();
  /// Starts a listed device at the first call. Throws Error if it cannot be used.
  Device& device(std::size_t number);

  /// Whether this process is a fork of the one that started a driver. The driver's threads are
  /// then missing, and any call to it may hang.
  bool is_forked() const;
  void require_unforked() const;

 private:
  struct Member {
    Address address;
    Description description;
    std::string installation;
    plenor_device lent{};
    std::atomic<Device*> started = nullptr;
    std::string failure{};
  };

  void find_members();
  Device* start(const Member& member);
  void require_no_clash(const Member& member) const;

  System system_;
  std::optional<Verdicts> verdicts_;
  std::once_flag listed_;
  std::deque<Member> members_;
  std::vector<const plenor_device*> lent_;
  std::string problem_;

  std::mutex start_mutex_;
  std::atomic<std::int64_t> starting_process_ = 0;
  /// A device of each driver that is loaded.
  std::vector<Address> loaded_;
};

}  // namespace plenor::opencl
