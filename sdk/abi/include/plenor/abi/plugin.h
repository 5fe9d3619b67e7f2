/* The boundary between a plenor host and its plugins.
 *
 * A plugin exports one function, plenor_plugin_entry. No C++ type, exception or allocator crosses
 * this header. Its rules:
 *
 * - A struct that starts with `size` may grow at its end; set `size` to sizeof the struct. The
 *   others stand in arrays or are passed by value, and never change.
 * - A pointer argument is borrowed for the call, unless its comment says otherwise.
 * - Text is UTF-8 and ends in a zero byte.
 * - A call that fails returns a status other than PLENOR_OK and puts its message in `error`.
 */
#ifndef PLENOR_ABI_PLUGIN_H
#define PLENOR_ABI_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLENOR_ABI_VERSION 1
#define PLENOR_MAX_RANK 16

#ifdef _WIN32
#define PLENOR_EXPORT __declspec(dllexport)
#else
#define PLENOR_EXPORT __attribute__((visibility("default")))
#endif

/* ---- Errors ---- */

typedef int32_t plenor_status;
enum {
  PLENOR_OK = 0,
  PLENOR_FAILED = 1,
  PLENOR_WRONG_CALL = 2, /* the caller's names or parameters are at fault */
  PLENOR_CANCELLED = 3,
  PLENOR_OUT_OF_MEMORY = 4, /* a smaller tile may succeed */
  PLENOR_DEVICE_FAILED = 5
};

/* Made by the caller, for one call. `set` copies the message. */
typedef struct plenor_error {
  size_t size;
  void (*set)(struct plenor_error* error, const char* message);
} plenor_error;

/* ---- Values ---- */

enum {
  PLENOR_NONE = 0,
  PLENOR_BOOLEAN = 1,  /* data: one int64_t, 0 or 1 */
  PLENOR_INTEGER = 2,  /* data: one int64_t */
  PLENOR_REAL = 3,     /* data: one double */
  PLENOR_TEXT = 4,     /* data: the text itself */
  PLENOR_INTEGERS = 5, /* data: `count` int64_t */
  PLENOR_REALS = 6,    /* data: `count` doubles */
  PLENOR_TEXTS = 7,    /* data: `count` pointers to text */
  PLENOR_GROUP = 8,    /* data: `count` named plenor_attribute */
  PLENOR_LIST = 9      /* data: `count` unnamed plenor_attribute */
};

/* A node in a tree of attributes. A table is a group of columns of equal length. */
typedef struct plenor_attribute {
  const char* name;
  int32_t type;
  uint64_t count;
  const void* data;
} plenor_attribute;

/* PLENOR_BIT packs the last axis, lowest bit first, and pads each row to a whole byte. */
enum {
  PLENOR_BIT = 0,
  PLENOR_UINT8 = 1,
  PLENOR_INT8 = 2,
  PLENOR_UINT16 = 3,
  PLENOR_INT16 = 4,
  PLENOR_UINT32 = 5,
  PLENOR_INT32 = 6,
  PLENOR_UINT64 = 7,
  PLENOR_INT64 = 8,
  PLENOR_FLOAT32 = 9,
  PLENOR_FLOAT64 = 10
};

/* A stream is frames that are still arriving, and can be taken only once: see stream.h. */
enum { PLENOR_ARRAY = 0, PLENOR_TABLE = 1, PLENOR_TREE = 2, PLENOR_STREAM = 3 };

typedef struct plenor_shape {
  int32_t rank;
  int64_t extent[PLENOR_MAX_RANK];
} plenor_shape;

typedef struct plenor_region {
  plenor_shape start;
  plenor_shape size;
} plenor_region;

/* All that is known of a value without computing it. Array data crosses the boundary dense, in
 * row-major order and in the machine's byte order. */
typedef struct plenor_spec {
  size_t size;
  int32_t kind;
  int32_t dtype;                      /* arrays only */
  plenor_shape shape;                 /* arrays only */
  const char* axes;                   /* a letter per axis, or NULL for the usual ones */
  const plenor_attribute* attributes; /* a group that travels with the value, or NULL */
} plenor_spec;

struct plenor_host;

