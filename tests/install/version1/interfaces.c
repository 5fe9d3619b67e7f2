/* Written against the first ABI, and never to be edited: it stands for plugins in the field.
 * Files named .six hold six bytes, as 2 x 3. The source old: gives two frames of 8 x 16 ones. The
 * cluster has one rank. */
#include <plenor/abi/absence.h>
#include <plenor/abi/cluster.h>
#include <plenor/abi/stream.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const plenor_spec six = {sizeof six, PLENOR_ARRAY, PLENOR_UINT8, {2, {2, 3}}, "YX", NULL};

static int32_t probe_file(void* self, const char* path, const uint8_t* head, size_t bytes) {
  (void)self, (void)path, (void)head;
  return bytes == 6 ? 100 : 0;
}

static plenor_status read_all(void* self, const plenor_region* region, void* data,
                              plenor_error* error) {
  (void)region, (void)error;
  if (fseek(self, 0, SEEK_SET) != 0) return PLENOR_FAILED;
  return fread(data, 6, 1, self) == 1 ? PLENOR_OK : PLENOR_FAILED;
}

static plenor_status write_all(void* self, const plenor_region* region, const void* data,
                               plenor_error* error) {
  (void)region, (void)error;
  return fwrite(data, 6, 1, self) == 1 ? PLENOR_OK : PLENOR_FAILED;
}

static plenor_status finish(void* self, plenor_error* error) {
  (void)error;
  return fflush(self) == 0 ? PLENOR_OK : PLENOR_FAILED;
}

static void close_file(void* self) { fclose(self); }

static plenor_status open_file(void* self, const plenor_file_request* request,
                               plenor_reader* reader, plenor_error* error) {
  (void)self, (void)error;
  reader->self = fopen(request->path, "rb");
  if (reader->self == NULL) return PLENOR_FAILED;
  reader->spec = &six;
  reader->block = six.shape;
  reader->read = read_all;
  reader->close = close_file;
  return PLENOR_OK;
}

static plenor_status create_file(void* self, const plenor_file_request* request,
                                 const plenor_spec* spec, plenor_writer* writer,
                                 plenor_error* error) {
  (void)self, (void)spec, (void)error;
  writer->self = fopen(request->path, "wb");
  if (writer->self == NULL) return PLENOR_FAILED;
  writer->block = six.shape;
  writer->write = write_all;
  writer->finish = finish;
  writer->close = close_file;
  return PLENOR_OK;
}

static const plenor_spec frame = {sizeof frame, PLENOR_ARRAY, PLENOR_UINT8,
                                  {2, {8, 16}}, "YX",         NULL};

static int32_t probe_address(void* self, const char* address) {
  (void)self;
  return strcmp(address, "old:") == 0 ? 100 : 0;
}

static plenor_status next(void* self, const plenor_region* wanted, double seconds,
                          plenor_delivery* delivery, plenor_error* error) {
  const plenor_region both = {{3, {0, 0, 0}}, {3, {2, 8, 16}}};
  (void)seconds, (void)error;
  delivery->frame = &frame;
  if (wanted == NULL) return PLENOR_OK;
  delivery->region = both;
  delivery->data = memset(self, 1, 256);
  delivery->flow = PLENOR_ENDED;
  return PLENOR_OK;
}

static plenor_status open_feed(void* self, const plenor_file_request* request, plenor_feed* feed,
                               plenor_error* error) {
  (void)self, (void)request, (void)error;
  feed->self = malloc(256);
  feed->next = next;
  feed->close = free;
  return feed->self != NULL ? PLENOR_OK : PLENOR_OUT_OF_MEMORY;
}

static plenor_status join(void* self, plenor_membership* membership, plenor_error* error) {
  (void)self, (void)error;
  membership->ranks = membership->local_ranks = 1;
  return PLENOR_OK;
}

static plenor_status broadcast(void* self, void* data, uint64_t bytes,
                               const plenor_patience* patience, plenor_error* error) {
  (void)self, (void)data, (void)bytes, (void)patience, (void)error;
  return PLENOR_OK;
}

static plenor_status leave(void* self, const plenor_patience* patience, plenor_error* error) {
  (void)self, (void)patience, (void)error;
  return puts("the old cluster is left") >= 0 ? PLENOR_OK : PLENOR_FAILED;
}

static void end_all(void* self, int32_t exit_status) {
  (void)self;
  exit(exit_status);
}

static int32_t has_no_driver(void* self) { return self != NULL; }

static const char* const words[] = {".six", "array"};
static const int64_t yes = 1;
static const plenor_attribute kind = {"", PLENOR_TEXT, 0, "array"};
static const plenor_attribute fields[] = {{"name", PLENOR_TEXT, 0, "old"},
                                          {"extensions", PLENOR_TEXTS, 1, &words[0]},
                                          {"holds", PLENOR_TEXTS, 1, &words[1]},
                                          {"reads", PLENOR_BOOLEAN, 1, &yes},
                                          {"writes", PLENOR_LIST, 1, &kind}};
static const plenor_attribute of_format = {"", PLENOR_GROUP, 5, fields};
static const plenor_attribute of_source = {"", PLENOR_GROUP, 1, fields};
static const plenor_format format = {sizeof format, NULL,      &of_format,
                                     probe_file,    open_file, create_file};
static const plenor_source source = {sizeof source, NULL, &of_source, probe_address, open_feed};
static const plenor_cluster cluster = {
    .size = sizeof cluster, .join = join, .broadcast = broadcast, .leave = leave, .abort = end_all};
static const plenor_absence absence = {sizeof absence, NULL, has_no_driver};
static const plenor_interface offers[] = {{PLENOR_FORMAT_INTERFACE, 1, &format},
                                          {PLENOR_SOURCE_INTERFACE, 1, &source},
                                          {PLENOR_CLUSTER_INTERFACE, 1, &cluster},
                                          {PLENOR_ABSENCE_INTERFACE, 1, &absence}};
static const plenor_plugin plugin = {
    sizeof plugin, PLENOR_ABI_VERSION, sizeof(plenor_host), "old", offers, 4};

PLENOR_EXPORT const plenor_plugin* plenor_plugin_entry(const plenor_host* host,
                                                       plenor_error* error) {
  (void)host, (void)error;
  return &plugin;
}
