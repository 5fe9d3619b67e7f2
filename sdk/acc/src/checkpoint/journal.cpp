// A checkpoint, as the Analyser sees it.
#include "checkpoint/pass_log.hpp"
#include "jobs/facts.hpp"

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

class FileJournal : public Journal {
 public:
  FileJournal(const Checkpoint& checkpoint, Context& context, Observer& observer)
      : checkpoint_(checkpoint), context_(context), observer_(observer) {}

  void note(const Call& call) override {
    const Identify content = [&](const Value& input) { return checksum_of(input, observer_); };
    note_in(checkpoint_.records(),
            facts_of(call, context_.registry.operation(call.operation), content));
  }
  Index next_serial() override { return ++checkpoint_.records().passes; }
  std::unique_ptr<TaskLog> open(const Task& task) override {
    return std::make_unique<PassLog>(checkpoint_, task, context_, observer_);
  }

 private:
  const Checkpoint& checkpoint_;
  Context& context_;
  Observer& observer_;
};

}  // namespace

const std::string& Checkpoint::path() const { return records_->path(); }

std::unique_ptr<Journal> Checkpoint::journal(Context& context, Observer& observer) const {
  return std::make_unique<FileJournal>(*this, context, observer);
}

}  // namespace plenor
