// The span, for Fortran.

#include "timer.h"

void start(void) { start_span(); }
int has_ended(void) { return is_over; }
