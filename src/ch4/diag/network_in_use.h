/* Keeps the description of this process's netmod, for the MPI_T variable methane_network. Any
 * thread may call both functions, also before the device starts and after it has gone. */
#pragma once

#include "base/types.h"

__BEGIN_DECLS

enum { METHANE_NETWORK_TEXT_SIZE = 512 };

void methane_note_network(const char* description);
/* Writes at most METHANE_NETWORK_TEXT_SIZE bytes. The text is empty until a netmod is open. */
void methane_read_network(char* description);

__END_DECLS
