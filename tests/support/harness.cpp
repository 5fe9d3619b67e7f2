#include "support/harness.hpp"

#include <fstream>
#include <random>

namespace plenor::test {

namespace fs = std::filesystem;

Registry& registry() {
  static Registry loaded;
  return loaded;
}

Settings on_host(int threads) {
  Settings settings;
  settings.device = "host";
  settings.threads = threads;
  return settings;
}

std::vector<Settings> every_device() {
  std::vector<Settings> all(3, on_host());
  all[1].device = all[2].device = "opencl";
  all[1].kernels = "cpu";
  all[2].kernels = "gpu";
  return all;
}

std::string describe(const Settings& settings) {
  return concat("device ", settings.device, ", kernels ", settings.kernels, ", tile ",
                settings.tile, ", memory ", settings.memory);
}

testing::AssertionResult throws(Status status, const std::string& words,
                                const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.status() == status && message.find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "status " << static_cast<int>(error.status()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Folder::Folder()
    : path_(fs::temp_directory_path() / concat("plenor-test-", std::random_device()())) {
  fs::create_directory(path_);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, const std::string& content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return *this / name;
}

std::vector<std::string> Folder::entries() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace plenor::test
