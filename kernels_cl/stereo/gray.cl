// Colour is matched as grey.
#include "common/to_gray.cl"
