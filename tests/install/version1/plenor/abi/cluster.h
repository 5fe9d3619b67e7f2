/* How the processes of one job reach each other. The Analyser decides which tiles go where; a
 * plugin with this interface only carries the bytes. It lies in the folder `cluster` of a plugin
 * folder, and is loaded only when a job joins a cluster. The rules of plugin.h apply. */
#ifndef PLENOR_ABI_CLUSTER_H
#define PLENOR_ABI_CLUSTER_H

#include "plenor/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plenor_membership {
  size_t size;
  int32_t rank;
  int32_t ranks;
  int32_t local_rank; /* among those on the same machine */
  int32_t local_ranks;
} plenor_membership;

/* A wait asks this several times a second, on its own thread, and ends with PLENOR_CANCELLED once
 * it returns non-zero. No transfer works after that. */
typedef struct plenor_patience {
  size_t size;
  int32_t (*has_run_out)(const struct plenor_patience* patience);
} plenor_patience;

#define PLENOR_CLUSTER_INTERFACE "plenor.cluster"
typedef struct plenor_cluster {
  size_t size;
  void* self;
  /* Once in a process. Waits for the other ranks. */
  plenor_status (*join)(void* self, plenor_membership* membership, plenor_error* error);

  /* Any thread, but one at a time for a rank, channel and direction. A channel, 0 to 16,383, keeps
   * its order. Both sides know each message's size. */
  plenor_status (*send)(void* self, int32_t rank, int32_t channel, const void* data, uint64_t bytes,
                        const plenor_patience* patience, plenor_error* error);
  plenor_status (*receive)(void* self, int32_t rank, int32_t channel, void* data, uint64_t bytes,
                           const plenor_patience* patience, plenor_error* error);
  /* From rank 0 to all. Every rank calls it, one thread at a time. */
  plenor_status (*broadcast)(void* self, void* data, uint64_t bytes,
                             const plenor_patience* patience, plenor_error* error);

  /* Makes rank 0's transfers fail with this status and message. Works after a failure too. */
  void (*raise_alarm)(void* self, plenor_status status, const char* message);
  /* After the last transfer of a job that went well. Waits for the other ranks. */
  plenor_status (*leave)(void* self, const plenor_patience* patience, plenor_error* error);
  /* Ends every rank. It does not return. */
  void (*abort)(void* self, int32_t exit_status);
} plenor_cluster;

#ifdef __cplusplus
}
#endif

#endif
