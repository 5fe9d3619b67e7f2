// How correlation splits into batches, tiles and chunks.
#include "correlate/correlation.hpp"

#include "acquisition/sources.hpp"
#include "acquisition/speckle.hpp"
#include "aperture/measure.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// The longest chunk on a device, unless it has much memory of its own.
constexpr Index chunk_frames = 10240;

Method method_of(const Job& job) {
  const Attributes& name = job.parameter("method");
  if (name == "dense") return Method::dense;
  if (name == "tensor") return Method::tensor;
  if (name == "events") return Method::events;
  return name == "integers" ? Method::integers : Method::automatic;
}

/// Batches that share their speckle scatter too little. At this many times its duration, the error
/// is about a twentieth too small.
constexpr double least_durations = 10;

/// Batches are made of whole blocks, so that they change nothing but the rounding.
std::vector<Index> batch_lengths(Job& job, const Correlation& correlation) {
  const Acquisition& acquisition = correlation.acquisition;
  if (!job.wants("error")) return {acquisition.frames};
  const Index batches = job.parameter("batches").integer();
  const Index unit = std::max<Index>(correlation.block, 1);
  const Index units = acquisition.frames / unit;
  if (correlation.block > 0 && batches > units) {
    refuse("--batches ", batches, " needs a block of --detrend for each batch, and there are ",
           units);
  }
  if (batches > acquisition.frames / 2) {
    refuse("--batches ", batches, " needs two frames for each batch, and there are ",
           acquisition.frames);
  }
  const FrameRange longest = acquisition.longest_range();
  const double duration = measure_speckle(job, frames_of(job)[0], acquisition.a, longest).frames;
  const Index frames = units * unit * acquisition.a.bin_t;
  const auto most = static_cast<Index>(static_cast<double>(frames) / (least_durations * duration));
  if (duration > 1.5 && batches > most) {
    refuse("the speckle lasts about ", std::lround(duration),
           " frames, so the scatter of batches of ", frames / batches,
           " would understate the error: ",
           most >= 2 ? concat("give --batches ", most, " or fewer") : "take more frames");
  }
  std::vector<Index> lengths;
  for (Index batch = 0; batch < batches; ++batch) {
    lengths.push_back((units / batches + (batch < units % batches ? 1 : 0)) * unit);
  }
  lengths.back() += acquisition.frames % unit;
  return lengths;
}

void check_differential(const Correlation& correlation) {
  if (correlation.block > 0 || correlation.linearises) {
    refuse("--differential does not go with ", correlation.block > 0 ? "--detrend" : "--linearise");
  }
  const Sensor& b = correlation.acquisition.b;
  const PixelReader reader(b, b.whole());
  std::vector<bool> is_live(b.whole().pixels() + 1);
  for_each_position(Region::whole({b.rows * b.bin, b.unbinned_columns()}), 2,
                    [&](const Shape& at) { is_live[reader.target(at[0], at[1])] = true; });
  if (std::count(is_live.begin(), is_live.end() - 1, true) > 1) return;
  refuse("--differential can only give zero here: B has one pixel, so that pixel is B's total");
}

}  // namespace

std::vector<Parameter> Correlation::estimator_parameters() {
  std::vector<Parameter> parameters = correction_parameters();
  parameters.insert(parameters.begin(), aperture_parameter());
  return parameters;
}

std::vector<Parameter> Correlation::correction_parameters() {
  return {
      Parameter::integer(
          "detrend", "Take the means over blocks of this many frames, against a drifting source")
          .between(2, 1e9)
          .unit("frames")
          .optional(),
      Parameter::flag("linearise", "Undo the saturation of one-bit pixels in thermal light"),
      Parameter::integer("bin_t", "Sum this many frames first, where the speckle lasts that long")
          .between(1, 1e6)
          .unit("frames")
          .by_default(1),
      Parameter::flag(
          "differential",
          "Take off all that follows B's total in a frame. Each plane then sums to about "
          "zero; for a drifting source, use --detrend")};
}

Correlation Correlation::corrected(const Job& job, const Acquisition& acquisition) {
  Correlation correlation{acquisition, method_of(job)};
  Attributes& recorded = correlation.acquisition.attributes;
  if (!job.parameter("detrend").is_none()) {
    correlation.block = job.parameter("detrend").integer();
    recorded.set("detrend", correlation.block);
    if (acquisition.frames < 2) refuse("--detrend needs two frames or more");
  }
  correlation.linearises = job.parameter("linearise").boolean();
  if (correlation.linearises) recorded.set("linearise", true);
  if (job.parameter("differential").boolean()) check_differential(correlation);
  return correlation;
}

Correlation Correlation::read(Job& job, const Acquisition& acquisition) {
  Correlation correlation = corrected(job, acquisition);
  const Attributes& radius = job.parameter("aperture");
  Aperture aperture;
  if (radius != "all") aperture = read_optics(job, acquisition.a.bin, acquisition.b.bin);
  if (radius.is_number()) aperture.radius = radius.real();
  if (radius == "auto") aperture = measure_aperture(job, correlation, aperture).announced(job);
  correlation.use(aperture);
  return correlation;
}

