// Warnings that must wait, or are not wanted.
#pragma once

#include "plenor/plugin/format.hpp"

namespace plenor::formats {

/// Stands in for a request, and keeps what it is warned of.
class HeldWarnings : private plenor_file_request {
 public:
  explicit HeldWarnings(plugin::FileRequest request)
      : plenor_file_request{}, request_(std::move(request)), host_(request_.lent) {
    warn = [](const plenor_file_request* self, const char* message) {
      static_cast<const HeldWarnings*>(self)->messages_.emplace_back(message);
    };
    request_.lent = this;
  }
  HeldWarnings(const HeldWarnings&) = delete;
  HeldWarnings& operator=(const HeldWarnings&) = delete;
  ~HeldWarnings() = default;

  const plugin::FileRequest& request() const { return request_; }
  void pass_on() const {
    for (const std::string& message : messages_) host_->warn(host_, message.c_str());
  }

 private:
  plugin::FileRequest request_;
  const plenor_file_request* host_;
  mutable std::vector<std::string> messages_;
};

}  // namespace plenor::formats
