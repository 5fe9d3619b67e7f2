// The files of one save, which appear together or not at all.
#pragma once

#include <list>

#include "analyser/output/sinks.hpp"
#include "plenor/acc/analyser.hpp"
#include "plenor/core/pending_file.hpp"

namespace plenor {

/// Whether an output path stands for a folder: it has no extension, or ends in a slash.
bool names_folder(const Registry& registry, const std::string& path);

/// Throws Error if one target would overwrite another, however their paths are spelled.
void require_distinct(const Registry& registry, const std::vector<Target>& targets);

/// Throws Error unless the path's format writes values of the output's kind.
void require_kind(const Registry& registry, const std::string& path, const Output& output);

class FileSink;

/// Errors name the file. Files are numbered as they were added.
class OutputFiles {
 public:
  OutputFiles(const Registry& registry, const Files& inputs, const Attributes& format_options,
              const Settings& settings, Observer& observer);

  /// Starts a file for a value of that spec. Throws Error if its format refuses, the disk lacks
  /// room, or the file that is there holds something that would be lost.
  void add(const Target& target, const Spec& spec);
  std::shared_ptr<Sink> sink(std::size_t file) const;
  void write_content(std::size_t file, const Attributes& content) const;
  void finish(std::size_t file) const;
  void commit();

 private:
  struct Pending {
    Pending(const std::string& path, PendingFile::Type type) : name(path), file(path, type) {}
    std::string name;
    PendingFile file;
  };

  const Registry& registry_;
  const Files& inputs_;
  const Attributes& format_options_;
  const Settings& settings_;
  Observer& observer_;
  std::uint64_t promised_bytes_ = 0;
  std::vector<Target> targets_;
  /// Before the sinks, so that writers close before their files are removed.
  std::list<Pending> pending_;
  std::vector<std::shared_ptr<FileSink>> sinks_;
};

}  // namespace plenor
