#include "jobs/facts.hpp"

#include <filesystem>

#include "analyser/graph/node.hpp"
#include "analyser/output/wire.hpp"
#include "loading/kernel_files/kernel_file.hpp"
#include "plenor/core/file_stamp.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

/// These are facts of their own, since plenor 0.1.0 did not read them from files.
constexpr std::array later_attributes{"alpha", "channel_names", "first_number",
                                      "gaps",  "labels",        "missing_planes"};

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(fs::u8path(path), ignored);
}

/// The file of "FILE" or "FILE:item", or all that are below a folder, sorted.
std::vector<std::string> files_named_by(const std::string& name) {
  for (std::size_t end = name.size(); end > 0 && end != std::string::npos;
       end = name.rfind(':', end - 1)) {
    if (is_file(name.substr(0, end))) return {name.substr(0, end)};
  }
  std::vector<std::string> files;
  std::error_code fault;
  for (fs::recursive_directory_iterator entry(fs::u8path(name), fault), end; !fault && entry != end;
       entry.increment(fault)) {
    if (is_file(entry->path().u8string())) files.push_back(entry->path().u8string());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string checksum_of_file(const std::string& path) {
  return about(path, [&] {
    const File file(path, File::Mode::read);
    return checksum_of_range(file, 0, file.size()).text();
  });
}

std::string checksum_of_files(const std::vector<std::string>& files) {
  Checksum sum;
  for (const std::string& file : files) sum.add_text(checksum_of_file(file));
  return files.empty() ? "" : sum.text();
}

void add_parameter(Facts& facts, const Parameter& parameter, const Attributes& value) {
  const std::string flag = flag_of(parameter.name);
  const std::string text = to_string(value);
  const bool is_path = parameter.type == Parameter::Type::path;
  const Attributes& usual = parameter.default_value;
  const bool by_default = value == (usual.is_none() ? usual : check_parameter(parameter, usual));
  if (is_path && is_file(text)) {
    facts.push_back({flag, "a file with the checksum " + checksum_of_file(text), by_default});
    return;
  }
  facts.push_back({flag, text, by_default});
  // A text may be a value itself or the name of a file, as --weights is.
  if (is_path || (parameter.type == Parameter::Type::text && is_file(text))) {
    facts.push_back({concat("the checksum of the file of ", flag),
                     checksum_of_files(files_named_by(text)), true});
  }
}

void add_argument(Facts& facts, const Argument& argument, const std::string& name,
                  const Identify& identify) {
  const Value& value = argument.value;
  facts.push_back(
      {name, concat(value.spec(), argument.label.empty() ? "" : " as ", argument.label)});
  if (value.pending()) {
    // The call that makes it has been noted already.
    facts.push_back({"the source of " + name,
                     concat("output ", value.output(), " of pass ", value.node()->serial)});
    return;
  }
  facts.push_back({"the checksum of " + name, identify(value)});
  for (const char* attribute : later_attributes) {
    facts.push_back({concat("the attribute '", attribute, "' of ", name),
                     to_string(value.spec().attributes[attribute]), true});
  }
}

/// Takes the first fact of that name out of `facts`. A repeated input gives several of one name.
std::optional<Fact> take(Facts& facts, const std::string& name) {
  const auto found =
      std::find_if(facts.begin(), facts.end(), [&](const Fact& fact) { return fact.name == name; });
  if (found == facts.end()) return std::nullopt;
  Fact fact = std::move(*found);
  facts.erase(found);
  return fact;
}

}  // namespace

Checksum checksum_of_range(const File& file, std::uint64_t start, std::uint64_t bytes) {
  Checksum sum;
  std::vector<std::byte> piece(std::min<std::uint64_t>(bytes, 1 << 20));
  for (std::uint64_t done = 0; done < bytes; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece.size(), bytes - done));
    file.read(start + done, piece.data(), piece.size());
    sum.add(piece.data(), piece.size());
  }
  return sum;
}

