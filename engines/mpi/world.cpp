#include "world.hpp"

#include <algorithm>
#include <array>

namespace plenor::mpi {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Above every channel, and the highest tag that every MPI has.
constexpr int alarm_tag = 32767;
/// Short enough to be sent without waiting for the receiver. The first byte is the status.
using Alarm = std::array<char, 2048>;
/// Larger messages may move only while both sides keep calling MPI.
constexpr std::size_t small_message = 1 << 16;

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("MPI: ", text.data());
}

void find_place(MPI_Comm group, std::int32_t& rank, std::int32_t& ranks) {
  check(MPI_Comm_rank(group, &rank));
  check(MPI_Comm_size(group, &ranks));
}

}  // namespace

void World::join(plenor_membership& membership) {
  int started = 0;
  check(MPI_Initialized(&started));
  if (started != 0) fail("MPI has been started in this process already");
  int threading = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
  if (threading < MPI_THREAD_SERIALIZED) fail("this MPI was built without support for threads");
  check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  find_place(MPI_COMM_WORLD, membership.rank, membership.ranks);

  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  find_place(machine, membership.local_rank, membership.local_ranks);
  check(MPI_Comm_free(&machine));
  pump_ = std::thread([this] { pump(); });
}

void World::transfer(const std::function<int(MPI_Request*)>& start, std::size_t bytes,
                     const plenor_patience& timeout) {
  std::unique_lock lock(mutex_);
  if (failure_) throw Error(*failure_);
  MPI_Request request = MPI_REQUEST_NULL;
  check(start(&request));
  Waiter waiter{bytes};
  requests_.push_back(request);
  waiters_.push_back(&waiter);
  last_activity_ = Clock::now();
  started_.notify_one();
  while (!waiter.woken.wait_for(lock, 100ms, [&] { return waiter.done || failure_; })) {
    if (timeout.has_run_out(&timeout) != 0) break_down({Status::cancelled, "interrupted"});
  }
  if (!waiter.done) throw Error(*failure_);
}

void World::pump() {
  std::unique_lock lock(mutex_);
  while (true) {
    started_.wait(lock, [&] { return leaving_ || !requests_.empty(); });
    if (leaving_) return;
    try {
      if (test_transfers()) last_activity_ = Clock::now();
      listen_for_alarm();
    } catch (const Error& error) {
      break_down(error);
    }
    const bool moving = std::any_of(waiters_.begin(), waiters_.end(), [](const Waiter* waiter) {
      return waiter->bytes > small_message;
    });
    const Clock::duration quiet = moving ? 0ms : Clock::now() - last_activity_;
    started_.wait_for(lock, std::clamp<Clock::duration>(quiet / 8, 10us, 1ms));
  }
}

bool World::test_transfers() {
  std::vector<int> ended(requests_.size());
  int count = 0;
  check(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count, ended.data(),
                     MPI_STATUSES_IGNORE));
  ended.resize(static_cast<std::size_t>(std::max(count, 0)));
  std::sort(ended.rbegin(), ended.rend());
  for (const int index : ended) {
    waiters_[index]->done = true;
    waiters_[index]->woken.notify_one();
    waiters_.erase(waiters_.begin() + index);
    requests_.erase(requests_.begin() + index);
  }
  return !ended.empty();
}

void World::listen_for_alarm() {
  int raised = 0;
  MPI_Status from;
  check(MPI_Iprobe(MPI_ANY_SOURCE, alarm_tag, MPI_COMM_WORLD, &raised, &from));
  if (raised == 0) return;
  Alarm alarm{};
  check(MPI_Recv(alarm.data(), alarm.size(), MPI_CHAR, from.MPI_SOURCE, alarm_tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE));
  throw Error(static_cast<Status>(alarm[0]), alarm.data() + 1);
}

void World::break_down(const Error& reason) {
  failure_ = reason;
  for (Waiter* waiter : waiters_) waiter->woken.notify_one();
  waiters_.clear();
  requests_.clear();
}

void World::raise_alarm(plenor_status status, const std::string& message) {
  const std::lock_guard lock(mutex_);
  Alarm alarm{static_cast<char>(status)};
  message.copy(alarm.data() + 1, alarm.size() - 2);
  MPI_Send(alarm.data(), alarm.size(), MPI_CHAR, 0, alarm_tag, MPI_COMM_WORLD);
}

void World::leave(const plenor_patience& timeout) {
  transfer([](MPI_Request* request) { return MPI_Ibarrier(MPI_COMM_WORLD, request); }, 0, timeout);
  {
    const std::lock_guard lock(mutex_);
    leaving_ = true;
    started_.notify_one();
  }
  pump_.join();
  check(MPI_Finalize());
}

void World::abort(int exit_status) {
  const std::lock_guard lock(mutex_);
  MPI_Abort(MPI_COMM_WORLD, exit_status);
}

}  // namespace plenor::mpi
