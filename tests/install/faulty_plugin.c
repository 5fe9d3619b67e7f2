/* An operation, a format and an accelerator, with the one mistake that the variable FAULT names.
 * Without it the operation and the format are sound. */
#include <math.h>
#include <plenor/abi/plugin.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int at_fault(const char* name) {
  const char* fault = getenv("FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

/* ---- faulty.shift: each row is the one two above it ---- */

static plenor_status footprint(void* self, const plenor_device* device, const plenor_region* region,
                               plenor_footprint* touched, plenor_error* error) {
  (void)self, (void)device, (void)error;
  const int64_t wanted = at_fault("small halo") ? 1 : 2, top = region->start.extent[0];
  const int64_t halo = top < wanted ? top : wanted;
  touched->inputs[0].start.extent[0] -= halo;
  touched->inputs[0].size.extent[0] += halo;
  if (at_fault("footprint before")) touched->inputs[0].start.extent[1] = -1;
  if (at_fault("footprint overflows")) touched->inputs[0].start.extent[1] = INT64_MAX;
  if (at_fault("footprint beyond")) touched->outputs[0].size.extent[1] += 1000;
  if (at_fault("footprint rank")) touched->inputs[0].size.rank = 99;
  if (at_fault("footprint null")) touched->inputs = NULL;
  if (at_fault("footprint scratch")) touched->scratch = UINT64_MAX;
  return PLENOR_OK;
}

static plenor_status misuse_tile(plenor_tile* tile, plenor_error* error) {
  const plenor_host* host = tile->host;
  plenor_buffer* out = tile->outputs[0].buffer;
  void* program = NULL;
  char byte = 0;
  if (at_fault("crash")) raise(SIGSEGV);
  if (at_fault("exit")) exit(0);
  if (at_fault("unknown status")) return -7;
  if (at_fault("null launch")) return host->launch(tile, NULL, error);
  if (at_fault("null source")) return host->build(tile, NULL, NULL, &program, error);
  if (at_fault("null upload")) return host->upload(tile, out, 0, NULL, 1, error);
  if (at_fault("long upload")) return host->upload(tile, out, UINT64_MAX, &byte, 1, error);
  if (at_fault("huge buffer")) return host->allocate(tile, UINT64_MAX, &out, error);
  if (at_fault("null rows")) return host->append(tile, 5, NULL, error);
  return PLENOR_OK;
}

static plenor_status map_host(void* self, plenor_tile* tile, plenor_error* error) {
  (void)self;
  const plenor_region *in = &tile->inputs[0].region, *out = &tile->region;
  const int64_t width = out->size.extent[1];
  for (int64_t y = 0; y < out->size.extent[0]; ++y) {
    const int64_t row = out->start.extent[0] + y - 2 - in->start.extent[0];
    memcpy((char*)tile->outputs[0].buffer->data + y * width,
           (const char*)tile->inputs[0].buffer->data + (row < 0 ? 0 : row) * width, (size_t)width);
  }
  return misuse_tile(tile, error);
}

static plenor_status misuse_job(plenor_job* job, plenor_value* image, plenor_error* error) {
  const plenor_host* host = job->host;
  plenor_value* made = NULL;
  char byte = 0;
  host->retain(NULL);
  host->release(NULL);
  if (at_fault("null message")) host->log(job, 99, NULL);
  if (at_fault("null pass")) return host->add_pass(job, NULL, &image, 1, &made, error);
  if (at_fault("null output")) return host->set_output(job, "shifted", NULL, error);
  if (at_fault("null data")) return host->make(job, image->spec, NULL, &made, error);
  if (at_fault("null region")) return host->read(job, image, NULL, &byte, error);
  if (at_fault("null name")) return host->publish(job, NULL, image, error);
  if (at_fault("null arguments")) {
    return host->call(job, "faulty.shift", NULL, 1, NULL, job->wanted, 1, &made, error);
  }
  if (at_fault("recursion")) {
    return host->call(job, "faulty.shift", job->arguments, 1, NULL, job->wanted, 1, &made, error);
  }
  return PLENOR_OK;
}

static plenor_status plan(void* self, plenor_job* job, plenor_error* error) {
  plenor_value *image = job->arguments[0].value, *shifted = NULL;
  plenor_status status = misuse_job(job, image, error);
  if (status != PLENOR_OK || at_fault("no output")) return status;

  plenor_spec spec = *image->spec;
  plenor_pass_output output = {&spec, PLENOR_PLACE, NULL};
  plenor_pass pass = {.size = sizeof pass, .self = self, .label = "shifting", .chunk_axis = -1};
  pass.domain = spec.shape;
  pass.cost = at_fault("pass cost") ? NAN : 1;
  pass.outputs = at_fault("pass outputs") ? NULL : &output;
  pass.output_count = 1;
  pass.footprint = footprint;
  pass.map_host = at_fault("pass map") ? NULL : map_host;
  pass.region_count = at_fault("pass regions") ? 1 : 0;
  if (at_fault("pass size")) pass.size = 0;
  if (at_fault("pass domain")) pass.domain.extent[0] = -5;
  if (at_fault("pass chunks")) pass.chunk_axis = 7;
  if (at_fault("spec type")) spec.dtype = 77;
  if (at_fault("spec size")) spec.size = 0;
  if (at_fault("spec extent")) spec.shape.extent[0] = INT64_MAX;
  status =
      job->host->add_pass(job, &pass, at_fault("pass inputs") ? NULL : &image, 1, &shifted, error);
  if (status == PLENOR_OK) status = job->host->set_output(job, "shifted", shifted, error);
  job->host->release(shifted);
  return status;
}

/* ---- The format: a uint8 image, after its two extents ---- */

typedef struct {
  const plenor_host* host;
  plenor_file* file;
  uint64_t bytes;
  plenor_spec spec;
} Picture;

static void close_picture(void* self) {
  Picture* picture = self;
  if (picture->file != NULL) picture->host->close_file(picture->file);
  free(picture);
}

static uint64_t place_of(const Picture* picture, const plenor_region* region, int64_t row) {
  const int64_t y = region->start.extent[0] + row;
  return (uint64_t)(16 + y * picture->spec.shape.extent[1] + region->start.extent[1]);
}

static plenor_status read_picture(void* self, const plenor_region* region, void* data,
                                  plenor_error* error) {
  const Picture* picture = self;
  const uint64_t width = (uint64_t)region->size.extent[1];
  plenor_status status = PLENOR_OK;
  for (int64_t y = 0; y < region->size.extent[0] && status == PLENOR_OK; ++y) {
    uint64_t from = place_of(picture, region, y);
    if (at_fault("read ignores x")) from -= (uint64_t)region->start.extent[1];
    if (at_fault("read pads") && from + width > picture->bytes) from = 0;
    status = picture->host->read_file(picture->file, from, (char*)data + y * width, width, error);
  }
  return status;
}

static plenor_status write_picture(void* self, const plenor_region* region, const void* data,
                                   plenor_error* error) {
  const Picture* picture = self;
  const uint64_t width = (uint64_t)region->size.extent[1];
  plenor_status status = PLENOR_OK;
  for (int64_t y = 0; y < region->size.extent[0] && status == PLENOR_OK; ++y) {
    const char* row = (const char*)data + (at_fault("write repeats") ? 0 : y * width);
    status =
        picture->host->write_file(picture->file, place_of(picture, region, y), row, width, error);
  }
  return status;
}

static Picture* start_picture(const plenor_file_request* request, int create, plenor_error* error) {
  Picture* picture = calloc(1, sizeof *picture);
  if (picture == NULL) return NULL;
  picture->host = request->host;
  picture->spec =
      (plenor_spec){.size = sizeof(plenor_spec), .dtype = PLENOR_UINT8, .shape = {2, {0}}};
  if (!picture->host->open_file(request->path, create, &picture->file, &picture->bytes, error)) {
    return picture;
  }
  free(picture);
  return NULL;
}

static plenor_status open_picture(void* self, const plenor_file_request* request,
                                  plenor_reader* reader, plenor_error* error) {
  Picture* picture = start_picture(request, 0, error);
  if (picture == NULL) return PLENOR_FAILED;
  if (picture->host->read_file(picture->file, 0, picture->spec.shape.extent, 16, error)) {
    close_picture(picture);
    return PLENOR_FAILED;
  }
  if (at_fault("read trusts") && (uint64_t)picture->spec.shape.extent[0] > 9999) raise(SIGSEGV);
  reader->self = picture;
  reader->spec = at_fault("reader spec") ? NULL : &picture->spec;
  reader->block.rank = at_fault("reader block") ? 5 : 0;
  reader->read = at_fault("reader read") ? NULL : read_picture;
  reader->close = close_picture;
  (void)self;
  return PLENOR_OK;
}

static plenor_status create_picture(void* self, const plenor_file_request* request,
                                    const plenor_spec* spec, plenor_writer* writer,
                                    plenor_error* error) {
  if (spec->dtype != PLENOR_UINT8 || spec->shape.rank != 2) return PLENOR_WRONG_CALL;
  Picture* picture = start_picture(request, 1, error);
  if (picture == NULL) return PLENOR_FAILED;
  picture->spec.shape = spec->shape;
  writer->self = picture;
  writer->write = at_fault("writer write") ? NULL : write_picture;
  writer->close = close_picture;
  (void)self;
  return picture->host->write_file(picture->file, 0, spec->shape.extent, 16, error);
}

/* ---- What it offers ---- */

#define TEXT(name, text) \
  { name, PLENOR_TEXT, 0, text }

static const int64_t shape[] = {37, 53};
static const plenor_attribute noise[] = {TEXT("axes", "YX"), {"shape", PLENOR_INTEGERS, 2, shape}};
static const plenor_attribute image[] = {TEXT("name", "image"), TEXT("summary", "An image")};
static plenor_attribute shifted[] = {TEXT("name", "shifted"), TEXT("summary", "The result")};
static const plenor_attribute groups[] = {{"", PLENOR_GROUP, 2, noise},
                                          {"", PLENOR_GROUP, 2, image},
                                          {"", PLENOR_GROUP, 2, shifted},
                                          {"", PLENOR_GROUP, 2, shifted}};
static const plenor_attribute example[] = {TEXT("command", "in.png -o out.png"),
                                           {"inputs", PLENOR_LIST, 1, &groups[0]}};
static plenor_attribute fields[] = {TEXT("name", "faulty.shift"),
                                    TEXT("summary", "Shifts down"),
                                    {"inputs", PLENOR_LIST, 1, &groups[1]},
                                    {"outputs", PLENOR_LIST, 1, &groups[2]},
                                    {"example", PLENOR_GROUP, 2, example}};
static const plenor_attribute descriptor = {"", PLENOR_GROUP, 5, fields};
static plenor_operation operation = {sizeof operation, NULL, &descriptor, plan};

static const char* const extensions[] = {".faulty"};
static const plenor_attribute array = TEXT("", "array");
static plenor_attribute format_fields[] = {TEXT("name", "faulty"),
                                           TEXT("summary", "Bytes"),
                                           {"extensions", PLENOR_TEXTS, 1, extensions},
                                           {"writes", PLENOR_LIST, 1, &array}};
static const plenor_attribute format_descriptor = {"", PLENOR_GROUP, 4, format_fields};
static const plenor_format format = {sizeof format, NULL,         &format_descriptor,
                                     NULL,          open_picture, create_picture};

static const plenor_accelerator hollow = {.size = sizeof hollow, .name = "hollow"};
static plenor_interface offers[] = {{PLENOR_OPERATION_INTERFACE, 1, &operation},
                                    {PLENOR_FORMAT_INTERFACE, 1, &format},
                                    {PLENOR_ACCELERATOR_INTERFACE, 1, &hollow}};
static plenor_plugin plugin = {sizeof plugin, PLENOR_ABI_VERSION, 0, "faulty", offers, 2};

PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                       plenor_error* error) {
  if (at_fault("crash at start")) raise(SIGSEGV);
  if (at_fault("other version")) plugin.abi_version = 2;
  if (at_fault("newer host")) plugin.least_host_size = host->size + 8;
  if (at_fault("plugin size")) plugin.size = 8;
  if (at_fault("null interfaces")) plugin.interfaces = NULL;
  if (at_fault("interface count")) plugin.interface_count = SIZE_MAX;
  if (at_fault("hollow accelerator")) plugin.interface_count = 3;
  if (at_fault("null functions")) offers[1].functions = NULL;
  if (at_fault("operation size")) operation.size = 16;
  if (at_fault("null plan")) operation.plan = NULL;
  if (at_fault("null descriptor")) operation.descriptor = NULL;
  if (at_fault("taken operation")) fields[0].data = "improc.sobel";
  if (at_fault("taken format")) format_fields[0].data = "npy";
  if (at_fault("odd name")) fields[0].data = "faulty shift\n";
  if (at_fault("null text")) fields[1].data = NULL;
  if (at_fault("field type")) fields[1].type = 42;
  if (at_fault("field loop")) fields[4].data = &fields[3];
  if (at_fault("repeated output")) fields[3].count = 2;
  if (at_fault("silent refusal")) return NULL;
  if (!at_fault("refusal")) return &plugin;
  error->set(error, "its licence has run out");
  return NULL;
}
