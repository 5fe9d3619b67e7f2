/* The layout of a ring of frames in shared memory, for a camera's own program to fill. It needs no
 * library. docs/live.md has the protocol, and a whole producer.
 *
 *     plenor_ring          at 0
 *     uint64_t[slots]      at PLENOR_RING_NUMBERS: the number of the frame in each slot
 *     frames[slots]        at the next multiple of PLENOR_RING_PAGE, dense and row-major
 *
 * There is one producer and one reader. Numbers are in the machine's byte order. Store `magic`,
 * `written`, `made` and `ended` with release order, and load `read` with acquire order.
 */
#ifndef PLENOR_ABI_RING_H
#define PLENOR_ABI_RING_H

#include <stdint.h>

#define PLENOR_RING_MAGIC "plenring"
#define PLENOR_RING_VERSION 1
#define PLENOR_RING_NUMBERS 256
#define PLENOR_RING_PAGE 4096

/* Each side holds an fcntl write lock on one byte, which the system frees when it dies. */
enum { PLENOR_RING_PRODUCER_BYTE = 0, PLENOR_RING_READER_BYTE = 1 };

typedef struct plenor_ring {
  /* Set once by the producer, with `magic` last. */
  char magic[8];
  uint32_t version;
  uint32_t dtype; /* as in plugin.h: 0 for packed bits, 1 for uint8, 3 for uint16 */
  uint32_t rows;
  uint32_t columns;
  uint64_t slots;
  uint64_t reserved_for_layout[4];

  /* Stored by the producer, in this order, after the frames and their numbers. */
  uint64_t written; /* frames put into the ring so far; the next goes to slot `written % slots` */
  uint64_t made;    /* the number of the next frame: `written`, and those that were dropped */
  uint64_t ended;   /* 1 once there will be no more */
  uint64_t reserved_for_producer[5];

  /* Stored by the reader. A slot is free while `written - read < slots`. */
  uint64_t read;
} plenor_ring;

#endif