/* A counted reference to an array, table or tree that the host owns. It may not be computed yet. */
typedef struct plenor_value {
  size_t size;
  const struct plenor_host* host;
  const plenor_spec* spec;
  const char* origin; /* the file that it came from, or "" */
} plenor_value;

/* ---- Devices ---- */

enum { PLENOR_HOST = 0, PLENOR_CPU = 1, PLENOR_GPU = 2, PLENOR_ACCELERATOR = 3 };

typedef struct plenor_device {
  size_t size;
  const char* name;
  const char* platform;
  const char* vendor;
  const char* language;   /* of its kernels: "opencl-c", or "" on the host */
  const char* extensions; /* separated by spaces */
  const char* unusable;   /* why it cannot be used, or "" */
  int32_t kind;
  int32_t variant;       /* the kernels to run on it: PLENOR_CPU or PLENOR_GPU */
  int32_t shares_memory; /* it works on host memory without a copy */
  uint32_t compute_units;
  uint32_t vector_bytes;
  uint64_t memory;
  uint64_t largest_buffer;
  uint64_t local_memory;
  uint64_t largest_group;
  const char* driver; /* its driver's version, or "" */
} plenor_device;

/* Memory on the accelerator that runs a tile. */
typedef struct plenor_buffer {
  size_t size;
  uint64_t bytes;
  void* data; /* its address in map_host; NULL in map_device */
} plenor_buffer;

enum { PLENOR_BUFFER_ARGUMENT = 0, PLENOR_SCALAR_ARGUMENT = 1, PLENOR_LOCAL_ARGUMENT = 2 };

typedef struct plenor_kernel_argument {
  int32_t kind;
  uint64_t bytes;   /* of the scalar, or of the local memory */
  const void* data; /* the buffer (NULL is allowed), or the scalar's address */
} plenor_kernel_argument;

/* `items` is rounded up to whole groups, so a kernel checks its bounds. A group that the kernel
 * cannot have is shrunk if the kernel uses no local memory, and is an error otherwise. */
typedef struct plenor_launch {
  size_t size;
  void* program;
  const char* kernel;
  uint64_t items[3];
  uint64_t group[3];
  const plenor_kernel_argument* arguments;
  size_t argument_count;
} plenor_launch;

/* ---- Passes ---- */

/* A dense copy or view of one region of an array. Its address is aligned to its element only. */
typedef struct plenor_block {
  plenor_buffer* buffer;
  int32_t dtype;
  plenor_region region;
} plenor_block;

/* One piece of a pass, on one accelerator. It belongs to the thread that was handed it. */
typedef struct plenor_tile {
  size_t size;
  const struct plenor_host* host;
  const plenor_device* device;
  plenor_region region; /* of the domain */
  plenor_region chunk;  /* the part of `region` that `inputs` now serve */
  const plenor_block* inputs;
  const plenor_block* outputs;
} plenor_tile;

enum {
  PLENOR_PLACE = 0,  /* tiles fill regions that cover the output once */
  PLENOR_ADD = 1,    /* tiles add into zeroed blocks, which are summed in tile order */
  PLENOR_APPEND = 2, /* tiles append rows to a table, in tile order */
  PLENOR_REDUCE = 3  /* each tile fills a whole output, and `reduce` folds them in tile order */
};

typedef struct plenor_pass_output {
  const plenor_spec* spec;
  int32_t combine;
  const plenor_attribute* columns; /* for PLENOR_APPEND: the table without rows */
} plenor_pass_output;

/* What a tile touches. The host fills it in first: an array of the domain's shape gets the tile's
 * own region, and any other its whole extent. */
typedef struct plenor_footprint {
  size_t size;
  plenor_region* inputs; /* inside their arrays; may be empty */
  plenor_region* outputs;
  uint64_t scratch;         /* bytes that map allocates at once, at most */
  uint64_t largest_scratch; /* its largest single buffer; 0 means `scratch` */
} plenor_footprint;

/* One input of a point step. */
typedef struct plenor_operand {
  const char* name; /* in the expression */
  /* For each of its axes, the domain's axis that it runs along, in rising order. It repeats along
   * the domain's other axes, and along those where its own extent is 1. */
  plenor_shape axes;
} plenor_operand;

/* Says that a pass has one output, each element of which follows from the inputs' elements at the
 * same place. The host may then run it in one kernel with its neighbours. The operands are
 * converted to `working_dtype`, and the result to the output's type: ties go to even, the range
 * clamps, and NaN gives 0. */
