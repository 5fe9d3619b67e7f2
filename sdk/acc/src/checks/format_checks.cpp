#include <filesystem>
#include <future>

#include "checks/trial_arrays.hpp"
#include "plenor/abi/text_file.hpp"
#include "plenor/acc/plugin_checks.hpp"
#include "plenor/core/file.hpp"
#include "plenor/math/random.hpp"

namespace plenor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_read = std::size_t{16} << 20U;

/// Notes whether a writer got as far as asking for data: before that, a failure is a refusal.
class WatchedStorage : public Storage {
 public:
  explicit WatchedStorage(Value array) : array_(std::move(array)) {}
  void read(const Region& region, void* data) const override {
    was_read = true;
    array_.read(region, data);
  }

  mutable std::atomic<bool> was_read = false;

 private:
  Value array_;
};

class FormatChecker {
 public:
  FormatChecker(const Registry& registry, const FormatEntry& entry, FormatTrial trial)
      : registry_(registry), entry_(entry), format_(entry.descriptor), trial_(std::move(trial)) {}

  void check_descriptor() const {
    if (format_.summary.empty()) fail("set the descriptor's `summary`");
    if (format_.extensions.empty()) fail("set the descriptor's `extensions`");
    for (const std::string& extension : format_.extensions) {
      if (extension != "/" &&
          (extension.rfind('.', 0) != 0 || extension != lower_case(extension))) {
        fail("write the extension '", extension, "' in lower case, with its dot");
      }
      if (format_.writes.empty()) continue;
      const FormatEntry& chosen = format_for_output(registry_, path_for("any", extension));
      if (&chosen != &entry_) fail(chosen.descriptor.name, " writes ", extension, " already");
    }
    for (const Parameter& option : format_.options) {
      if (option.summary.empty()) fail("set the `summary` of the option '", option.name, '\'');
      if (option.required())
        fail("make the option '", option.name, "' optional, or give a default");
    }
  }

  void check_round_trips() {
    for (const Spec& spec : specs_of(37, 53)) round_trip(random_array(spec));
    const Attributes table =
        Attributes::group({{"count", std::vector<std::int64_t>{7, -(std::int64_t{1} << 40)}},
                           {"size", std::vector{0.1, -2.5e-7}},
                           {"note", std::vector<std::string>{"a, \"b\"", "\xC2\xB5m"}}});
    const Attributes tree =
        Attributes::group({{"note", "a < b"}, {"inner", Attributes::group({{"size", 0.1}})}});
    round_trip(Value(Spec::table(), table));
    round_trip(Value(Spec::tree(), tree));
    if (format_.writes.empty()) throw NotTried("it only reads");
    if (accepted_.empty()) throw NotTried("it refuses every trial value, such as " + refusal_);
  }

  void check_odd_sizes() {
    bool tried = false;
    for (const Shape& size : {Shape{1, 1}, Shape{1, 67}, Shape{35, 1}, Shape{259, 17}}) {
      for (const Spec& spec : specs_of(size[0], size[1])) {
        tried = round_trip(random_array(spec)) || tried;
      }
    }
    if (!tried) throw NotTried("it writes none of the trial arrays");
  }

  void check_samples() {
    const std::size_t before = accepted_.size();
    for (const std::string& sample : trial_.samples) {
      const OpenFile file = open(sample);
      if (file.format != &entry_) continue;
      about(sample, [&] {
        const Value whole = load(file.value);
        accepted_.push_back(sample);
        check_regions(sample, whole);
        round_trip(whole);
      });
    }
    if (accepted_.size() == before) throw NotTried("name some of its files after the library");
  }

  /// A shorter file must be refused, or be another array, or still give the right values.
  void check_truncated() {
    for_each_specimen([&](const std::string& path, const std::string& bytes) {
      const Value whole = load(open(path).value);
      const std::size_t size = bytes.size();
      for (const std::size_t length :
           {size - 1, size - size / 8, size / 2, size / 8, size / 64, std::size_t{9}}) {
        const std::optional<Value> cut = try_to_load(path, bytes.substr(0, length));
        if (!cut || whole.spec().kind != Kind::array || cut->shape() != whole.shape()) continue;
        about(concat("a ", whole.spec(), " cut from ", size, " to ", length, " bytes"), [&] {
          require_same(*cut, whole, Region::whole(whole.shape()),
                       "Check the header against the file's size, and fail on a short read");
        });
      }
    });
  }

  /// Any answer but a crash will do.
  void check_damaged() {
    Random random(1);
    for_each_specimen([&](const std::string& path, const std::string& bytes) {
      for (int round = 0; round < 48; ++round) {
        std::string damaged = bytes;
        const std::size_t reach = std::min<std::size_t>(bytes.size(), 32U << (round % 3 * 5));
        const std::array values{'\0', '\x7F', '\xFF', static_cast<char>(random.bits())};
        damaged[random.bits() % reach] = values.at(round % values.size());
        try_to_load(path, damaged);
      }
    });
  }

 private:
  std::string path_for(const std::string& stem, const std::string& extension) const {
    return (fs::u8path(trial_.folder) / fs::u8path(stem + (extension == "/" ? "" : extension)))
        .u8string();
  }

  Analyser analyser(const Shape& tile) const {
    Settings settings;
    settings.device = "host";
    settings.tile = tile;
    return Analyser(registry_, settings);
  }

