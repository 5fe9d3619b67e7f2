#include "commands/selftest_report.hpp"

#include <cmath>
#include <map>

#include "plenor/abi/faults.hpp"
#include "plenor/core/surroundings.hpp"
#include "plenor/core/system.hpp"

namespace plenor::cli {
namespace {

std::size_t count_bad(const std::vector<Finding>& findings) {
  return static_cast<std::size_t>(
      std::count_if(findings.begin(), findings.end(), std::mem_fn(&Finding::is_bad)));
}

std::string indented(const std::string& text) {
  return trim(text).empty() ? "" : "    " + join(split(trim(text), "\n"), "\n    ") + '\n';
}

std::string text_of(const DeviceReport& report) {
  const plenor_device& device = *report.device;
  std::string text =
      concat("\nDevice ", report.index, ": ", device.name, " (", device.platform, ")\n");
  if (*device.unusable != '\0') return concat(text, "  unusable: ", device.unusable, '\n');
  text += concat("  ", kind_name(device), " by ", device.vendor, ", ", device.compute_units,
                 " compute units, ", bytes_text(device.memory), ", groups of up to ",
                 device.largest_group, ", ", bytes_text(device.local_memory), " local\n");
  if (!known_fault(device).empty()) text += concat("  In its probe, ", known_fault(device), ".\n");
  std::map<std::string, int> counts;
  double seconds = 0;
  for (const Finding& finding : report.findings) {
    ++counts[finding.result];
    seconds += finding.seconds;
    if (finding.message.empty() && finding.printed.empty()) continue;
    text += concat("  ", finding.operation, ", ", finding.case_name, ", ", finding.kernels,
                   " kernels: ", finding.result, '\n', indented(finding.message));
    if (!finding.printed.empty()) text += "    The driver printed:\n" + indented(finding.printed);
  }
  return concat(text, "  ", counts["passed"], " passed, ", count_bad(report.findings), " failed, ",
                counts["skipped"], " skipped, ", counts["no kernel"], " ran no kernel, in ",
                std::lround(seconds), " s\n");
}

Attributes tree_of(const DeviceReport& report) {
  const plenor_device& device = *report.device;
  Attributes checks = Attributes::list();
  for (const Finding& finding : report.findings) {
    checks.push_back(Attributes::group({{"operation", finding.operation},
                                        {"case", finding.case_name},
                                        {"kernels", finding.kernels},
                                        {"result", finding.result},
                                        {"message", finding.message},
                                        {"printed", finding.printed},
                                        {"launches", finding.launches},
                                        {"seconds", std::round(1000 * finding.seconds) / 1000}}));
  }
  return Attributes::group({{"index", report.index},
                            {"name", device.name},
                            {"platform", device.platform},
                            {"vendor", device.vendor},
                            {"driver", device.driver},
                            {"kind", kind_name(device)},
                            {"compute_units", device.compute_units},
                            {"memory", device.memory},
                            {"largest_buffer", device.largest_buffer},
                            {"local_memory", device.local_memory},
                            {"largest_group", device.largest_group},
                            {"extensions", device.extensions},
                            {"usable", *device.unusable == '\0'},
                            {"reason", device.unusable},
                            {"fault", known_fault(device)},
                            {"failed", count_bad(report.findings)},
                            {"checks", checks}});
}

}  // namespace

bool Report::passed() const {
  bool checked = false;
  for (const DeviceReport& device : devices) {
    if (count_bad(device.findings) > 0) return false;
    for (const Finding& finding : device.findings) checked = checked || finding.result != "skipped";
  }
  return checked;
}

std::string Report::text() const {
  std::string text = concat("plenor ", version(), " on ", system_name(), ", ", usable_cores(),
                            " cores, ", bytes_text(usable_memory()), '\n');
  for (const std::string& problem : problems) text += problem + '\n';
  for (const DeviceReport& device : devices) text += text_of(device);
  return text + (passed() ? "\nThe self-test passed.\n" : "\nThe self-test FAILED.\n");
}

Attributes Report::tree() const {
  Attributes reports = Attributes::list();
  for (const DeviceReport& device : devices) reports.push_back(tree_of(device));
  return Attributes::group({{"format", "plenor selftest"},
                            {"version", 1},
                            {"plenor", version()},
                            {"system", system_name()},
                            {"cores", usable_cores()},
                            {"memory", usable_memory()},
                            {"passed", passed()},
                            {"problems", problems},
                            {"devices", reports}});
}

}  // namespace plenor::cli
