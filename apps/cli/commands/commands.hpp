// The commands. Each returns its exit status, or throws Error.
#pragma once

#include "session.hpp"

namespace plenor::cli {

int run_operation(const Invocation& invocation, const OperationDescriptor& operation);
/// Checks a call, and gives the words that make the viewer run it.
Words call_for_viewer(const Invocation& invocation, const OperationDescriptor& operation);
int convert(const Invocation& invocation);
int run_pipeline(const Invocation& invocation);
int replay(const Invocation& invocation);
int view(const Invocation& invocation);
int new_plugin(const Invocation& invocation);
int check_plugin(const Invocation& invocation);
int info(const Invocation& invocation);
int list(const Invocation& invocation);
int devices(const Invocation& invocation);
int selftest(const Invocation& invocation);
int tune(const Invocation& invocation);
int help(const Invocation& invocation);

std::vector<Parameter> replay_parameters();

/// Every operation, as a page of Markdown.
void print_reference(const Registry& registry);

struct Command {
  const char* name;
  const char* usage;  ///< what follows the name
  const char* summary;
  int (*run)(const Invocation& invocation);
  std::vector<Parameter> (*parameters)() = nullptr;  ///< for help
};

inline constexpr std::array commands{
    Command{"list", "[--json]", "List the operations and formats, and any rejected plugins", &list},
    Command{"help", "[OP | options | FORMAT]",
            "Show the parameters and an example; with --markdown, those of every operation", &help},
    Command{"devices", "[--json] [--probe]",
            "List the devices, with the indices for --device. --probe tries every driver afresh",
            &devices},
    Command{
        "selftest", "[OP | ENGINE]...",
        "Check the kernels against the host on every device, or those of --device. It takes "
        "--kernels cpu|gpu, --quick, --large 20M, --patience SECONDS, --json, and -o for a report",
        &selftest},
    Command{"tune", "[OP | ENGINE]...",
            "Measure the passes on every device, or those of --device, and store the fastest "
            "kernels and tiles. It takes --json, and --reset to forget them",
            &tune},
    Command{"info", "FILE [--json]", "Show a file's format, shape, type and attributes", &info},
    Command{"convert", "IN -o OUT", "Copy to another format, or refuse if values would be lost",
            &convert},
    Command{"run", "PIPELINE.xml [INPUT]...",
            "Run a pipeline, once or for each input or file of a folder. -o sets its variable "
            "`output`, and --NAME VALUE or --set NAME=VALUE any other",
            &run_pipeline},
    Command{"replay", "FRAMES -o TARGET",
            "Stand in for a camera: send frames at a set rate to a ring in shared memory "
            "(shm:NAME), the standard output (-) or a new folder",
            &replay, &replay_parameters},
    Command{"view", "[FILE]...",
            "Look at files, and run operations, in a window. `plenor view OP INPUT... [OPTION]...` "
            "starts one at once",
            &view},
    Command{"new", "NAME", "Start a plugin in the new folder NAME", &new_plugin},
    Command{"check", "LIBRARY [SAMPLE]...",
            "Test a plugin or a .cl file in a child process, and say what to fix. A format is also "
            "tried on the samples; --lossy lets it change values, and --set OPTION=VALUE gives its "
            "options",
            &check_plugin},
};

}  // namespace plenor::cli
