// Every OpenCL device of the machine. No driver is loaded until one of them is used.
#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "device.hpp"
#include "probe/verdicts.hpp"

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
    const Verdict* verdict;
    Description description;
    plenor_device lent{};
    std::atomic<Device*> started = nullptr;
    std::string failure{};
  };

  void judge(const std::vector<Driver>& drivers);
  void find_members();
  Device* start(const Member& member);
  void choose_drivers(const Verdict& first);
  Address address_of(const Member& member) const;

  System system_;
  std::optional<Verdicts> verdicts_;
  std::once_flag listed_;
  std::vector<Verdict> drivers_;
  std::deque<Member> members_;
  std::vector<const plenor_device*> lent_;
  std::string problem_;

  std::mutex start_mutex_;
  std::atomic<std::int64_t> starting_process_ = 0;
  /// The loader starts once, so the first device to be used decides which drivers it gets.
  std::vector<const Verdict*> chosen_;
  /// Why each of the other usable ones was left out.
  std::map<const Verdict*, std::string> clashes_;
  bool loader_started_ = false;
};

}  // namespace plenor::opencl
