// A TIFF may hold more than an output that takes its place.
#include <set>

#include "common/dense.hpp"
#include "common/held_warnings.hpp"
#include "series.hpp"

namespace plenor::tiff {
namespace {

/// The full-size pages of the file itself that a reading takes, or 0 if there is no such reading.
std::size_t pages_taken(plugin::FileRequest request, const std::string& item, bool& stamped) try {
  request.item = item;
  const Series series = find_series(std::move(request));
  stamped = series.stamped;
  if (series.spec.attributes.has("file_set")) return 0;
  std::set<std::pair<std::uint64_t, std::uint64_t>> distinct;
  for (const Page& page : series.pages) distinct.emplace(page.directory, page.chunks[0].offset);
  return distinct.size();
} catch (const Error&) {
  return 0;
}

}  // namespace

void require_replaceable(const plugin::FileRequest& request) {
  const Attributes& existing = request.options["existing_file"];
  if (!existing.is_text()) return;
  const formats::HeldWarnings unheard(request);
  plugin::FileRequest old = unheard.request();
  old.path = existing.text();
  if (old.file().size() < 8 || !has_signature(formats::read_head(old.file(), 8))) return;

  const Contents contents = about("it is not replaced, since there is no telling what it holds",
                                  [&] { return scan(old.file()); });
  const auto pages =
      static_cast<std::size_t>(std::count_if(contents.pages.begin(), contents.pages.end(),
                                             [](const Page& page) { return !page.preview; }));
  bool stamped = false;
  const std::size_t whole = pages_taken(old, "", stamped);
  // Pages that another program appended are beyond the stamp's shape.
  const bool own = contents.software == "plenor" && whole == pages && stamped;
  if (own || (whole == 1 && pages <= 1)) return;
  const Attributes& read = request.options["items_read"];
  for (const std::string& item : read.size() > 0 ? read.texts() : std::vector<std::string>()) {
    if (pages_taken(old, item, stamped) >= std::max({pages, whole, std::size_t{1}})) return;
  }
  fail(
      "it holds pages that plenor did not write, and that were not all read, so it is not "
      "replaced; write to another file, or remove this one first");
}

}  // namespace plenor::tiff
