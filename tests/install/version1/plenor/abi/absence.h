/* Optional beside an accelerator. A job that is too small for a device does not list the devices,
 * since that may take seconds; with this, it can still say that none is installed. The rules of
 * plugin.h apply. */
#ifndef PLENOR_ABI_ABSENCE_H
#define PLENOR_ABI_ABSENCE_H

#include "plenor/abi/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PLENOR_ABSENCE_INTERFACE "plenor.absence"
typedef struct plenor_absence {
  size_t size;
  void* self;
  /* Any thread, and at once. Non-zero if the accelerator's `list` has no driver to ask. */
  int32_t (*has_no_driver)(void* self);
} plenor_absence;

#ifdef __cplusplus
}
#endif

#endif