typedef struct plenor_point {
  size_t size;
  const char* expression;          /* scalar OpenCL C, in which `real` is the working type */
  int32_t working_dtype;           /* PLENOR_FLOAT32 or PLENOR_FLOAT64 */
  const plenor_operand* operands;  /* one for each input of the pass */
  const plenor_attribute* numbers; /* a group of reals that the expression may name */
  /* Optional: the same on the host. `self` is the pass's. There is a row for each operand, then for
   * each number; each row, and `results`, has `count` elements of the working type. */
  plenor_status (*evaluate)(void* self, const void* const* rows, void* results, size_t count,
                            plenor_error* error);
} plenor_point;

/* Work over an index space, the domain, which the host cuts into tiles. The callbacks may run on
 * many threads at once, and after the plan that made the pass has returned. */
typedef struct plenor_pass {
  size_t size;
  void* self;
  const char* label; /* for progress */
  plenor_shape domain;
  plenor_shape grain;           /* tiles start at multiples of it; rank 0 means all ones */
  const plenor_region* regions; /* the parts of the domain to work on; none means all of it */
  size_t region_count;
  int32_t chunk_axis; /* a tile spans this axis and takes it in chunks; or -1 */
  /* Every output is placed, has the domain's shape and costs no more by region than whole, so a
   * later pass may compute just the region it needs, on its own device. */
  int32_t pullable;
  double cost; /* work per point of the domain; 1 is about one pixel copied */
  const plenor_pass_output* outputs;
  size_t output_count;

  /* Optional. The tile (and chunk) size that suits `device`. The host may go smaller. */
  void (*prefer)(void* self, const plenor_device* device, plenor_shape* tile);
  /* Optional, and pure. For a chunk, `region` is the chunk. */
  plenor_status (*footprint)(void* self, const plenor_device* device, const plenor_region* region,
                             plenor_footprint* footprint, plenor_error* error);
  /* At least one of the two. */
  plenor_status (*map_host)(void* self, plenor_tile* tile, plenor_error* error);
  plenor_status (*map_device)(void* self, plenor_tile* tile, plenor_error* error);
  /* For PLENOR_REDUCE: folds `part` into `total`, both in host memory. */
  plenor_status (*reduce)(void* self, size_t output, void* total, const void* part,
                          plenor_error* error);
  /* Optional. Called once, even if add_pass fails. */
  void (*destroy)(void* self);

  /* What map_device needs, such as "cl_khr_fp64", or NULL. On a device without it, the pass runs
   * on the host. */
  const char* extension;
  const plenor_point* point; /* or NULL. It lives, with all that it points to, until `destroy`. */
  /* An input's block may span all of every axis but the first, where that saves a copy. */
  int32_t takes_wider_inputs;
} plenor_pass;

/* ---- Operations ---- */

typedef struct plenor_argument {
  const char* input; /* its name in the descriptor */
  const char* label; /* the user's name for one of a repeated input, or "" */
  plenor_value* value;
} plenor_argument;

/* One call of an operation. It is valid during `plan`, on that thread. */
typedef struct plenor_job {
  size_t size;
  const struct plenor_host* host;
  const plenor_attribute* parameters; /* checked, typed, and with the defaults filled in */
  const plenor_argument* arguments;
  size_t argument_count;
  const char* const* wanted; /* the outputs to set */
  size_t wanted_count;
} plenor_job;

#define PLENOR_OPERATION_INTERFACE "plenor.operation"
typedef struct plenor_operation {
  size_t size;
  void* self;
  const plenor_attribute* descriptor; /* laid out in docs/abi.md */
  /* Turns inputs into outputs by adding passes and calling other operations. Nothing is computed
   * until a value is read. Any thread. */
  plenor_status (*plan)(void* self, plenor_job* job, plenor_error* error);
} plenor_operation;

/* ---- Formats ---- */

typedef struct plenor_file_request {
  size_t size;
  const struct plenor_host* host;
  const char* path; /* to open. A writer gets a temporary path that the host renames. */
  const char* name; /* the path as the user knows it */
  const char* item; /* reading: what follows the colon in "file:item"; writing: the output's name */
  const plenor_attribute* options; /* the format's own, checked, with defaults */
  uint64_t memory;                 /* bytes that the reader or writer may hold */
  void (*warn)(const struct plenor_file_request* request, const char* message);
} plenor_file_request;

