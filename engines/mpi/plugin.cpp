// Carries a cluster's bytes over MPI. It is the only code that links an MPI library.
#include "plenor/plugin/entry.hpp"
#include "world.hpp"

namespace plenor::mpi {
namespace {

World& world(void* self) { return *static_cast<World*>(self); }

/// MPI counts bytes in an int. `start` takes an offset, a count and the request to fill.
template <class Start>
void in_pieces(void* self, std::uint64_t bytes, const plenor_patience* timeout,
               const Start& start) {
  constexpr std::uint64_t largest = 1 << 30;
  for (std::uint64_t done = 0; done < bytes; done += largest) {
    const std::uint64_t count = std::min(largest, bytes - done);
    world(self).transfer(
        [&](MPI_Request* request) { return start(done, static_cast<int>(count), request); }, count,
        *timeout);
  }
}

void join(void* self, plenor_membership* membership) { world(self).join(*membership); }

void send(void* self, std::int32_t rank, std::int32_t channel, const void* data,
          std::uint64_t bytes, const plenor_patience* timeout) {
  in_pieces(self, bytes, timeout, [&](std::uint64_t offset, int count, MPI_Request* request) {
    return MPI_Isend(static_cast<const char*>(data) + offset, count, MPI_BYTE, rank, channel,
                     MPI_COMM_WORLD, request);
  });
}

void receive(void* self, std::int32_t rank, std::int32_t channel, void* data, std::uint64_t bytes,
             const plenor_patience* timeout) {
  in_pieces(self, bytes, timeout, [&](std::uint64_t offset, int count, MPI_Request* request) {
    return MPI_Irecv(static_cast<char*>(data) + offset, count, MPI_BYTE, rank, channel,
                     MPI_COMM_WORLD, request);
  });
}

void broadcast(void* self, void* data, std::uint64_t bytes, const plenor_patience* timeout) {
  in_pieces(self, bytes, timeout, [&](std::uint64_t offset, int count, MPI_Request* request) {
    return MPI_Ibcast(static_cast<char*>(data) + offset, count, MPI_BYTE, 0, MPI_COMM_WORLD,
                      request);
  });
}

void raise_alarm(void* self, plenor_status status, const char* message) {
  world(self).raise_alarm(status, message);
}

void leave(void* self, const plenor_patience* timeout) { world(self).leave(*timeout); }

void abort_job(void* self, std::int32_t exit_status) { world(self).abort(exit_status); }

}  // namespace
}  // namespace plenor::mpi

PLENOR_PLUGIN("mpi", plugin) {
  using namespace plenor::mpi;
  using plenor::abi::guarded;
  // Never destroyed: its thread may outlive main.
  static const plenor_cluster functions{
      sizeof(plenor_cluster), new World(),  guarded<&join>,  guarded<&send>, guarded<&receive>,
      guarded<&broadcast>,    &raise_alarm, guarded<&leave>, &abort_job};
  plugin.add({PLENOR_CLUSTER_INTERFACE, 1, &functions});
}
