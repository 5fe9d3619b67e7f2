#include "checkpoint/replay.hpp"

#include <filesystem>

#include "checkpoint/record_file.hpp"
#include "cluster/ranks.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/streams.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/system.hpp"

namespace plenor {
namespace {

/// What makes a call the same call, each under the name that a message gives it.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// Files are told apart by their names, or else by all that they hold, so that they may be moved.
enum class Identity { by_name, by_content };

std::string checksum_of_file(const std::string& path) {
  return about(path, [&] {
    const File file(path, File::Mode::read);
    return checksum_of_range(file, 0, file.size()).text();
  });
}

std::string checksum_of(const Value& value, Observer& observer) {
  Attributes attributes = value.spec().attributes;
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

Facts facts_of(const Call& call, const OperationDescriptor& operation, Identity files,
               Observer& observer) {
  Facts facts{{"the operation", operation.name}, {"plenor's version", version()}};
  const Attributes parameters = check_parameters(operation.parameters, call.parameters);
  for (const Parameter& parameter : operation.parameters) {
    std::string text = to_string(parameters[parameter.name]);
    std::error_code ignored;
    if (files == Identity::by_content && parameter.type == Parameter::Type::path &&
        std::filesystem::is_regular_file(std::filesystem::u8path(text), ignored)) {
      text = "a file with the checksum " + checksum_of_file(text);
    }
    facts.emplace_back(flag_of(parameter.name), text);
  }
  facts.emplace_back("the list of outputs", join(call.outputs, ", "));
  facts.emplace_back("the number of inputs", to_text(call.arguments.size()));
  for (const Argument& argument : call.arguments) {
    const Value& value = argument.value;
    const std::string name = concat("the input '", argument.input, '\'');
    facts.emplace_back(name,
                       concat(value.spec(), argument.label.empty() ? "" : " as ", argument.label));
    if (value.pending()) {
      // The call that makes it has been noted already.
      facts.emplace_back("the source of " + name,
                         concat("output ", value.output(), " of pass ", value.node()->serial));
    } else if (files == Identity::by_name) {
      facts.emplace_back("the file of " + name, value.origin());
    } else {
      facts.emplace_back("the checksum of " + name, checksum_of(value, observer));
    }
  }
  return facts;
}

void put_facts(const Put& put, const Facts& facts) {
  for (const auto& [name, text] : facts) {
    put_text(put, name);
    put_text(put, text);
  }
}

/// "--z-a is 5, not 0", or "" if `other` gives the same facts.
std::string difference(const Facts& facts, const Get& other) {
  const auto shown = [](const std::string& text) {
    constexpr std::size_t longest = 200;
    return text.empty() ? "unset" : text.size() > longest ? text.substr(0, longest) + "..." : text;
  };
  for (const auto& [name, text] : facts) {
    const std::string other_name = get_text(other);
    const std::string other_text = get_text(other);
    if (other_name != name) return concat(name, " stands in place of ", shown(other_name));
    if (other_text != text) return concat(name, " is ", shown(text), ", not ", shown(other_text));
  }
  return "";
}

void note_in(RecordFile& file, const Facts& facts) {
  const std::optional<RecordFile::Record> record = file.at(file.cursor);
  if (!record) {
    file.end_at(file.cursor);
    file.cursor = file.write(file.cursor, RecordFile::Kind::call,
                             [&](const Put& put) { put_facts(put, facts); });
    return;
  }
  about(file.path(), [&] {
    const std::string other = record->kind == RecordFile::Kind::call
                                  ? difference(facts, file.reader(*record))
                                  : "it has more steps";
    if (!other.empty()) {
      refuse("this checkpoint is from another job: ", other, ". Delete it to start again");
    }
  });
  file.cursor = record->end;
}

}  // namespace

Index next_serial(Workshop& workshop, Observer& observer) {
  if (workshop.ranks() > 1) return ++workshop.passes;
  return observer.checkpoint ? ++observer.checkpoint->records().passes : 0;
}

void require_same_call(const Call& call, Workshop& workshop, Observer& observer) {
  const OperationDescriptor& operation = workshop.registry.operation(call.operation).descriptor;
  if (takes_stream(operation)) {
    refuse(operation.name, " sees its frames once, so it takes no --checkpoint and no cluster");
  }
  if (workshop.ranks() > 1) {
    const Facts facts = facts_of(call, operation, Identity::by_name, observer);
    std::string own;
    put_facts(appending_to(own), facts);
    const std::string first = agreed(topic::call, own, workshop, observer);
    if (const std::string other = difference(facts, taking_from(first)); !other.empty()) {
      refuse("its job is not that of rank 0: ", other, ". Separate jobs need --cluster off");
    }
  }
  if (observer.checkpoint && !workshop.follows()) {
    note_in(observer.checkpoint->records(),
            facts_of(call, operation, Identity::by_content, observer));
  }
}

}  // namespace plenor