/* Filled by the plugin. Its pointers stay valid until `close`. */
typedef struct plenor_reader {
  size_t size;
  void* self;
  const plenor_spec* spec;
  const plenor_attribute* content; /* of a table or tree */
  /* Rank 0: `read` takes any region. Otherwise the host asks for one block at a time (clipped to
   * the array), mostly in row-major order, and caches them. */
  plenor_shape block;
  int32_t concurrent; /* `read` may run on several threads at once */
  plenor_status (*read)(void* self, const plenor_region* region, void* data, plenor_error* error);
  void (*close)(void* self);
} plenor_reader;

/* Filled by the plugin. Calls come one at a time, from any thread. */
typedef struct plenor_writer {
  size_t size;
  void* self;
  /* Rank 0: `write` takes any region in any order. Otherwise each region is made of whole blocks
   * (clipped to the array), and the regions visit the blocks in row-major order. */
  plenor_shape block;
  uint64_t bytes; /* the least room that the file will need */
  plenor_status (*write)(void* self, const plenor_region* region, const void* data,
                         plenor_error* error);
  plenor_status (*write_content)(void* self, const plenor_attribute* content, plenor_error* error);
  plenor_status (*finish)(void* self, plenor_error* error);
  void (*close)(void* self); /* with or without `finish` */
} plenor_writer;

#define PLENOR_FORMAT_INTERFACE "plenor.format"
typedef struct plenor_format {
  size_t size;
  void* self;
  const plenor_attribute* descriptor;
  /* How sure it is, 0 to 100, that it reads `path`, given the file's first bytes (none for a
   * folder). The host adds a little for a matching extension. */
  int32_t (*probe)(void* self, const char* path, const uint8_t* head, size_t bytes);
  plenor_status (*open)(void* self, const plenor_file_request* request, plenor_reader* reader,
                        plenor_error* error);
  plenor_status (*create)(void* self, const plenor_file_request* request, const plenor_spec* spec,
                          plenor_writer* writer, plenor_error* error);
} plenor_format;

/* ---- Accelerators ---- */

/* One side of a copy: a box of bytes in a buffer or, if that is NULL, in host memory. */
typedef struct plenor_copy_side {
  void* buffer;
  void* memory;
  uint64_t offset;   /* of its first byte */
  uint64_t pitch[2]; /* the bytes from row to row, and from plane to plane: a multiple of that */
} plenor_copy_side;

/* At least one side is a buffer, and they do not overlap. */
typedef struct plenor_copy {
  size_t size;
  plenor_copy_side from;
  plenor_copy_side to;
  uint64_t extent[3]; /* bytes in a row, rows and planes */
} plenor_copy;

/* Learns when a command ran, in nanoseconds of the device's clock. `kernel` is NULL for a copy. */
typedef struct plenor_watcher {
  size_t size;
  void (*ran)(struct plenor_watcher* watcher, const char* kernel, uint64_t start, uint64_t end);
} plenor_watcher;

