#include <map>
#include <utility>

#include "devices/accelerators.hpp"
#include "devices/background.hpp"
#include "plenor/abi/faults.hpp"

namespace plenor {
namespace {

class PluginQueue : public Queue {
 public:
  PluginQueue(const plenor_accelerator& family, std::size_t number) : family_(family) {
    abi::call(family.open_queue, family.self, number, &queue_);
  }
  PluginQueue(const PluginQueue&) = delete;
  PluginQueue& operator=(const PluginQueue&) = delete;
  ~PluginQueue() override { family_.close_queue(queue_); }

  Memory allocate(std::size_t bytes, void* host_memory, bool read_only) override {
    void* buffer = nullptr;
    abi::call(family_.allocate, queue_, bytes, host_memory, read_only ? 1 : 0, &buffer);
    return {buffer, [this](void* released) {
              // The host memory behind it is reused next, so no kernel may still be running.
              abi::ErrorSlot error;
              const plenor_status status = abi::guard(&error, [&] { wait(); });
              if (status != PLENOR_OK) late_failure_.emplace(Status{status}, error.message());
              family_.release(released);
            }};
  }
  void expose(void* buffer) override {
    wait();
    abi::call(family_.expose, queue_, buffer);
  }
  void upload(void* buffer, std::size_t offset, const void* data, std::size_t bytes) override {
    abi::call(family_.upload, queue_, buffer, offset, data, bytes);
  }
  void download(void* buffer, std::size_t offset, void* data, std::size_t bytes) override {
    throw_late_failure();
    abi::call(family_.download, queue_, buffer, offset, data, bytes);
  }
  void clear(void* buffer, std::size_t /*bytes*/) override {
    throw_late_failure();
    busy_ = true;
    abi::call(family_.clear, queue_, buffer);
  }
  std::uint64_t group_limit(void* program, const char* kernel) override {
    std::uint64_t limit = 0;
    abi::call(family_.group_limit, queue_, program, kernel, &limit);
    return limit;
  }
  double launch(const plenor_launch& launch) override {
    double compiling = 0;
    throw_late_failure();
    busy_ = true;
    abi::call(family_.launch, queue_, &launch, &compiling);
    return compiling;
  }
  void wait() override {
    throw_late_failure();
    if (std::exchange(busy_, false)) abi::call(family_.wait, queue_);
  }

 private:
  void throw_late_failure() const {
    if (late_failure_) throw Error(*late_failure_);
  }

  const plenor_accelerator& family_;
  void* queue_ = nullptr;
  bool busy_ = false;
  /// Met where nothing may be thrown, and reported by the next command.
  std::optional<Error> late_failure_;
};

class PluginAccelerator : public Accelerator {
 public:
  PluginAccelerator(const plenor_accelerator& family, std::size_t number,
                    const plenor_device& device)
      : family_(family), number_(number), device_(device) {}

  const plenor_device& device() const override { return device_; }
  std::string family() const override { return family_.name; }
  std::unique_ptr<Queue> open_queue() override {
    return std::make_unique<PluginQueue>(family_, number_);
  }

  void start(Monitor& monitor) override {
    if (started_) return;
    try {
      await(starting(), monitor);
    } catch (const Error& error) {
      if (error.status() == Status::cancelled) throw;
    }
    const std::string fault = known_fault(device_);
    if (started_.exchange(true) || fault.empty()) return;
    monitor.log(Level::warning,
                concat(device_.name, " may give wrong results: in its probe, ", fault));
  }

  void* build(const char* source, const char* options, Monitor& monitor) override {
    try {
      return await(building(source, options), monitor);
    } catch (const Error& error) {
      // A compiler that was short of memory, or was hit by a Ctrl-C, may do better next time.
      if (error.status() != Status::cancelled) forget(source, options);
      throw;
    }
  }

  void finish_builds() override {
    const std::lock_guard lock(mutex_);
    if (start_) start_->finish();
    for (const auto& [options, programs] : programs_by_options_) {
      for (const auto& [source, program] : programs) program.finish();
    }
  }

 private:
  using Task = Background<void*>;
  using Programs = std::map<std::string, Task, std::less<>>;

  static void* await(const Task& task, Monitor& monitor) {
    if (task.is_ready()) return task.get(monitor);
    const Monitor::Timed timed(monitor, Phase::build, Phase::compute);
    return task.get(monitor);
  }

  Task starting() {
    const std::lock_guard lock(mutex_);
    if (start_) return *start_;
    return start_.emplace([family = &family_, number = number_]() -> void* {
      const PluginQueue first(*family, number);
      return nullptr;
    });
  }

  Task building(const char* source, const char* options) {
    const std::lock_guard lock(mutex_);
    Programs& programs = programs_by_options_[options];
    const auto found = programs.find(std::string_view(source));
    if (found != programs.end()) return found->second;
    const Task task([family = &family_, number = number_, text = std::string(source),
                     flags = std::string(options)] {
      void* program = nullptr;
      abi::call(family->build, family->self, number, text.c_str(), flags.c_str(), &program);
      return program;
    });
    return programs.emplace(source, task).first->second;
  }

  void forget(const char* source, const char* options) {
    const std::lock_guard lock(mutex_);
    programs_by_options_[options].erase(source);
  }

  const plenor_accelerator& family_;
  std::size_t number_;
  const plenor_device& device_;
  std::atomic<bool> started_ = false;
  std::mutex mutex_;
  std::optional<Task> start_;
  std::map<std::string, Programs> programs_by_options_;
};

}  // namespace

std::shared_ptr<Accelerator> plugin_accelerator(const plenor_accelerator& family,
                                                std::size_t number, const plenor_device& device) {
  return std::make_shared<PluginAccelerator>(family, number, device);
}

}  // namespace plenor
