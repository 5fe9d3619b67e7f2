// How correlation splits into batches, tiles and chunks.
#include "correlate/correlation.hpp"

namespace plenor::cpi {

using namespace plugin;

namespace {

/// The longest chunk on a device, unless it has much memory of its own.
constexpr Index chunk_frames = 10240;

Method method_of(const Job& job) {
  const Attributes& name = job.parameter("method");
  if (name == "dense") return Method::dense;
  if (name == "events") return Method::events;
  return name == "integers" ? Method::integers : Method::automatic;
}

Index batch_count(const Job& job, Index frames) {
  const Index batches = job.wants("error") ? job.parameter("batches").integer() : 1;
  if (batches > 1 && batches > frames / 2) {
    refuse("--batches ", batches, " needs two frames for each batch, and there are ", frames);
  }
  return batches;
}

}  // namespace

std::vector<Parameter> Correlation::parameters() {
  std::vector<Parameter> parameters = acquisition_parameters();
  parameters.push_back(Parameter::flag(
      "differential",
      "Take off what follows the source's flicker, judged by B's total in a frame"));
  parameters.push_back(
      Parameter::integer("batches", "The runs of frames whose scatter gives the output error")
          .between(2, 1000)
          .by_default(10));
  parameters.push_back(Parameter::choice(
      "method", "How a device counts; auto chooses by the data. All give one result",
      {"auto", "dense", "events", "integers"}));
  return parameters;
}

double Correlation::cost() const {
  const Sensor& a = acquisition.a;
  const Sensor& b = acquisition.b;
  const double of_pair = a.most() * b.most() > 1 ? 1.0 / 16 : 1.0 / 64;
  return static_cast<double>(a.columns * b.columns) * of_pair;
}

// Each tile reads and packs its frames anew, so a device wants large ones, and the more so if they
// cross a bus. Host threads each hold their own.
Shape Correlation::preferred_size(const Device& device, Index pixels_b) const {
  const Sensor& a = acquisition.a;
  const Sensor& b = acquisition.b;
  const bool own_memory = !is_host(device) && device.shares_memory == 0;
  Index growth = 1;  // of each side
  while (own_memory && growth < 4 &&
         (4 * growth * growth << 30) <= static_cast<Index>(device.largest_buffer)) {
    growth *= 2;
  }
  const Index pairs = growth * growth << 26;
  const Index rows_b =
      even_pieces(b.rows, (is_host(device) ? 2048 : growth * pixels_b) / b.columns);
  const Index pixels_a =
      is_host(device) ? 2048 : std::min(pairs / (rows_b * b.columns), growth * 16384);
  Index rows_a = even_pieces(a.rows, pixels_a / a.columns);
  // A tile waits for each chunk's transfer, and only another tile can keep the device busy then.
  if (own_memory && rows_b == b.rows && acquisition.frames > growth * chunk_frames) {
    rows_a = std::min(rows_a, divide_up(a.rows, 2));
  }

  // Longer chunks would be a little faster, but a long acquisition should need no more memory.
  const Index frame_bits = a.unbinned_pixels({0, rows_a, a.columns}) * a.depth +
                           b.unbinned_pixels({0, rows_b, b.columns}) * b.depth;
  const Index longest = is_host(device)
                            ? std::min<Index>(8192, (Index{1} << 29) / frame_bits)
                            : std::min(growth * chunk_frames, (growth << 30) / frame_bits);
  const Index grain = longest < frame_grain ? shortest_chunk : frame_grain;
  return {rows_a, rows_b, round_up(even_pieces(acquisition.frames, longest), grain)};
}

void Correlation::declare(const Region& chunk, const Device& device, Footprint& footprint) const {
  const int time = chunk.rank() - 1;
  const Box part = box(chunk);
  footprint.reads(0, acquisition.a.in_frames(part.a, chunk.start[time], chunk.size[time]));
  footprint.reads(1, acquisition.b.in_frames(part.b, chunk.start[time], chunk.size[time]));
  flicker.declare(part, footprint);
  if (is_host(device)) return declare_host_scratch(acquisition, part, chunk.size[time], footprint);
  declare_device_scratch(*this, part, chunk.size[time], footprint);
}

Sums Correlation::run(Tile& tile, BufferRef gamma, double share) const {
  Sums sums = is_host(tile.device())
                  ? correlate_on_host(*this, tile, static_cast<float*>(gamma.buffer->data), share)
                  : correlate_on_device(*this, tile, gamma, share);
  const double weight = static_cast<double>(tile.region().size.back()) / acquisition.frames;
  flicker.apply(tile, box(tile.region()), gamma, weight, true);
  return sums;
}

std::vector<PassOutput> Correlation::sum_outputs(Index runs) const {
  const auto sums = [&](const Sensor& sensor) {
    return PassOutput{Spec::array(DType::uint64, {runs, sensor.whole().pixels()}), Combine::add};
  };
  return {sums(acquisition.a), sums(acquisition.b)};
}

// Many tiles see each band, and the first of them speaks for it.
void Correlation::declare_sums(const Region& chunk, Index run, Footprint& footprint) const {
  const Box part = box(chunk);
  const bool first_planes = chunk.rank() == 3 || chunk.start[2] == 0;
  const auto place = [&](const Band& band, const Band& other) {
    const bool speaks = first_planes && other.first_row == 0;
    return Region{{run, band.first_row * band.columns}, {1, speaks ? band.pixels() : 0}};
  };
  footprint.writes(1, place(part.a, part.b));
  footprint.writes(2, place(part.b, part.a));
}

void Correlation::write_sums(Tile& tile, const Sums& sums) const {
  for (const auto& [output, values] : {std::pair(1, &sums.a), {2, &sums.b}}) {
    const Block block = tile.output(output);
    if (!block.region.empty()) tile.upload(block, values->data(), block.region.volume());
  }
}

Summary Correlation::read_sums(Job& job, const std::vector<Value>& outputs, Index run,
                               Index frames) const {
  const auto read = [&](const Sensor& sensor, const Value& output) {
    const auto sums =
        job.read<std::uint64_t>(output, Region::whole(output.shape()).with(0, run, run + 1));
    return SensorSummary::of(sensor, {{sums.begin(), sums.end()}, {}}, frames);
  };
  return {frames, read(acquisition.a, outputs[1]), read(acquisition.b, outputs[2]),
          acquisition.attributes};
}

Summary summarise(Job& job, const Acquisition& acquisition, const std::vector<Value>& frames,
                  bool flicker) {
  const Index count = acquisition.frames;
  const auto moments = measure(job, {acquisition.a, acquisition.b}, frames, count, flicker);
  return {count, SensorSummary::of(acquisition.a, moments[0], count),
          SensorSummary::of(acquisition.b, moments[1], count), acquisition.attributes};
}

Result estimate(Job& job, const Acquisition& acquisition, const Estimator& estimator) {
  const Index batches = batch_count(job, acquisition.frames);
  const std::vector<Value> frames = selected_frames(job, acquisition);
  std::vector<Result> parts;
  for (Index batch = 0, first = 0; batch < batches; ++batch) {
    Correlation correlation{acquisition, method_of(job)};
    Acquisition& part = correlation.acquisition;
    part.frames = acquisition.frames / batches + (batch < acquisition.frames % batches ? 1 : 0);
    part.a.first_frame += first;
    part.b.first_frame += first;
    first += part.frames;
    std::optional<Summary> summary;
    if (job.parameter("differential").boolean()) {
      summary = summarise(job, part, frames, true);
      summary->add_flicker(-1, correlation.flicker);
    }
    parts.push_back(estimator(correlation, frames, summary));
  }
  return merged(job, parts);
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
          trial("uint16", DType::uint16, {}, 1)};
}

void report_chunk(Tile& tile, double part, double share) {
  const Region chunk = tile.chunk();
  const Region whole = tile.region();
  const int time = chunk.rank() - 1;
  const double done = static_cast<double>(chunk.start[time] - whole.start[time]) +
                      part * static_cast<double>(chunk.size[time]);
  tile.report(share * done / static_cast<double>(whole.size[time]));
}

}  // namespace plenor::cpi