/* A family of devices. A queue runs its commands in order, and has one thread at a time. */
#define PLENOR_ACCELERATOR_INTERFACE "plenor.accelerator"
typedef struct plenor_accelerator {
  size_t size;
  void* self;
  const char* name;
  /* The list lives as long as the process. Fails, saying how to get one, if there is no device. */
  plenor_status (*list)(void* self, const plenor_device* const** devices, size_t* count,
                        plenor_error* error);
  /* Any thread. The program lives as long as the process. */
  plenor_status (*build)(void* self, size_t device, const char* source, const char* options,
                         void** program, plenor_error* error);
  plenor_status (*open_queue)(void* self, size_t device, void** queue, plenor_error* error);
  void (*close_queue)(void* queue);

  /* With `memory`, the buffer is that host memory; `expose` makes it current after kernels. */
  plenor_status (*allocate)(void* queue, uint64_t bytes, void* memory, int32_t read_only,
                            void** buffer, plenor_error* error);
  void (*release)(void* buffer);
  plenor_status (*expose)(void* queue, void* buffer, plenor_error* error);
  /* These two return once `data` may be used again. */
  plenor_status (*upload)(void* queue, void* buffer, uint64_t offset, const void* data,
                          uint64_t bytes, plenor_error* error);
  plenor_status (*download)(void* queue, void* buffer, uint64_t offset, void* data, uint64_t bytes,
                            plenor_error* error);
  plenor_status (*clear)(void* queue, void* buffer, plenor_error* error);

  plenor_status (*group_limit)(void* queue, void* program, const char* kernel, uint64_t* limit,
                               plenor_error* error);
  /* Buffer arguments are this accelerator's own. Sets `compiling` to the seconds that the driver
   * spent finishing the kernel's build, which some put off until the first launch. */
  plenor_status (*launch)(void* queue, const plenor_launch* launch, double* compiling,
                          plenor_error* error);
  plenor_status (*wait)(void* queue, plenor_error* error);

  /* Optional, but all six or none. With them a device computes while data come and go. */

  /* Host memory that the device copies at full speed. It goes when `buffer` is released. */
  plenor_status (*pin)(void* queue, uint64_t bytes, void** buffer, void** memory,
                       plenor_error* error);
  /* Queues a copy. Its host memory stays in use until a later fence of the queue has passed. */
  plenor_status (*copy)(void* queue, const plenor_copy* copy, plenor_error* error);
  /* Starts all that is queued, and gives a fence that passes when that has ended. A fence may
   * outlive its queue. */
  plenor_status (*signal)(void* queue, void** fence, plenor_error* error);
  /* Later commands of the queue wait for a fence of the same device. The host does not. */
  plenor_status (*follow)(void* queue, void* fence, plenor_error* error);
  /* Any thread. With `waits`, it returns once the fence has passed. It fails if a command before
   * the fence has failed. */
  plenor_status (*poll)(void* fence, int32_t waits, int32_t* passed, plenor_error* error);
  void (*release_fence)(void* fence);

  /* Optional. Once a wait or a poll has found that commands have ended, it tells `watcher` of them,
   * on that thread. NULL ends this, after which the earlier watcher is not used. */
  void (*watch)(void* queue, plenor_watcher* watcher);
} plenor_accelerator;

/* ---- The host's functions: entries are only ever appended ---- */

enum { PLENOR_NOTE = 0, PLENOR_WARNING = 1 };

typedef struct plenor_file plenor_file;

