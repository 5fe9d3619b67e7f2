#include "ghost/bucket.hpp"

#include <cmath>

namespace plenor::cpi {
namespace {

std::vector<double> bucket_column(const Attributes& table, const Attributes& chosen,
                                  const std::string& origin) {
  std::vector<std::string> names;
  for (const auto& member : table.members()) names.push_back(member.name);
  if (names.empty()) return {};
  const std::string name = chosen.is_text()    ? chosen.text()
                           : names.size() == 1 ? names[0]
                                               : "bucket";
  if (!table.has(name)) {
    refuse(origin, " has the columns ", join(names, ", "),
           chosen.is_text() ? concat(", and no '", name, '\'') : "",
           ": name the bucket's with --column");
  }
  if (table[name].type() == Attributes::Type::texts) {
    fail(origin, ": the column '", name, "' holds text, not a number for each frame");
  }
  return table[name].numbers();
}

}  // namespace

std::vector<double> read_bucket(plugin::Job& job, const Acquisition& acquisition) {
  const plugin::Value frames = job.input("frames");
  const plugin::Value table = job.input("bucket");
  const std::string origin = table.origin("the bucket");
  const std::vector<double> all =
      bucket_column(job.read_content(table), job.parameter("column"), origin);
  if (static_cast<Index>(all.size()) != frames.shape()[0]) {
    fail(origin, " has ", all.size(), " values, but ", frames.origin(), " has ", frames.shape()[0],
         " frames: a bucket has one for each frame, also with --frames");
  }
  const Index bin = acquisition.a.bin_t;
  std::vector<double> bucket(acquisition.frames);
  Index taken = 0;
  for (const FrameRange& range : acquisition.ranges) {
    for (Index i = 0; i < range.count && taken < acquisition.frames * bin; ++i) {
      const Index frame = range.first + i + acquisition.lag;
      if (!(std::abs(all[frame]) < 1e30)) {
        fail(origin, ": the value for frame ", frame, " is ", all[frame],
             ", and must be a number below 1e30: leave that frame out with --frames");
      }
      bucket[taken++ / bin] += all[frame];
    }
  }
  return bucket;
}

}  // namespace plenor::cpi