void Correlation::use(const Aperture& aperture) {
  const bool is_plain = aperture.is_open() && block == 0 && !linearises;
  windows = is_plain ? nullptr
                     : std::make_shared<const Windows>(acquisition.gamma_shape(),
                                                       aperture.is_open() ? Aperture() : aperture);
  aperture.record_in(acquisition.attributes);
}

std::vector<Parameter> Correlation::parameters() {
  std::vector<Parameter> parameters = acquisition_parameters();
  for (const Parameter& parameter : estimator_parameters()) parameters.push_back(parameter);
  parameters.push_back(
      Parameter::integer("batches", "The runs of frames whose scatter gives the output error")
          .between(2, 1000)
          .by_default(10));
  parameters.push_back(Parameter::choice(
      "method", "How a device counts; auto chooses by the data. All give one result",
      {"auto", "dense", "events", "integers", "tensor"}));
  return parameters;
}

double Correlation::cost() const {
  const Sensor& a = acquisition.a;
  const Sensor& b = acquisition.b;
  const double of_pair = a.most() * b.most() > 1 ? 1.0 / 16 : 1.0 / 64;
  return static_cast<double>(a.columns * (windows ? windows->width : b.columns)) * of_pair;
}

// Each tile reads and packs its frames anew, so a device wants large ones, and the more so if they
// cross a bus. Host threads each hold their own.
Shape Correlation::preferred_size(const Device& device, bool stays) const {
  const Sensor& a = acquisition.a;
  const Sensor& b = acquisition.b;
  const bool own_memory = !is_host(device) && device.shares_memory == 0;
  const auto largest = static_cast<Index>(std::min(device.largest_buffer, device.memory / 3));
  // Of each side. A tile of Γ that leaves the device shares its memory with the next ones.
  const Index share = stays ? 1 : 4;
  Index growth = 1;
  while (own_memory && growth < (stays ? 8 : 4) && (share * growth * growth << 30) <= largest) {
    growth *= 2;
  }
  const Index pairs = growth * growth << 26;
  const Index pixels_b = is_host(device) ? 2048 : growth * (stays ? 8192 : 65536);
  Index rows_b = even_pieces(b.rows, pixels_b / b.columns);
  const Index pixels_a =
      is_host(device) ? 2048 : std::min(pairs / (rows_b * b.columns), growth * 16384);
  Index rows_a = even_pieces(a.rows, pixels_a / a.columns);
  Index height = rows_b;
  if (windows) {
    const Shape size =
        preferred_windows(*windows, is_host(device) ? 1 << 22 : growth * growth << 24);
    rows_a = size[0];
    height = size[1];
    rows_b = box({{(a.rows - rows_a) / 2, 0}, size}).b.rows;
  }

  // Longer chunks would be a little faster, but a long acquisition should need no more memory.
  const Index frame_bits = a.unbinned_pixels({0, rows_a, a.columns}) * a.bits_read() +
                           b.unbinned_pixels({0, rows_b, b.columns}) * b.bits_read();
  growth = std::min<Index>(growth, 4);
  const Index longest = is_host(device)
                            ? std::min<Index>(8192, (Index{1} << 29) / frame_bits)
                            : std::min(growth * chunk_frames, (growth << 30) / frame_bits);
  const Index grain = longest < frame_grain ? shortest_chunk : frame_grain;
  return {rows_a, height, round_up(even_pieces(acquisition.frames, longest), grain)};
}

void Correlation::declare(const Region& chunk, const Device& device, Footprint& footprint) const {
  const int time = chunk.rank() - 1;
  const Box part = box(chunk);
  footprint.reads(0, acquisition.a.in_frames(part.a, chunk.start[time], chunk.size[time]));
  footprint.reads(1, acquisition.b.in_frames(part.b, chunk.start[time], chunk.size[time]));
  flicker.declare(part, footprint);
  if (is_host(device)) return declare_host_scratch(*this, part, chunk.size[time], footprint);
  declare_device_scratch(*this, part, chunk.size[time], device, footprint);
}

Sums Correlation::run(Tile& tile, BufferRef gamma, double share) const {
  const bool on_host = is_host(tile.device());
  Sums sums = (on_host ? correlate_on_host : correlate_on_device)(*this, tile, gamma, share);
  // A device adds the flicker as it finishes its windows.
  if (on_host || !windows) {
    flicker.apply(tile, box(tile.region()), gamma, share_of(tile.region().size.back()), true);
  }
  return sums;
}

std::vector<PassOutput> Correlation::sum_outputs(Index runs) const {
  const auto sums = [&](const Sensor& sensor) {
    return PassOutput{Spec::array(DType::uint64, {runs, sensor.whole().pixels()}), Combine::add};
  };
  return {sums(acquisition.a), sums(acquisition.b)};
}

