/* What an accelerator needs of the operating system, to try drivers safely and to remember what it
 * learns. The host offers it as extension(PLENOR_SYSTEM_EXTENSION, 1). The rules of plugin.h hold,
 * and every function may be called from any thread unless it says otherwise.
 */
#ifndef PLENOR_ABI_SYSTEM_H
#define PLENOR_ABI_SYSTEM_H

#include "plenor/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Made by the caller, for one call. `take` copies the bytes. */
typedef struct plenor_receiver {
  size_t size;
  void (*take)(struct plenor_receiver* receiver, const void* data, uint64_t bytes);
} plenor_receiver;

/* Work that may crash or hang, and so runs in a process of its own. A plugin offers it as an
 * interface of version 1, under a name of its own choosing. */
typedef struct plenor_isolated_task {
  size_t size;
  void* self;
  plenor_status (*run)(void* self, const char* request, plenor_receiver* answer,
                       plenor_error* error);
} plenor_isolated_task;

/* What `describe` tells. Each is a list, with a zero byte after each entry. */
enum {
  PLENOR_MACHINE = 0,     /* opaque; it changes with the machine, its limits and each boot */
  PLENOR_ENVIRONMENT = 1, /* NAME=value */
  PLENOR_LIBRARIES = 2,   /* the files of those that this process has loaded */
  PLENOR_SPARE_CACHE = 3  /* a private folder, only if the user's home can hold no cache */
};

#define PLENOR_SYSTEM_EXTENSION "plenor.system"
typedef struct plenor_system {
  size_t size;
  /* The process's number. It differs in the child of a fork. */
  int64_t (*process)(void);
  plenor_status (*describe)(int32_t what, plenor_receiver* entries, plenor_error* error);
  /* Sets a variable unless it is set. Not thread-safe: call it in plenor_plugin_entry. */
  void (*set_default_environment)(const char* name, const char* value);
  /* Loads a library for good, by its path or as the system finds its name. `address` is NULL if it
   * does not export the symbol. */
  plenor_status (*find_symbol)(const char* library, const char* symbol, void** address,
                               plenor_error* error);

  /* Loads the plugin that holds the address `inside` into a new process, and runs its task
   * `name` there. Returns PLENOR_DEVICE_FAILED if that fails, crashes or outlasts `seconds`, and
   * PLENOR_FAILED if no process can be started. */
  plenor_status (*run_isolated)(const void* inside, const char* name, const char* request,
                                double seconds, plenor_receiver* answer, plenor_error* error);

  /* The user's cache on disk, which processes may share. `section` is a folder's name, and `key`
   * any text. Neither fails: an entry that is missing or damaged gives nothing, and one that cannot
   * be written is dropped. `plenor devices --probe` empties the section "drivers". */
  void (*read_cache)(const char* section, const char* key, plenor_receiver* content);
  void (*write_cache)(const char* section, const char* key, const void* content, uint64_t bytes);
} plenor_system;

#ifdef __cplusplus
}
#endif

#endif
