// A checkpoint, as the Analyser sees it.
#include "checkpoint/pass_log.hpp"

namespace plenor {
namespace {

class FileJournal : public Journal {
 public:
  FileJournal(const Checkpoint& checkpoint, Context& context, Observer& observer)
      : checkpoint_(checkpoint), context_(context), observer_(observer) {}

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

std::unique_ptr<Journal> Checkpoint::journal(Context& context, Observer& observer) const {
  return std::make_unique<FileJournal>(*this, context, observer);
}

}  // namespace plenor
