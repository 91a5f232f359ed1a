/* A copy of MPI_COMM_WORLD for the calls that name only groups, which the program cannot revoke. */
#pragma once

#include "mpidimpl.h"

enum { METHANE_PRIVATE_WORLD_INDEX = 2 };

/* It is made when first needed, which takes no messages. */
int methane_adi_private_world(MPIR_Comm** world);
/* Before the predefined communicators go. */
int methane_adi_free_private_world(void);
