#include "plenor/acc/cluster.hpp"

#include <array>
#include <filesystem>
#include <thread>

#include "cluster/ranks.hpp"
#include "plenor/acc/host_table.hpp"
#include "plenor/core/library.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

std::string find_plugin(const std::string& name) {
  for (const std::string& folder : plugin_folders()) {
    const fs::path transports = fs::u8path(folder) / "cluster";
    std::error_code ignored;
    if (!fs::is_directory(transports, ignored)) continue;
    for (const std::string& library : libraries_in(transports.u8string())) {
      if (fs::u8path(library).stem().u8string() == name) return library;
    }
  }
  refuse("--cluster: there is no plugin '", name,
         "' in a plugin folder's cluster/. 'mpi' is built ",
         "where MPI's headers are (libopenmpi-dev); --cluster off runs each process on its own");
}

const plenor_cluster* load_transport(const std::string& library) {
  auto* const entry =
      reinterpret_cast<plenor_plugin_entry_function*>(load_symbol(library, "plenor_plugin_entry"));
  abi::ErrorSlot error;
  const plenor_plugin* plugin = entry(&host_table(), &error);
  if (plugin == nullptr) fail(error.message());
  if (plugin->abi_version != PLENOR_ABI_VERSION)
    fail("it is for ABI version ", plugin->abi_version);
  for (std::size_t i = 0; i < plugin->interface_count; ++i) {
    const plenor_interface& offered = plugin->interfaces[i];
    if (abi::text(offered.name) == PLENOR_CLUSTER_INTERFACE && offered.version == 1) {
      return static_cast<const plenor_cluster*>(offered.functions);
    }
  }
  fail("it does not offer version 1 of ", PLENOR_CLUSTER_INTERFACE);
}

struct Timeout : plenor_patience {
  explicit Timeout(const Cluster::Stop& given)
      : plenor_patience{sizeof(plenor_patience), &ask}, stop(given) {}

  static std::int32_t ask(const plenor_patience* timeout) {
    return static_cast<const Timeout*>(timeout)->stop() ? 1 : 0;
  }
  const Cluster::Stop& stop;
};

}  // namespace

int Cluster::launched() {
  const bool by_slurm = !environment("PMIX_RANK").empty();
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", by_slurm ? "SLURM_STEP_NUM_TASKS" : ""}) {
    if (const auto ranks = parse_number<int>(environment(name))) return std::max(*ranks, 1);
  }
  return 1;
}

Cluster::Cluster(const std::string& name) {
  const std::string library = find_plugin(name);
  about(library, [&] {
    functions_ = load_transport(library);
    abi::call(functions_->join, functions_->self, &membership_);
    if (membership_.ranks < launched()) {
      fail("it found ", membership_.ranks, " of the ", launched(),
           " ranks: start plenor with the launcher of the MPI that it was built with");
    }
  });
}

void Cluster::leave() {
  const Stop never = [] { return false; };
  announce(topic::end, {}, never);
  const Timeout timeout(never);
  abi::call(functions_->leave, functions_->self, &timeout);
}

void Cluster::report(const Error& failure) const {
  if (rank() == 0) return;
  functions_->raise_alarm(functions_->self, static_cast<plenor_status>(failure.status()),
                          concat("rank ", rank(), ": ", failure.what()).c_str());
  std::this_thread::sleep_for(std::chrono::seconds(5));
}

void Cluster::abort(int exit_status) const {
  functions_->abort(functions_->self, exit_status);
  std::_Exit(exit_status);
}

void Cluster::send(int to, int channel, const void* data, std::size_t bytes,
                   const Stop& stop) const {
  const Timeout timeout(stop);
  abi::call(functions_->send, functions_->self, to, channel, data, bytes, &timeout);
}

void Cluster::receive(int from, int channel, void* data, std::size_t bytes,
                      const Stop& stop) const {
  const Timeout timeout(stop);
  abi::call(functions_->receive, functions_->self, from, channel, data, bytes, &timeout);
}

void Cluster::broadcast(void* data, std::size_t bytes, const Stop& stop) const {
  const Timeout timeout(stop);
  abi::call(functions_->broadcast, functions_->self, data, bytes, &timeout);
}

std::string Cluster::announce(std::int64_t topic, const std::string& text, const Stop& stop) const {
  std::array<std::int64_t, 2> head{topic, static_cast<std::int64_t>(text.size())};
  broadcast(head.data(), sizeof(head), stop);
  if (head[0] != topic) {
    fail("its work differs from that of rank 0. Every rank needs the same options, and an ",
         "operation that stops by the clock cannot be spread");
  }
  std::string announced = text;
  announced.resize(static_cast<std::size_t>(head[1]));
  if (!announced.empty()) broadcast(announced.data(), announced.size(), stop);
  return announced;
}

}  // namespace plenor