// Many tiles see each row, and one of them speaks for it.
void Correlation::declare_sums(const Region& chunk, Index run, Footprint& footprint) const {
  const Box part = box(chunk);
  const bool first_planes = chunk.rank() == 3 || chunk.start[2] == 0;
  const auto place = [&](const Band& band, bool speaks) {
    return Region{{run, band.first_row * band.columns},
                  {1, first_planes && speaks ? band.pixels() : 0}};
  };
  footprint.writes(1, place(part.a, chunk.start[1] == 0));
  if (!windows) return footprint.writes(2, place(part.b, chunk.start[0] == 0));
  const auto [first, end] = windows->owned_rows(chunk.start[0], chunk.end(0));
  footprint.writes(2, place({first, end - first, part.b.columns}, chunk.start[1] == 0));
}

void Correlation::write_sums(Tile& tile, const Sums& sums) const {
  const Box part = box(tile.region());
  for (const auto& [output, values] : {std::pair(1, &sums.a), {2, &sums.b}}) {
    const Block written = tile.output(output);
    if (written.region.empty()) continue;
    const Band& band = output == 1 ? part.a : part.b;
    const Index skipped = written.region.start[1] - band.first_row * band.columns;
    tile.upload(written, values->data() + skipped, written.region.volume());
  }
}

Summary Correlation::read_sums(Job& job, const std::vector<Value>& outputs, Index run,
                               Index frames) const {
  const auto read = [&](const Sensor& sensor, const Value& output) {
    const auto sums =
        job.read<std::uint64_t>(output, Region::whole(output.shape()).with(0, run, run + 1));
    return SensorSummary::of(sensor, {{sums.begin(), sums.end()}, {}}, frames);
  };
  return Summary::of(acquisition, frames, read(acquisition.a, outputs[1]),
                     read(acquisition.b, outputs[2]));
}

Summary summarise(Job& job, const Acquisition& acquisition, const std::vector<Value>& frames,
                  bool flicker) {
  const Index count = acquisition.frames;
  const auto moments = measure(job, {acquisition.a, acquisition.b}, frames, count, flicker);
  return Summary::of(acquisition, count, SensorSummary::of(acquisition.a, moments[0], count),
                     SensorSummary::of(acquisition.b, moments[1], count));
}

Result estimate(Job& job, const Correlation& correlation, const Estimator& estimator) {
  const Acquisition& acquisition = correlation.acquisition;
  const std::vector<Index> lengths = batch_lengths(job, correlation);
  const std::vector<Value> frames = selected_frames(job, acquisition);
  std::vector<Result> parts;
  Index first = 0;
  for (const Index length : lengths) {
    Correlation batch = correlation;
    Acquisition& part = batch.acquisition;
    part.frames = length;
    part.a.first_frame += first;
    part.b.first_frame += first;
    first += length;
    std::optional<Summary> summary;
    if (job.parameter("differential").boolean()) {
      summary = summarise(job, part, frames, true);
      summary->add_flicker(-1, batch.flicker);
    }
    parts.push_back(estimator(batch, frames, summary));
  }
  Result result = merged(job, parts);
  // Linearised parts do not add up exactly.
  if (correlation.linearises && parts.size() > 1) {
    result.values = estimator(correlation, frames, std::nullopt).values;
  }
  result.summary.sources = sources_of(job, frames_of(job)[0], acquisition.ranges);
  return result;
}

std::vector<Trial> correlation_trials(const Attributes& parameters) {
  const auto trial = [&](const char* name, DType dtype, const Attributes& own, double density) {
    Trial made{name, {Spec::array(dtype, {50, 4, 12}, "TYX")}, parameters, density};
    for (const auto& [key, value] : own.members()) made.parameters.set(key, value);
    return made;
  };
  return {trial("events", DType::bit, Attributes::group({{"method", "events"}}), 0.3),
          trial("binned bits", DType::bit,
                Attributes::group({{"bin_b", 2}, {"mirror_a", "x"}, {"method", "dense"}}), 1),
          trial("uint16", DType::uint16, {}, 1),
          trial("tensor cores", DType::uint8, Attributes::group({{"method", "tensor"}}), 1),
          trial("an aperture", DType::bit,
                Attributes::group({{"aperture", 2.5}, {"method", "events"}}), 0.3)};
}

void report_chunk(Tile& tile, double part, double share) {
  const Region chunk = tile.chunk();
  const Region whole = tile.region();
  const int time = chunk.rank() - 1;
  const double done = static_cast<double>(chunk.start[time] - whole.start[time]) +
                      part * static_cast<double>(chunk.size[time]);
  tile.report(share * done / static_cast<double>(whole.size[time]));
}

plugin::Layout Correlation::counting_layout() const {
  plugin::Layout layout;
  layout.label = "correlating";
  layout.domain = domain();
  layout.domain.push_back(acquisition.frames);
  layout.grain = {1, 1, shortest_chunk};
  layout.chunk_axis = 2;
  layout.cost = cost();
  layout.has_device_map = true;
  layout.takes_wider_inputs = true;
  return layout;
}

}  // namespace plenor::cpi
