/* An operation in plain C, on the bare ABI: 255 minus each pixel of a uint8 image. */
#include <plenor/abi/plugin.h>

#define NODES(...) ((const plenor_attribute[]){__VA_ARGS__})
#define PARENT(type, name, ...) \
  { name, type, sizeof NODES(__VA_ARGS__) / sizeof(plenor_attribute), NODES(__VA_ARGS__) }
#define GROUP(name, ...) PARENT(PLENOR_GROUP, name, __VA_ARGS__)
#define LIST(name, ...) PARENT(PLENOR_LIST, name, __VA_ARGS__)
#define TEXT(name, text) \
  { name, PLENOR_TEXT, 0, text }

static const int64_t example_shape[] = {37, 53};

static const plenor_attribute descriptor =
    GROUP("", TEXT("name", "plain.invert"), TEXT("summary", "255 minus each pixel"),
          LIST("inputs", GROUP("", TEXT("name", "image"), TEXT("summary", "A uint8 image"))),
          LIST("outputs", GROUP("", TEXT("name", "inverted"), TEXT("summary", "Its negative"))),
          GROUP("example", TEXT("command", "picture.png -o negative.png"),
                LIST("inputs", GROUP("", TEXT("dtype", "uint8"), TEXT("axes", "YX"),
                                     {"shape", PLENOR_INTEGERS, 2, example_shape}))));

static plenor_status map_host(void* self, plenor_tile* tile, plenor_error* error) {
  const uint8_t* in = tile->inputs[0].buffer->data;
  uint8_t* out = tile->outputs[0].buffer->data;
  for (uint64_t i = 0; i < tile->outputs[0].buffer->bytes; ++i) out[i] = 255 - in[i];
  (void)self;
  (void)error;
  return PLENOR_OK;
}

static plenor_status plan(void* self, plenor_job* job, plenor_error* error) {
  plenor_value* image = job->arguments[0].value;
  if (image->spec->dtype != PLENOR_UINT8) {
    error->set(error, "plain.invert takes only uint8 images");
    return PLENOR_FAILED;
  }
  const plenor_pass_output output = {image->spec, PLENOR_PLACE, NULL};
  const plenor_pass pass = {.size = sizeof(pass),
                            .self = self,
                            .label = "inverting",
                            .domain = image->spec->shape,
                            .chunk_axis = -1,
                            .pullable = 1,
                            .cost = 1,
                            .outputs = &output,
                            .output_count = 1,
                            .map_host = map_host};
  plenor_value* inverted = NULL;
  plenor_status status = job->host->add_pass(job, &pass, &image, 1, &inverted, error);
  if (status != PLENOR_OK) return status;
  status = job->host->set_output(job, "inverted", inverted, error);
  job->host->release(inverted);
  return status;
}

static const plenor_operation operation = {sizeof(operation), NULL, &descriptor, plan};
static const plenor_interface offer = {PLENOR_OPERATION_INTERFACE, 1, &operation};
static const plenor_plugin plugin = {
    sizeof(plugin), PLENOR_ABI_VERSION, sizeof(plenor_host), "plain", &offer, 1};

PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                       plenor_error* error) {
  (void)host;
  (void)error;
  return &plugin;
}
