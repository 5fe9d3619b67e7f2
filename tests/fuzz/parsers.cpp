// How bytes reach each parser.
#include <ctime>
#include <map>

#include "plenor/abi/text_file.hpp"
#include "plenor/acc/checkpoint.hpp"
#include "plenor/acc/conformance.hpp"
#include "plenor/acc/pipeline.hpp"
#include "plenor/acc/tuning.hpp"
#include "plenor/core/checksum.hpp"
#include "plenor/core/parameters.hpp"
#include "plenor/core/xml.hpp"
#include "target.hpp"

namespace plenor::fuzz {
namespace {

namespace fs = std::filesystem;
using Text = const std::string&;

Value open(const Target& target, Text path, const OpenOptions& options = {}) {
  Monitor monitor;
  return target.analyser().files().open(path, options, monitor).value;
}

/// Reads the first and the last corner, which are all of a small array.
void read(const Value& value) {
  if (value.spec().kind != Kind::array || value.shape().volume() == 0) return;
  Region corner = Region::whole(value.shape());
  for (int axis = 0; axis < corner.rank() && corner.volume() > 1 << 16; ++axis) {
    corner.size[axis] = std::max<Index>(1, corner.size[axis] * 8192 / corner.volume() * 8);
  }
  std::vector<std::byte> data(byte_size(value.dtype(), corner.size));
  value.read(corner, data.data());
  if (corner.size == value.shape()) return;
  for (int axis = 0; axis < corner.rank(); ++axis) {
    corner.start[axis] = value.shape()[axis] - corner.size[axis];
  }
  if (value.dtype() == DType::bit) corner.start.back() -= corner.start.back() % 8;
  value.read(corner, data.data());
}

void read_file(const Target& target, Text name, Text bytes) {
  read(open(target, target.write(name, bytes)));
}

Value picture(DType dtype = DType::uint8) { return random_array(Spec::array(dtype, {12, 16})); }

void run(const Target& target, Text operation, std::vector<Argument> arguments,
         std::initializer_list<Attributes::Member> parameters) {
  target.analyser().run({operation, std::move(arguments), Attributes::group(parameters)});
}

/// Sensor files have no header: what is parsed is the list of them. It must stay in the folder.
void sensor_list(const Target& target, Text bytes) {
  const std::string ascii(bytes.begin(), std::find_if(bytes.begin(), bytes.end(), [](char letter) {
                            return letter == '\0' || (letter & 0x80) != 0;
                          }));
  for (std::string_view line : split(ascii, "\r\n")) {
    if (line.substr(0, 1) == "\"") line.remove_prefix(1);
    if (line.find_first_of("/\\") == 0) fail("it leaves the folder");
  }
  for (const char* upwards : {"..", ".*", ".?", ".[", ".\\"}) {
    if (ascii.find(upwards) != std::string::npos) fail("it leaves the folder");
  }
  const std::string frame(256 * 512 / 8, 'U');
  for (const char* name : {"1.bin", "run/2.bin"}) {
    if (!fs::exists(name)) target.write(name, frame);
  }
  read_file(target, "list.txt", ascii);
}

/// Puts the text in a TIFF of six pages of 2 x 4 bytes: ImageJ's keys, OME-XML, JSON and stamps.
void tiff_description(const Target& target, Text bytes) {
  std::string file("II*\0", 4);
  const auto put = [&](std::size_t number, int size) {
    for (int byte = 0; byte < size; ++byte) file += static_cast<char>(number >> (8 * byte));
  };
  const std::size_t length = round_up(static_cast<Index>(bytes.size()) + 6, 2);
  put(8 + length, 4);
  (file += bytes).resize(8 + length);
  const std::array<std::array<std::size_t, 4>, 7> tags{{{256, 4, 1, 4},
                                                        {257, 4, 1, 2},
                                                        {258, 3, 1, 8},
                                                        {262, 3, 1, 1},
                                                        {270, 2, length, 8},
                                                        {273, 4, 1, 4},
                                                        {279, 4, 1, 8}}};
  for (int left = 6; left-- > 0;) {
    put(tags.size(), 2);
    for (const auto& [tag, type, count, value] : tags) {
      put(tag | type << 16U, 4);
      put(count | value << 32U, 8);
    }
    put(left > 0 ? file.size() + 4 : 0, 4);
  }
  read_file(target, "a.tif", file);
}

/// A store's files in this order, with "<>" between them. An empty one is left out.
void zarr(const Target& target, Text bytes) {
  if (bytes.find("..") != std::string::npos) fail("it leaves the folder");
  fs::remove_all("a.zarr");
  fs::create_directories("a.zarr/0/c/0");
  std::size_t start = 0;
  for (const char* name :
       {"zarr.json", "0/zarr.json", "0/c/0/0", ".zgroup", ".zattrs", "0/.zarray", "0/0.0"}) {
    const std::size_t end = std::min(bytes.find("<>", start), bytes.size());
    if (end > start) target.write(concat("a.zarr/", name), bytes.substr(start, end - start));
    start = end + 2;
  }
  read(open(target, "a.zarr"));
}

void drawing(const Target& target, Text bytes) {
  run(target, "triangles.draw", {{"drawing", open(target, target.write("a.json", bytes))}},
      {{"size", "16x12"}});
}

void calibration(const Target& target, Text bytes) {
  const std::string path = target.write("rig", bytes);
  run(target, "stereo.cloud", {{"disparity", picture(DType::float32)}},
      {{"calib", path}, {"alpha", "none"}});
  if (bytes.find("cam0") != std::string::npos) return;
  run(target, "stereo.rectify", {{"left", picture()}, {"right", picture()}}, {{"calib", path}});
}

void cascade(const Target& target, Text bytes) {
  run(target, "cascade.detect", {{"image", picture()}},
      {{"cascade", target.write("a.xml", bytes)}, {"scale_factor", 1.4}});
}

void pipeline(const Target& target, Text bytes) {
  Pipeline::from_file(target.write("a.xml", bytes))
      .check(target.analyser().registry(), {{"input", "a.tif"}, {"output", "b.tif"}});
}

/// The root element names the operation.
void parameters(const Target& target, Text bytes) {
  const XmlElement root = read_xml(target.write("a.xml", bytes));
  const Attributes given = from_xml(root);
  from_xml(parse_xml(to_xml(given), "again"));
  check_parameters(target.analyser().registry().operation(root.name).descriptor.parameters, given);
}

void formula(const Target& target, Text bytes) {
  run(target, "improc.expression",
      {{"images", picture(), "a"}, {"images", picture(DType::int16), "b"}}, {{"formula", bytes}});
}

void weights(const Target& target, Text bytes) {
  run(target, "improc.convolve", {{"image", picture()}},
      {{"weights", target.write("weights.txt", bytes)}});
}

void rays(const Target& target, Text bytes) {
  const Value gamma = random_array(Spec::array(DType::float32, {4, 5, 3, 4}, "YXyx"));
  run(target, "cpi.refocus",
      {{"gamma", gamma}, {"rays", open(target, target.write("a.csv", bytes))}}, {});
}

/// "SELECT" or "SELECT@AXES", on a stack and on packed bits.
void selection(const Target& target, Text bytes) {
  if (!fs::exists("a.npy")) {
    Observer observer;
    const Value stack = random_array(Spec::array(DType::int16, {4, 12, 16}));
    target.analyser().save({{"a.npy", "", stack}}, {}, observer);
    target.write("a.bin", std::string(3 * 256 * 512 / 8, 'U'));
  }
  const std::size_t mark = std::min(bytes.find('@'), bytes.size());
  const OpenOptions options{{}, bytes.substr(0, mark), (bytes + '@').substr(mark + 1, 3)};
  for (const char* name : {"a.bin", "a.npy"}) read(open(target, name, options));
}

/// Lines: an operation, then NAME=VALUE. They change its example, which gets 30 ms of processor.
void arguments(const Target& target, Text bytes) {
  const std::vector<std::string_view> lines = split(bytes, "\n");
  const OperationDescriptor& operation =
      target.analyser().registry().operation(lines[0]).descriptor;
  Call call = example_call(operation);
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    if (line->find_first_of("/\\") != std::string::npos) fail("it leaves the folder");
    const std::vector<std::string_view> sides = split(*line, "=");
    if (sides.size() == 2 && sides[1].empty()) call.parameters.erase(sides[0]);
    if (sides.size() == 2 && !sides[1].empty())
      call.parameters.set(sides[0], std::string(sides[1]));
  }
  Observer observer;
  observer.on_poll = [&, due = std::clock() + CLOCKS_PER_SEC * 3 / 100] {
    if (std::clock() > due) observer.cancel();
  };
  target.analyser().keep(target.analyser().plan(call, observer).front(), observer);
}

/// The descriptor of a .cl file. What the kernel says is for a driver to parse.
void kernel_file(const Target& target, Text bytes) {
  target.write("a.xml", bytes);
  Registry registry{std::vector<std::string>()};
  registry.load(target.write("a.cl", "0"));
  if (!registry.rejected().empty()) fail(registry.rejected().front().reason);
}

void tuning(const Target& target, Text bytes) {
  const Tuning stored = Tuning::read(target.write("a.xml", bytes));
  stored.write("b.xml");
  Settings settings = small_host();
  settings.tuning = std::make_shared<const Tuning>(Tuning::read("b.xml"));
  Analyser(target.analyser().registry(), settings).run({"improc.sobel", {{"image", picture()}}});
}

/// Gives each record the checksum of what it now holds, so that the parser gets past it.
void seal_records(std::string& file) {
  constexpr std::uint64_t stamp_bytes = 42;
  std::array<std::uint64_t, 3> head{};
  auto& [kind, length, checksum] = head;
  for (std::uint64_t at = stamp_bytes; at + sizeof(head) <= file.size();
       at += sizeof(head) + length) {
    std::memcpy(head.data(), &file[at], sizeof(head));
    if (length > file.size() - at - sizeof(head)) return;
    checksum = Checksum()
                   .add(&file[at + sizeof(head)], length)
                   .add(&kind, sizeof(kind))
                   .add(&at, sizeof(at))
                   .value();
    std::memcpy(&file[at], head.data(), sizeof(head));
  }
}

/// A job takes only its own checkpoint. So the first byte picks a job, and the others flip the bits
/// of the checkpoint that it left: one of sums, of placed tiles, of rows, or of several passes.
void checkpoint(const Target& target, Text bytes) {
  const Value labels = random_array(Spec::array(DType::uint8, {3, 4}));
  const std::array<Call, 4> jobs{
      {{"improc.histogram", {{"image", labels}}, Attributes::group({{"bins", 4}})},
       {"improc.integral", {{"image", labels}}},
       {"improc.measure", {{"labels", labels}}},
       {"improc.label", {{"image", random_array(Spec::array(DType::uint8, {33, 1}))}}}}};
  const std::size_t job = bytes.empty() ? 0 : static_cast<std::uint8_t>(bytes[0]) % jobs.size();
  Settings settings = small_host();
  settings.tile = {job == 3 ? 32 : 2, 4};
  const Analyser analyser(target.analyser().registry(), settings);
  const auto run_with = [&](Text path) {
    Observer observer;
    observer.checkpoint = std::make_shared<Checkpoint>(path);
    analyser.load(analyser.plan(jobs.at(job), observer).front(), observer);
  };
  if (!fs::exists(to_text(job))) run_with(to_text(job));
  std::string file = read_file_bytes(to_text(job), 1 << 20);
  for (std::size_t i = 1; i < bytes.size() && i <= file.size(); ++i) file[i - 1] ^= bytes[i];
  seal_records(file);
  run_with(target.write("changed", file));
}

}  // namespace

