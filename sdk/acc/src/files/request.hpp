// What a format plugin is told about a file.
#pragma once

#include "plenor/acc/host_table.hpp"
#include "plenor/acc/registry.hpp"
#include "plenor/core/parameters.hpp"

namespace plenor {

class FileRequest : public plenor_file_request {
 public:
  struct Names {
    std::string path;
    std::string name;
    std::string item;
  };

  /// Throws Error if the format refuses one of the `given` options that it declares.
  FileRequest(const FormatDescriptor& format, Names names, const Attributes& given,
              std::size_t bytes, Monitor& monitor, const Attributes& from_host = {})
      : plenor_file_request{},
        names_(std::move(names)),
        options_(own_options(format, given, from_host)),
        view_(options_),
        monitor_(monitor) {
    size = sizeof(plenor_file_request);
    host = &host_table();
    path = names_.path.c_str();
    name = names_.name.c_str();
    item = names_.item.c_str();
    options = view_.get();
    memory = bytes;
    warn = [](const plenor_file_request* request, const char* message) {
      static_cast<const FileRequest*>(request)->monitor_.log(Level::warning,
                                                             concat(request->name, ": ", message));
    };
  }

 private:
  static Attributes own_options(const FormatDescriptor& format, const Attributes& given,
                                const Attributes& from_host) {
    Attributes own;
    for (const Parameter& option : format.options) own.set(option.name, given[option.name]);
    own = check_parameters(format.options, own);
    for (const auto& [option, value] : from_host.members()) own.set(option, value);
    return own;
  }

  Names names_;
  Attributes options_;
  abi::AttributesView view_;
  Monitor& monitor_;
};

}  // namespace plenor