  OpenFile open(const std::string& path) const {
    Monitor unwatched;
    return Files(registry_, 16 * largest_read).open(path, {trial_.options, "", ""}, unwatched);
  }

  Value load(const Value& value) const {
    Observer unwatched;
    return analyser({}).load(value, unwatched);
  }

  /// The file, or nothing if the format refuses the value.
  std::optional<std::string> save(const Value& value, const Shape& tile) {
    if (std::count(format_.writes.begin(), format_.writes.end(), value.spec().kind) == 0) return {};
    std::string path = path_for(concat(format_.name, ++files_), format_.extensions.at(0));
    const auto watched = std::make_shared<WatchedStorage>(value);
    const bool is_array = value.spec().kind == Kind::array;
    try {
      Observer unwatched;
      analyser(tile).save({{path, "data", is_array ? Value(value.spec(), watched) : value}},
                          trial_.options, unwatched);
    } catch (const Error& error) {
      // A format that narrows what it can has to see the values first.
      if (watched->was_read && tile.rank() > 0) throw;
      if (refusal_.empty()) refusal_ = concat("a ", value.spec(), ": ", error.what());
      return std::nullopt;
    }
    return path;
  }

  /// Whether the format accepts the value.
  bool round_trip(const Value& value) {
    return about(concat("a ", value.spec()), [&] {
      const std::optional<std::string> path = save(value, {});
      if (path) accepted_.push_back(*path);
      if (!path || !format_.reads) return path.has_value();
      const Value back = read_back(*path, value);
      if (value.spec().kind != Kind::array) return true;
      check_regions(*path, back);
      about("written in small tiles", [&] {
        const std::optional<std::string> tiled = save(value, {1, 7, 16});
        if (!tiled) fail("it is refused, though it was accepted whole");
        read_back(*tiled, value);
      });
      return true;
    });
  }

  Value read_back(const std::string& path, const Value& written) const {
    const OpenFile file = open(path);
    if (file.format != &entry_) {
      fail("its file is taken for ", file.format->descriptor.name, "; give it a surer probe");
    }
    Value back = load(file.value);
    const bool is_array = written.spec().kind == Kind::array;
    if (trial_.lossy) return back;
    if (back.spec().kind != written.spec().kind ||
        squeezed(back.shape()) != squeezed(written.shape())) {
      fail("it comes back as a ", back.spec(),
           ". Refuse what the format cannot keep, or pass --lossy");
    }
    if (is_array) {
      require_same(back, written, Region::whole(written.shape()),
                   "Check where regions go in the file, and refuse what the format cannot keep; "
                   "if it is meant to lose detail, pass --lossy");
    } else if (back.content() != written.content()) {
      fail("it comes back as ", back.content(), ", not ", written.content());
    }
    return back;
  }

  /// On two threads, in no order.
  void check_regions(const std::string& path, const Value& whole) const {
    if (whole.spec().kind != Kind::array) return;
    const Value file = open(path).value;
    const auto read_some = [&](std::uint64_t seed) {
      Random random(seed);
      for (int round = 0; round < 6; ++round) {
        const Region region = random_region(whole.spec(), random);
        about(concat("reading ", region.size, " at (", join(region.start, ", "), ')'), [&] {
          require_same(file, whole, region, "That differs from reading the whole array");
        });
      }
    };
    std::future<void> other = std::async(std::launch::async, read_some, 1);
    read_some(2);
    other.get();
  }

  /// The samples, and a few of its own files.
  template <class Visit>
  void for_each_specimen(const Visit& visit) const {
    bool tried = false;
    for (std::size_t i = 0; format_.reads && i < accepted_.size(); ++i) {
      const std::string& path = accepted_[i];
      const bool own = std::count(trial_.samples.begin(), trial_.samples.end(), path) == 0;
      if ((own && i % (accepted_.size() / 4 + 1) != 0) || !fs::is_regular_file(fs::u8path(path))) {
        continue;
      }
      visit(path, read_file_bytes(path, 16 * largest_read));
      tried = true;
    }
    if (!tried) throw NotTried("there is no file that it reads");
  }

  std::optional<Value> try_to_load(const std::string& model, const std::string& bytes) {
    const std::string path =
        path_for(concat("changed", ++files_), fs::u8path(model).extension().u8string());
    File(path, File::Mode::create).write(0, bytes.data(), bytes.size());
    std::optional<Value> loaded;
    try {
      const Value value = open(path).value;
      if (value.spec().bytes() <= std::max(largest_read, 64 * bytes.size())) loaded = load(value);
    } catch (const Error&) {
      loaded.reset();
    }
    fs::remove(fs::u8path(path));
    return loaded;
  }

  const Registry& registry_;
  const FormatEntry& entry_;
  const FormatDescriptor& format_;
  FormatTrial trial_;
  int files_ = 0;
  std::vector<std::string> accepted_;
  std::string refusal_;
};

}  // namespace

std::vector<Check> checks_of(const Registry& registry, const FormatEntry& format,
                             const FormatTrial& trial) {
  const auto checker = std::make_shared<FormatChecker>(registry, format, trial);
  return {{"descriptor", [checker] { checker->check_descriptor(); }},
          {"round trips", [checker] { checker->check_round_trips(); }},
          {"odd sizes", [checker] { checker->check_odd_sizes(); }},
          {"samples", [checker] { checker->check_samples(); }},
          {"truncated files", [checker] { checker->check_truncated(); }},
          {"damaged files", [checker] { checker->check_damaged(); }}};
}

}  // namespace plenor
