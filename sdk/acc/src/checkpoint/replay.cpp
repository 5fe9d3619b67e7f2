#include "checkpoint/replay.hpp"

#include "checkpoint/facts.hpp"
#include "checkpoint/record_file.hpp"
#include "cluster/ranks.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/streams.hpp"

namespace plenor {
namespace {

/// Throws Error unless the record is of the same call, which another release may have noted.
void require_noted(RecordFile& file, const RecordFile::Record& record, const Facts& facts) {
  std::string other = "it has more steps";
  if (record.kind == RecordFile::Kind::call) {
    std::string bytes(record.end - record.start, '\0');
    file.reader(record)(bytes.data(), bytes.size());
    Facts noted = unpacked_facts(bytes);
    for (Fact& fact : noted) {
      if (fact.name == version_fact) fact.text = find_fact(facts, version_fact)->text;
    }
    other = difference(facts, noted);
    if (bytes != packed(facts)) file.of_another_release = true;
  }
  if (!other.empty()) {
    refuse("this checkpoint is from another job: ", other, ". Delete it to start again");
  }
}

void note_in(RecordFile& file, const Facts& facts) {
  const std::optional<RecordFile::Record> record = file.at(file.cursor);
  if (record && (record->kind == RecordFile::Kind::call || !file.of_another_release)) {
    about(file.path(), [&] { require_noted(file, *record, facts); });
    file.cursor = record->end;
    return;
  }
  const std::string bytes = packed(facts);
  file.end_at(file.cursor);
  file.cursor = file.write(file.cursor, RecordFile::Kind::call,
                           [&](const Put& put) { put(bytes.data(), bytes.size()); });
}

/// No rank goes on until all have found their facts to be those of rank 0.
void require_as_rank_0(const Facts& facts, Context& context, Observer& observer) {
  const Facts first = unpacked_facts(agreed(topic::call, packed(facts), context, observer));
  if (const std::string other = difference(facts, first); !other.empty()) {
    refuse("its job is not that of rank 0: ", other, ". Every rank must see the same files, and ",
           "separate jobs need --cluster off");
  }
  holds_on_all_ranks(true, context, observer);
}

/// Hundreds of ranks should not each read a large input that they are seen to share.
std::string identity_among_ranks(const Value& input, Context& context, Observer& observer) {
  constexpr std::size_t quickly_read = std::size_t{256} << 20U;
  if (input.spec().kind == Kind::array && input.spec().bytes() > quickly_read) {
    std::string stamp = stamp_of(input);
    const bool same = agreed(topic::call, stamp, context, observer) == stamp && !stamp.empty();
    if (holds_on_all_ranks(same, context, observer)) return stamp;
  }
  return checksum_of(input, observer);
}

}  // namespace

void require_same_call(const Call& call, Context& context, Observer& observer) {
  const OperationEntry& operation = context.registry.operation(call.operation);
  if (takes_stream(operation.descriptor)) {
    refuse(call.operation, " sees its frames once, so it takes no --checkpoint and no cluster");
  }
  if (context.ranks() > 1) {
    // The inputs' sizes decide how they are compared, so those must agree first.
    const Identify nothing = [](const Value& /*input*/) { return ""; };
    const Identify content = [&](const Value& input) {
      return identity_among_ranks(input, context, observer);
    };
    require_as_rank_0(facts_of(call, operation, nothing), context, observer);
    require_as_rank_0(facts_of(call, operation, content), context, observer);
  }
  if (observer.checkpoint && !context.follows()) {
    const Identify content = [&](const Value& input) { return checksum_of(input, observer); };
    note_in(observer.checkpoint->records(), facts_of(call, operation, content));
  }
}

}  // namespace plenor
