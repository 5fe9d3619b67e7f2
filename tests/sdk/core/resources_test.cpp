// Memory and files.
#include "plenor/abi/text_file.hpp"
#include "plenor/core/file.hpp"
#include "plenor/core/memory.hpp"
#include "plenor/core/pending_file.hpp"
#include "support/harness.hpp"

namespace plenor::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

void write_text(const std::string& path, const std::string& text) {
  File(path, File::Mode::create).write(0, text.data(), text.size());
}

TEST(MemoryBudget, CountsAlignedBlocksUntilTheyAreFreed) {
  const MemoryBudget budget(1'000'000);
  for (const std::size_t bytes : {1U, 1000U, 600'000U}) {
    const auto block = budget.allocate(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.get()) % MemoryBudget::alignment, 0U);
    EXPECT_EQ(budget.available(), 1'000'000 - bytes);
  }
  const auto held = budget.reserve(600'000);
  EXPECT_TRUE(throws(Status::out_of_memory, "raise --memory", [&] { budget.allocate(400'001); }));
  EXPECT_EQ(budget.available(), 400'000U);
  EXPECT_EQ(budget.peak(), 600'000U);
}

TEST(MemoryBudget, ReusesAFreedBlock) {
  const MemoryBudget budget(1 << 24);
  *budget.allocate(1 << 20) = std::byte{42};
  EXPECT_EQ(*budget.allocate(1 << 20), std::byte{42});
}

TEST(File, ReadingPastTheEndSaysHowShortItIs) {
  const Folder folder;
  const File file(folder.write("short", "abc"), File::Mode::read);
  std::array<char, 4> data{};
  EXPECT_TRUE(throws(Status::failed, "has 3 bytes, but 5", [&] { file.read(1, data.data(), 4); }));
  EXPECT_TRUE(
      throws(Status::failed, "not enough space", [&] { require_room(folder / "", 1ULL << 60U); }));
}

TEST(PendingFile, ReplacesItsTargetOnlyOnCommit) {
  const Folder folder;
  const std::string target = folder.write("out.txt", "old");
  write_text(PendingFile(target, PendingFile::Type::file).path(), "dropped");
  EXPECT_EQ(folder.entries(), Names{"out.txt"});

  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, folder / "link.txt");
  PendingFile pending(folder / "link.txt", PendingFile::Type::file);
  write_text(pending.path(), "new");
  EXPECT_EQ(read_text_file(target), "old");
  pending.commit();
  EXPECT_EQ(read_text_file(target), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link.txt"));
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(PendingFile, ReplacesAFolderOnlyIfItWroteAllOfIt) {
  const Folder folder;
  const auto write_folder = [&](const char* name) {
    PendingFile pending(folder / "frames/", PendingFile::Type::folder);
    fs::create_directory(pending.path());
    write_text(pending.path() + name, "data");
    pending.commit();
  };
  write_folder("/first.bin");
  write_folder("/second.bin");
  EXPECT_FALSE(fs::exists(folder / "frames/first.bin"));
  folder.write("frames/notes.txt", "mine");
  EXPECT_TRUE(throws(Status::failed, "'notes.txt'", [&] { write_folder("/third.bin"); }));
  EXPECT_TRUE(fs::exists(folder / "frames/second.bin"));
  EXPECT_EQ(folder.entries(), Names{"frames"});
}

TEST(PendingFile, RefusesATargetThatCannotBeWritten) {
  const Folder folder;
  const auto at = [](const std::string& path) {
    return [path] { const PendingFile pending(path, PendingFile::Type::file); };
  };
  EXPECT_TRUE(throws(Status::failed, "does not exist", at(folder / "absent/out.txt")));
  EXPECT_TRUE(throws(Status::failed, "not a file", at(folder / "")));
}

}  // namespace
}  // namespace plenor::test