Facts facts_of(const Call& call, const OperationEntry& operation, const Identify& identify) {
  const OperationDescriptor& descriptor = operation.descriptor;
  Facts facts{{"the operation", descriptor.name}, {std::string(version_fact), version()}};
  std::vector<std::string> source;
  if (is_kernel_file(operation.path)) {
    source = {operation.path, fs::u8path(operation.path).replace_extension(".xml").u8string()};
    if (!is_file(source.back())) source.pop_back();
  }
  facts.push_back({"the checksum of its kernel file", checksum_of_files(source), true});
  const Attributes parameters = check_parameters(descriptor.parameters, call.parameters);
  for (const Parameter& parameter : descriptor.parameters) {
    add_parameter(facts, parameter, parameters[parameter.name]);
  }
  facts.push_back({"the list of outputs", join(call.outputs, ", ")});
  facts.push_back({"the number of inputs", to_text(call.arguments.size())});
  for (const Argument& argument : call.arguments) {
    add_argument(facts, argument, concat("the input '", argument.input, '\''), identify);
  }
  return facts;
}

std::string checksum_of(const Value& value, Observer& observer) {
  Attributes attributes = value.spec().attributes;
  for (const char* attribute : later_attributes) attributes.erase(attribute);
  // An array that has only those had no group of attributes at all.
  if (attributes.size() == 0 && value.spec().attributes.size() > 0) attributes = {};
  attributes.erase("made_by");
  attributes.erase("files");
  Checksum sum;
  sum.add_text(to_string(attributes));
  if (value.spec().kind != Kind::array) return sum.add_text(to_string(value.content())).text();

  const Monitor::Timed timed(observer, Phase::read);
  const TileGrid bands = bands_of(value.dtype(), Region::whole(value.shape()));
  std::vector<std::byte> band;
  for (Index i = 0; i < bands.count(); ++i) {
    observer.throw_if_cancelled();
    observer.progress("checking the input",
                      static_cast<double>(i) / static_cast<double>(bands.count()));
    band.resize(byte_size(value.dtype(), bands[i].size));
    value.read(bands[i], band.data());
    sum.add(band.data(), band.size());
  }
  return sum.text();
}

std::string stamp_of(const Value& value) {
  std::string name = value.origin();
  // Of a wildcard, the whole folder counts.
  if (const std::size_t wildcard = name.find_first_of("*?"); wildcard != std::string::npos) {
    name = (fs::path(".") / fs::u8path(name.substr(0, wildcard))).parent_path().u8string();
  }
  const std::vector<std::string> files = files_named_by(name);
  Checksum sum;
  sum.add_text(value.origin());
  for (const std::string& file : files) sum.add_text(file_stamp(file));
  return files.empty() ? "" : sum.text();
}

std::string packed(const Facts& facts) {
  std::string bytes;
  for (const Fact& fact : facts) {
    put_text(appending_to(bytes), fact.name);
    put_text(appending_to(bytes), fact.text);
  }
  return bytes;
}

Facts unpacked_facts(std::string_view bytes) {
  std::size_t taken = 0;
  const Get get = [&taken, source = taking_from(bytes)](void* data, std::size_t count) {
    source(data, count);
    taken += count;
  };
  Facts facts;
  while (taken < bytes.size()) facts.push_back({get_text(get), get_text(get)});
  return facts;
}

const Fact* find_fact(const Facts& facts, std::string_view name) {
  for (const Fact& fact : facts) {
    if (fact.name == name) return &fact;
  }
  return nullptr;
}

std::string difference(const Facts& facts, const Facts& other) {
  const auto shown = [](const std::string& text) {
    constexpr std::size_t longest = 200;
    return text.empty() ? "unset" : text.size() > longest ? text.substr(0, longest) + "..." : text;
  };
  Facts left = other;
  for (const Fact& fact : facts) {
    const std::optional<Fact> stated = take(left, fact.name);
    if (stated ? stated->text == fact.text : fact.may_be_unstated) continue;
    return concat(fact.name, " is ", shown(fact.text), ", not ", shown(stated ? stated->text : ""));
  }
  for (const Fact& fact : left) {
    if (!fact.text.empty()) return concat(fact.name, " is unset, not ", shown(fact.text));
  }
  return "";
}

}  // namespace plenor
