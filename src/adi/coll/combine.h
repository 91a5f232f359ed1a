/* Combines packed terms by an operation that the core lacks, such as one of the program's own. */
#pragma once

#include "coll/call/call.h"

/* An operator's `by_host`. */
methane_error methane_adi_combine(const methane_operator* reduction, void* to, const void* left,
                                  const void* right, uint64_t size);
