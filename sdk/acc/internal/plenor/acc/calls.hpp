// Matching what a user names to an operation's descriptor. Each function throws Error with
// Status::wrong_call, and the nearest name where one is misspelt.
#pragma once

#include <string>
#include <vector>

#include "plenor/acc/analyser.hpp"

namespace plenor {

const Input& find_input(const OperationDescriptor& operation, std::string_view name);

/// An empty name means the first.
const Output& find_output(const OperationDescriptor& operation, std::string_view name);

/// Checks that inputs of these names are all that the operation needs, and no more than it takes.
void check_inputs(const OperationDescriptor& operation, const std::vector<std::string>& names);

/// Where an input comes from: a file, or a step of a pipeline.
struct Source {
  std::string input;
  std::string from;
  std::string label{};
};

/// Gives each source its input, and checks them. One whose `input` is empty takes the next free
/// positional input; one whose `input` is no input's name is a labelled one of a repeated input.
std::vector<Source> bind_sources(const OperationDescriptor& operation, std::vector<Source> sources);

/// The first output whose content the format holds, or else the first of a kind that it writes.
const Output& output_for_format(const OperationDescriptor& operation,
                                const FormatDescriptor& format);

/// The targets for one file or folder: `output`, or if that is empty the one that suits the format,
/// and in a folder its companions. Also throws if the path could not be written.
std::vector<Target> targets_for(const Registry& registry, const OperationDescriptor& operation,
                                const std::string& output, const std::string& path);

/// Checks format options against the formats that declare them, and gives them their usual names.
Attributes check_format_options(const Registry& registry, const Attributes& options);

}  // namespace plenor