typedef struct plenor_host {
  size_t size;

  /* Any thread. A value that a call below hands out is the plugin's to release. */
  void (*retain)(plenor_value* value);
  void (*release)(plenor_value* value);

  /* In `plan`. */

  /* Copies `data`: dense elements, or the plenor_attribute of a table or tree. */
  plenor_status (*make)(plenor_job* job, const plenor_spec* spec, const void* data,
                        plenor_value** value, plenor_error* error);
  /* The same data with other axes and attributes. */
  plenor_status (*relabel)(plenor_job* job, plenor_value* value, const plenor_spec* spec,
                           plenor_value** relabelled, plenor_error* error);
  plenor_status (*add_pass)(plenor_job* job, const plenor_pass* pass, plenor_value* const* inputs,
                            size_t input_count, plenor_value** outputs, plenor_error* error);
  plenor_status (*call)(plenor_job* job, const char* operation, const plenor_argument* arguments,
                        size_t argument_count, const plenor_attribute* parameters,
                        const char* const* wanted, size_t wanted_count, plenor_value** outputs,
                        plenor_error* error);
  /* Computes now, and holds the result in memory or in a temporary file. */
  plenor_status (*keep)(plenor_job* job, plenor_value* value, plenor_value** kept,
                        plenor_error* error);
  plenor_status (*read)(plenor_job* job, plenor_value* array, const plenor_region* region,
                        void* data, plenor_error* error);
  /* The content lives as long as the value. */
  plenor_status (*read_content)(plenor_job* job, plenor_value* value,
                                const plenor_attribute** content, plenor_error* error);
  plenor_status (*set_output)(plenor_job* job, const char* name, plenor_value* value,
                              plenor_error* error);
  /* An output published early: a viewer shows it, and it is the partial result after Ctrl-C. */
  plenor_status (*publish)(plenor_job* job, const char* name, plenor_value* value,
                           plenor_error* error);
  /* Progress of the whole job, in place of its passes' own. Returns PLENOR_CANCELLED once asked. */
  plenor_status (*report_job)(plenor_job* job, double fraction, plenor_error* error);
  void (*log)(plenor_job* job, int32_t level, const char* message);

  /* In a map. */

  /* A pass with a chunk axis starts with no inputs. Each call brings the next chunk's. */
  plenor_status (*next_chunk)(plenor_tile* tile, int32_t* found, plenor_error* error);
  plenor_status (*append)(plenor_tile* tile, size_t output, const plenor_attribute* rows,
                          plenor_error* error);
  /* Keeps the map at most a moment ahead of its kernels. Returns PLENOR_CANCELLED once asked. */
  plenor_status (*report_tile)(plenor_tile* tile, double fraction, plenor_error* error);
  /* Aligned to 128 bytes, not cleared, and counted against the budget. */
  plenor_status (*allocate)(plenor_tile* tile, uint64_t bytes, plenor_buffer** buffer,
                            plenor_error* error);
  /* Kernels that are queued may still use it. The host frees what is left when the tile ends. */
  void (*free)(plenor_tile* tile, plenor_buffer* buffer);
  plenor_status (*upload)(plenor_tile* tile, plenor_buffer* buffer, uint64_t offset,
                          const void* data, uint64_t bytes, plenor_error* error);
  plenor_status (*download)(plenor_tile* tile, const plenor_buffer* buffer, uint64_t offset,
                            void* data, uint64_t bytes, plenor_error* error);
  plenor_status (*clear)(plenor_tile* tile, plenor_buffer* buffer, plenor_error* error);
  /* Builds once per device, source and options. */
  plenor_status (*build)(plenor_tile* tile, const char* source, const char* options, void** program,
                         plenor_error* error);
  plenor_status (*group_limit)(plenor_tile* tile, void* program, const char* kernel,
                               uint64_t* limit, plenor_error* error);
  /* Queues a kernel. The host waits for it before it reads an output. */
  plenor_status (*launch)(plenor_tile* tile, const plenor_launch* launch, plenor_error* error);

  /* Files by offset, from any thread, never past the end. Creating "" gives a temporary file. */

  plenor_status (*open_file)(const char* path, int32_t create, plenor_file** file, uint64_t* bytes,
                             plenor_error* error);
  plenor_status (*read_file)(plenor_file* file, uint64_t offset, void* data, uint64_t bytes,
                             plenor_error* error);
  plenor_status (*write_file)(plenor_file* file, uint64_t offset, const void* data, uint64_t bytes,
                              plenor_error* error);
  void (*close_file)(plenor_file* file);

  /* Any thread. A further table of functions, which has a header of its own and lives as long as
   * the process; NULL if this host lacks that name or version. */
  const void* (*extension)(const char* name, uint32_t version);

  /* In a plan that is about to compute: the type, shape and axes that an output will have. It fails
   * if the output's file could not hold that, so that the user does not wait to be refused. */
  plenor_status (*promise)(plenor_job* job, const char* name, const plenor_spec* spec,
                           plenor_error* error);

  /* In a map: a size of a kernel that `plenor tune` may search, such as that of its groups. `size`
   * holds the plugin's own choice, and is replaced if another of `choices` was found faster. */
  plenor_status (*tuned)(plenor_tile* tile, const char* name, const int64_t* choices, size_t count,
                         int64_t* size, plenor_error* error);
} plenor_host;

/* ---- The entry point ---- */

/* A host skips an interface whose name or version it does not know. */
typedef struct plenor_interface {
  const char* name;
  uint32_t version;
  const void* functions;
} plenor_interface;

/* Lives, with all that it points to, as long as the process. */
typedef struct plenor_plugin {
  size_t size;
  uint32_t abi_version;
  size_t least_host_size; /* the smallest plenor_host that it can work with */
  const char* name;
  const plenor_interface* interfaces;
  size_t interface_count;
} plenor_plugin;

/* May be called more than once. Returns NULL, with a message, if the plugin cannot start. */
typedef const plenor_plugin* plenor_plugin_entry_function(const plenor_host* host,
                                                          plenor_error* error);

#ifdef __cplusplus
}
#endif

#endif