Parser find_parser(std::string_view name) {
  const std::map<std::string_view, Parser> parsers{
      {"npy", [](const Target& target, Text bytes) { read_file(target, "a.npy", bytes); }},
      {"pnm", [](const Target& target, Text bytes) { read_file(target, "a.pnm", bytes); }},
      {"ply", [](const Target& target, Text bytes) { read_file(target, "a.ply", bytes); }},
      {"pcd", [](const Target& target, Text bytes) { read_file(target, "a.pcd", bytes); }},
      {"csv", [](const Target& target, Text bytes) { read_file(target, "a.csv", bytes); }},
      {"json", [](const Target& target, Text bytes) { read_file(target, "a.json", bytes); }},
      {"tiff", [](const Target& target, Text bytes) { read_file(target, "a.tif", bytes); }},
      {"gif", [](const Target& target, Text bytes) { read_file(target, "a.gif", bytes); }},
      {"jpeg", [](const Target& target, Text bytes) { read_file(target, "a.jpg", bytes); }},
      {"sensor_list", &sensor_list},
      {"tiff_description", &tiff_description},
      {"zarr", &zarr},
      {"drawing", &drawing},
      {"calibration", &calibration},
      {"cascade", &cascade},
      {"pipeline", &pipeline},
      {"parameters", &parameters},
      {"arguments", &arguments},
      {"kernel_file", &kernel_file},
      {"checkpoint", &checkpoint},
      {"tuning", &tuning},
      {"formula", &formula},
      {"weights", &weights},
      {"rays", &rays},
      {"selection", &selection}};
  if (parsers.count(name) == 0) refuse("there is no fuzz target '", name, '\'');
  return parsers.at(name);
}

}  // namespace plenor::fuzz
