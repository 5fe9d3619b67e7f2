/* Hosting plenor from C, or from any language that can call C. Link with -lplenor_c.
 *
 * The rules of plugin.h hold here too, and these besides:
 *
 * - Start every struct from zeros, and then set its `size`. A zero field means the default. A later
 *   library takes today's structs; an earlier one refuses only fields that it lacks and that are
 * set.
 * - Functions are only ever added. None changes or goes while the library is libplenor_c.so.1.
 * - `error` may be NULL. After a failure, what a call would have handed out is NULL.
 * - Whatever a call hands out is released once, in any order: each object keeps what it needs.
 *   Releasing NULL does nothing.
 * - Every function may be called from any thread, on the same objects, unless it says otherwise.
 */
#ifndef PLENOR_ABI_HOST_H
#define PLENOR_ABI_HOST_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef PLENOR_BUILDING_C
#define PLENOR_API PLENOR_EXPORT
#else
#define PLENOR_API
#endif

/* Of the library that is running: "0.1.0". */
PLENOR_API const char* plenor_version(void);

/* ---- Errors and attributes ---- */

/* A plenor_error that keeps the message of the last failure, cut short if need be. It is for one
 * call at a time, so give each thread its own. */
typedef struct plenor_message {
  plenor_error error;
  char text[4096];
} plenor_message;

/* Empties it, and gives &message->error. */
PLENOR_API plenor_error* plenor_message_init(plenor_message* message);

/* The member of a group, or NULL if it has none of that name, or is NULL itself. */
PLENOR_API const plenor_attribute* plenor_find(const plenor_attribute* group, const char* name);

/* ---- The registry: the loaded plugins ---- */

typedef struct plenor_registry plenor_registry;

typedef struct plenor_registry_options {
  size_t size;
  const char* const* folders; /* of further plugins */
  size_t folder_count;
  int32_t only_folders; /* leave out the shipped plugins, and those in PLENOR_PATH */
} plenor_registry_options;

/* `options` may be NULL. Kernels are built once per registry, so a program needs just one. */
PLENOR_API plenor_status plenor_registry_create(const plenor_registry_options* options,
                                                plenor_registry** registry, plenor_error* error);
/* When the last object made from it goes, that waits for kernel builds which cancelled jobs left.
 */
PLENOR_API void plenor_registry_release(plenor_registry* registry);

/* A group with the lists "operations", "formats", "sources" and "rejected", as `plenor list --json`
 * prints them. It lives as long as the registry. */
PLENOR_API const plenor_attribute* plenor_registry_describe(const plenor_registry* registry);

/* The host comes first, and a device's place is its index in plenor_settings.device. The list lives
 * as long as the registry. The first call starts the drivers. */
PLENOR_API plenor_status plenor_registry_devices(const plenor_registry* registry,
                                                 const plenor_device* const** devices,
                                                 size_t* count, plenor_error* error);

/* ---- The analyser: devices, threads and a memory budget, which all its jobs share ---- */

typedef struct plenor_analyser plenor_analyser;

typedef struct plenor_settings {
  size_t size;
  const char* device;  /* as --device; NULL means "auto" */
  const char* kernels; /* as --kernels */
  uint64_t memory;     /* bytes of working memory; 0 means half the machine's */
  uint32_t threads;    /* 0 means one per core */
} plenor_settings;

/* `settings` may be NULL. */
PLENOR_API plenor_status plenor_analyser_create(const plenor_registry* registry,
                                                const plenor_settings* settings,
                                                plenor_analyser** analyser, plenor_error* error);
PLENOR_API void plenor_analyser_release(plenor_analyser* analyser);

/* ---- Values. Their `spec` and `origin` may be read directly; their `host` is NULL. ---- */

/* An array in the host's own memory. */
typedef struct plenor_array {
  size_t size;
  int32_t dtype;
  plenor_shape shape;
  void* data;             /* aligned to its element; written only if it is an output */
  const int64_t* strides; /* in elements, one per axis, of any sign; NULL means dense */
  const char* axes;
  const plenor_attribute* attributes;
  /* Optional. Called once with `owner`, on any thread, when nothing uses the memory any more; not
   * if plenor_value_wrap fails. Without it, keep the memory until the value, and all values and
   * runs made from it, are released. */
  void (*release)(void* owner);
  void* owner;
} plenor_array;

/* Copies nothing but the description. */
PLENOR_API plenor_status plenor_value_wrap(const plenor_array* array, plenor_value** value,
                                           plenor_error* error);
/* A copy of `content`, as a value of the kind PLENOR_TABLE or PLENOR_TREE. */
PLENOR_API plenor_status plenor_value_make(int32_t kind, const plenor_attribute* content,
                                           plenor_value** value, plenor_error* error);
/* Reads a file's headers; its data is read when it is needed. The options are "select", "axes" and
 * those of the formats. */
PLENOR_API plenor_status plenor_value_open(const plenor_analyser* analyser, const char* path,
                                           const plenor_attribute* options, size_t option_count,
                                           plenor_value** value, plenor_error* error);
/* For an input of the kind PLENOR_STREAM: a folder that is being filled, or another source. */
PLENOR_API plenor_status plenor_value_stream(const char* address, const plenor_attribute* options,
                                             size_t option_count, plenor_value** value,
                                             plenor_error* error);
/* Each retain needs one more release. */
PLENOR_API void plenor_value_retain(plenor_value* value);
PLENOR_API void plenor_value_release(plenor_value* value);

/* The elements of an array that lies dense in memory, as computed results do; otherwise NULL. */
PLENOR_API const void* plenor_value_data(const plenor_value* value);
/* The content of a table or tree that is computed; otherwise NULL. Both live as the value does. */
PLENOR_API const plenor_attribute* plenor_value_content(const plenor_value* value);
/* Computes or decodes what one region needs (NULL means all), and writes it dense to `data`, which
 * has room for `bytes`. */
