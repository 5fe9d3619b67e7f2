// The program that correlates: packing, then any of the methods.
#include "cpi/binning.cl"
#include "cpi/dense.cl"
#include "cpi/drift.cl"
#include "cpi/events.cl"
#include "cpi/integers.cl"
