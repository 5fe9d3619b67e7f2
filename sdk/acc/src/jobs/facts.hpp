// What makes a call the same call: for a job that resumes, and for the ranks of a cluster.
#pragma once

#include <optional>

#include "plenor/acc/analyser.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/file.hpp"

namespace plenor {

struct Fact {
  std::string name;  ///< as a message gives it
  std::string text;
  /// Whether a record that lacks this fact may still be of the same call: an earlier release did
  /// not note it, or did not have the parameter, which has its default here.
  bool may_be_unstated = false;
};

using Facts = std::vector<Fact>;

inline constexpr std::string_view version_fact = "plenor's version";

/// Gives the text that stands for the content of a stored input.
using Identify = std::function<std::string(const Value& input)>;

/// Files that parameters name are told apart by all that they hold, so that they may be moved.
Facts facts_of(const Call& call, const OperationEntry& operation, const Identify& identify);

Checksum checksum_of_range(const File& file, std::uint64_t start, std::uint64_t bytes);

/// Reads all of a stored value.
std::string checksum_of(const Value& value, Observer& observer);

/// Of the files that a value was read from. "" if they are not known.
std::string stamp_of(const Value& value);

std::string packed(const Facts& facts);
Facts unpacked_facts(std::string_view bytes);

/// Null if there is none.
const Fact* find_fact(const Facts& facts, std::string_view name);

/// "--z-a is 5, not 0", or "" if `other` is of the same call.
std::string difference(const Facts& facts, const Facts& other);

}  // namespace plenor
