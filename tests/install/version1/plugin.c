/* Written against the first ABI, and never to be edited: it stands for plugins in the field.
 * old.add adds a number to each pixel of a uint8 image, on the host and on devices. */
#include <plenor/abi/plugin.h>
#include <stdlib.h>

static const char* const source =
    "kernel void add(global const uchar* in, global uchar* out, ulong count, int amount) {"
    "  const size_t i = get_global_id(0);"
    "  if (i < count) out[i] = in[i] + amount;"
    "}";

static plenor_status map_host(void* self, plenor_tile* tile, plenor_error* error) {
  const uint8_t* in = tile->inputs[0].buffer->data;
  uint8_t* out = tile->outputs[0].buffer->data;
  for (uint64_t i = 0; i < tile->outputs[0].buffer->bytes; ++i) out[i] = in[i] + *(int32_t*)self;
  return tile->host->report_tile(tile, 1, error);
}

static plenor_status map_device(void* self, plenor_tile* tile, plenor_error* error) {
  const uint64_t count = tile->outputs[0].buffer->bytes;
  const plenor_kernel_argument arguments[] = {{PLENOR_BUFFER_ARGUMENT, 0, tile->inputs[0].buffer},
                                              {PLENOR_BUFFER_ARGUMENT, 0, tile->outputs[0].buffer},
                                              {PLENOR_SCALAR_ARGUMENT, sizeof count, &count},
                                              {PLENOR_SCALAR_ARGUMENT, sizeof(int32_t), self}};
  plenor_launch launch = {sizeof launch, NULL, "add", {count, 1, 1}, {64, 1, 1}, arguments, 4};
  const plenor_status status = tile->host->build(tile, source, "", &launch.program, error);
  return status != PLENOR_OK ? status : tile->host->launch(tile, &launch, error);
}

static plenor_status plan(void* self, plenor_job* job, plenor_error* error) {
  plenor_value *image = job->arguments[0].value, *sum = NULL;
  const plenor_attribute* given = job->parameters->data;
  const plenor_pass_output output = {image->spec, PLENOR_PLACE, NULL};
  int32_t* amount = malloc(sizeof *amount);
  if (amount == NULL) return PLENOR_OUT_OF_MEMORY;
  *amount = (int32_t)(*(const int64_t*)given[0].data);
  const plenor_pass pass = {.size = sizeof pass,
                            .self = amount,
                            .label = "adding",
                            .domain = image->spec->shape,
                            .chunk_axis = -1,
                            .pullable = 1,
                            .cost = 1,
                            .outputs = &output,
                            .output_count = 1,
                            .map_host = map_host,
                            .map_device = map_device,
                            .destroy = free};
  plenor_status status = job->host->add_pass(job, &pass, &image, 1, &sum, error);
  if (status != PLENOR_OK) return status;
  status = job->host->set_output(job, "sum", sum, error);
  job->host->release(sum);
  (void)self;
  return status;
}

static const plenor_attribute parts[] = {{"name", PLENOR_TEXT, 0, "image"},
                                         {"name", PLENOR_TEXT, 0, "sum"},
                                         {"name", PLENOR_TEXT, 0, "amount"},
                                         {"type", PLENOR_TEXT, 0, "integer"}};
static const plenor_attribute groups[] = {{"", PLENOR_GROUP, 1, &parts[0]},
                                          {"", PLENOR_GROUP, 1, &parts[1]},
                                          {"", PLENOR_GROUP, 2, &parts[2]}};
static const plenor_attribute fields[] = {{"name", PLENOR_TEXT, 0, "old.add"},
                                          {"inputs", PLENOR_LIST, 1, &groups[0]},
                                          {"outputs", PLENOR_LIST, 1, &groups[1]},
                                          {"parameters", PLENOR_LIST, 1, &groups[2]}};
static const plenor_attribute descriptor = {"", PLENOR_GROUP, 4, fields};
static const plenor_operation operation = {sizeof operation, NULL, &descriptor, plan};
static const plenor_interface offer = {PLENOR_OPERATION_INTERFACE, 1, &operation};
static const plenor_plugin plugin = {
    sizeof plugin, PLENOR_ABI_VERSION, sizeof(plenor_host), "old", &offer, 1};

PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                       plenor_error* error) {
  (void)host;
  (void)error;
  return &plugin;
}