PLENOR_API plenor_status plenor_value_read(const plenor_analyser* analyser,
                                           const plenor_value* array, const plenor_region* region,
                                           void* data, uint64_t bytes, plenor_error* error);

/* ---- Pipelines. Add steps on one thread; from then on any number may run it. ---- */

typedef struct plenor_pipeline plenor_pipeline;

enum {
  PLENOR_STEP_INPUT = 0,     /* `name` is given among the request's arguments */
  PLENOR_STEP_READ = 1,      /* `name` is the file `subject` */
  PLENOR_STEP_OPERATION = 2, /* `name` is the operation `subject` over `sources` */
  PLENOR_STEP_WRITE = 3,     /* the one source goes to the file `subject`, or else is a result */
  PLENOR_STEP_VARIABLE = 4   /* declares ${name}, whose default is `subject` */
};

typedef struct plenor_step {
  size_t size;
  int32_t role;
  const char* name;
  const char* subject;
  const char* const* sources; /* each "step", "step.output" or "input=step" */
  size_t source_count;
  const plenor_attribute* parameters; /* of the operation, or the options of the file */
  size_t parameter_count;
} plenor_step;

/* From an XML file, or empty if `path` is NULL. */
PLENOR_API plenor_status plenor_pipeline_create(const char* path, plenor_pipeline** pipeline,
                                                plenor_error* error);
/* Names and connections are checked when it runs. */
PLENOR_API plenor_status plenor_pipeline_add(plenor_pipeline* pipeline, const plenor_step* step,
                                             plenor_error* error);
PLENOR_API void plenor_pipeline_release(plenor_pipeline* pipeline);

/* ---- Running ---- */

typedef struct plenor_run plenor_run;

/* A result that is wanted, and where it goes: into new memory if `into` and `path` are NULL. */
typedef struct plenor_output {
  const char* name; /* NULL means the first */
  /* A wrapped array of the result's type and shape, which overlaps no input. After a failure or a
   * cancel it may be partly written. */
  plenor_value* into;
  const char* path; /* its extension picks the format */
} plenor_output;

/* What to do. It is copied, so it need not outlive the call that takes it. */
typedef struct plenor_request {
  size_t size;
  /* At most one of these. With neither, the arguments themselves are the results, by their names:
   * that computes or saves values from plenor_plan or plenor_value_open. */
  const char* operation;
  const plenor_pipeline* pipeline;
  const plenor_argument* arguments;
  size_t argument_count;
  const plenor_attribute* parameters; /* typed or as text; a pipeline's variables */
  size_t parameter_count;
  /* An operation's results are these, in this order, or else its first output. A pipeline's are its
   * write steps that have no file, whether they are listed here or not. */
  const plenor_output* outputs;
  size_t output_count;
  const plenor_attribute* format_options;
  size_t format_option_count;
  /* Optional: a file from which the same request resumes after a cancel or a kill. It is removed on
   * success. plenor_plan ignores it. */
  const char* checkpoint;

  /* Each callback is optional, and comes on one of the job's threads. It must not wait for the run,
   * and only on_done may release it. */
  void* user;
  /* A job has one or more stages, each from 0 to 1. Return 0 to go on, and 1 to cancel. */
  int32_t (*on_progress)(void* user, const char* stage, double fraction);
  void (*on_message)(void* user, int32_t level, const char* message);
  /* These two are for plenor_start. on_done is the last call, and is made once. */
  void (*on_preview)(void* user, plenor_run* run, const char* output);
  void (*on_done)(void* user, plenor_run* run, plenor_status status);
} plenor_request;

/* Blocks until all is computed and delivered. Hands out the first `count` results, which may be 0.
 */
PLENOR_API plenor_status plenor_compute(const plenor_analyser* analyser,
                                        const plenor_request* request, plenor_value** results,
                                        size_t count, plenor_error* error);

/* The same results, mostly not computed yet, and not delivered. Their specs say what memory they
 * need, and as the arguments of further requests they chain without being held whole. */
PLENOR_API plenor_status plenor_plan(const plenor_analyser* analyser, const plenor_request* request,
                                     plenor_value** results, size_t count, plenor_error* error);

/* plenor_compute on a thread of its own. Only a malformed request fails here. */
PLENOR_API plenor_status plenor_start(const plenor_analyser* analyser,
                                      const plenor_request* request, plenor_run** run,
                                      plenor_error* error);
/* Gives 1 once the run has ended, or 0 after `seconds`. A negative time means no limit. */
PLENOR_API int32_t plenor_run_wait(const plenor_run* run, double seconds);
/* Of the present stage, from 0 to 1. Puts the stage's name, cut to `bytes`, in `stage` if given. */
PLENOR_API double plenor_run_progress(const plenor_run* run, char* stage, size_t bytes);
/* Returns at once. The run ends soon after with PLENOR_CANCELLED, unless it was nearly done. */
PLENOR_API void plenor_run_cancel(plenor_run* run);
/* The latest early version of an output (NULL for any), or NULL if there is none yet. After a
 * cancel it is the partial result. */
PLENOR_API plenor_status plenor_run_preview(const plenor_run* run, const char* output,
                                            plenor_value** preview, plenor_error* error);
/* Waits, and then answers as plenor_compute would have. It may be called again. */
PLENOR_API plenor_status plenor_run_results(const plenor_run* run, plenor_value** results,
                                            size_t count, plenor_error* error);
/* Cancels and waits, so that no callback comes and no memory is touched afterwards. */
PLENOR_API void plenor_run_release(plenor_run* run);

#ifdef __cplusplus
}
#endif

#endif
