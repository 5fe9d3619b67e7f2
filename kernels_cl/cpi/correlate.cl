// The program that correlates: packing, then either method.
#include "cpi/dense.cl"
#include "cpi/events.cl"
