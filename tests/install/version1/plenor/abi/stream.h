/* Frames that are still arriving: the interface by which a plugin offers a source of them, such as
 * a camera, and the host's functions by which an operation takes them. plugin.h's rules apply.
 *
 * Frames are numbered from 0 as they were made. A number that never arrives is a dropped frame.
 */
#ifndef PLENOR_ABI_STREAM_H
#define PLENOR_ABI_STREAM_H

#include "plenor/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sources ---- */

enum {
  PLENOR_FLOWING = 0,
  PLENOR_RESTING = 1, /* if nothing more comes before the timeout, that is the end and no fault */
  PLENOR_ENDED = 2    /* these frames, if any, are the last */
};

/* Filled by the plugin. Its pointers stay valid until the next call. */
typedef struct plenor_delivery {
  size_t size;
  const plenor_spec* frame; /* an array (Y, X), or NULL while it is not known */
  /* What `data` holds, as (T, Y, X), where T counts frame numbers. It starts after all earlier
   * deliveries, and covers at least the wanted pixels. Rank 0, or no frames, if none came. */
  plenor_region region;
  const void* data;
  int32_t flow;
  const char* awaited; /* optional, for messages: "the rest of 7.bin" */
} plenor_delivery;

/* Filled by the plugin. Calls come one at a time, from any thread. */
typedef struct plenor_feed {
  size_t size;
  void* self;
  /* Returns when it has frames, or after about `seconds`. `wanted` is the (Y, X) region in use.
   * It is NULL until `frame` is known: those calls deliver nothing, and need not start the camera.
   * A source whose producer has died delivers what is left, and then fails. */
  plenor_status (*next)(void* self, const plenor_region* wanted, double seconds,
                        plenor_delivery* delivery, plenor_error* error);
  void (*close)(void* self);
} plenor_feed;

#define PLENOR_SOURCE_INTERFACE "plenor.source"
typedef struct plenor_source {
  size_t size;
  void* self;
  const plenor_attribute* descriptor;
  /* How sure it is, 0 to 100, that an address is its own. The host takes those that none claims. */
  int32_t (*probe)(void* self, const char* address);
  /* The request's path is the address. It lives until `close`, and so does its `warn`. */
  plenor_status (*open)(void* self, const plenor_file_request* request, plenor_feed* feed,
                        plenor_error* error);
} plenor_source;

/* ---- The host's functions ---- */

/* What to keep of a stream. */
typedef struct plenor_capture {
  size_t size;
  const plenor_region* windows; /* (Y, X) regions inside the frame; none means all of it */
  size_t window_count;
  int64_t first;   /* frames before this number are passed over */
  int64_t end;     /* the stream ends before this number */
  double seconds;  /* or this long after its first frame; 0 means no limit */
  int64_t queue;   /* frames that may wait to be used; 0 leaves it to the host */
  int64_t history; /* used frames that the operation will still look at, at most */
  int32_t drops;   /* with a full queue it drops new frames, in place of holding the source up */
} plenor_capture;

typedef struct plenor_stream_state {
  size_t size;
  int64_t arrived;  /* every frame before this number has come, or never will */
  int64_t lost;     /* how many the source itself left out */
  int64_t capacity; /* of the queue */
  int32_t ended;
  const char* failure; /* why it ended too early, or NULL. It lives until `close`. */
} plenor_stream_state;

typedef struct plenor_stream plenor_stream;
typedef struct plenor_pipe plenor_pipe;

#define PLENOR_STREAMS_EXTENSION "plenor.streams"
typedef struct plenor_streams {
  size_t size;

  /* In `plan`, which closes what it opens. */

  /* Waits until the frames' size is known. `value` is a stream, or an array (T, Y, X) to replay.
   * Now and later, the stream ends if its source is silent for `timeout` seconds; 0 means never. */
  plenor_status (*open)(plenor_job* job, plenor_value* value, double timeout,
                        plenor_stream** stream, const plenor_spec** frame, plenor_error* error);
  /* Once. From now on a thread of the host's fills the queue. */
  plenor_status (*start)(plenor_stream* stream, const plenor_capture* capture, plenor_error* error);
  /* Returns once `arrived` reaches `number`, the stream ends, or `seconds` have passed. */
  plenor_status (*wait)(plenor_stream* stream, int64_t number, double seconds,
                        plenor_stream_state* state, plenor_error* error);
  /* The frames from `first` on as an array (count, Y, X), without a copy. Outside the windows, and
   * in frames that are not held, it reads as zeros. It also works before `start`. */
  plenor_status (*view)(plenor_stream* stream, int64_t first, int64_t count, plenor_value** frames,
                        plenor_error* error);
  /* The runs of frames that are held, as pairs of first and count, until the next call. */
  plenor_status (*held)(plenor_stream* stream, const int64_t** runs, size_t* run_count,
                        plenor_error* error);
  /* Frames before `used` leave the queue, and those before `forgotten` are let go. */
  void (*advance)(plenor_stream* stream, int64_t used, int64_t forgotten);
  void (*close)(plenor_stream* stream);
  /* One line on how the job is doing, which replaces the last. */
  void (*status)(plenor_job* job, const char* line);

  /* For sources. A pipe has one thread at a time. */

  /* A named pipe, or "-" for the standard input. */
  plenor_status (*open_pipe)(const char* path, plenor_pipe** pipe, plenor_error* error);
  /* Waits up to `seconds` for some bytes. Sets `got` to how many came, or to -1 at the end. */
  plenor_status (*read_pipe)(plenor_pipe* pipe, void* data, uint64_t bytes, double seconds,
                             int64_t* got, plenor_error* error);
  void (*close_pipe)(plenor_pipe* pipe);
} plenor_streams;

#ifdef __cplusplus
}
#endif

#endif
