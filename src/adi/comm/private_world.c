#include "adi/comm/private_world.h"

#include <pthread.h>

#include "adi/errors/errors.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static MPIR_Comm* private_world;

/* MPICH makes a communicator's group when it is first asked for, and takes no lock for that. */
static int make(void) {
    MPIR_Comm* world = MPIR_Process.comm_world;
    MPIR_Comm* copy = NULL;
    MPIR_Group* group = NULL;
    METHANE_TRY(MPIR_Comm_create(&copy));
    copy->context_id = copy->recvcontext_id = METHANE_PRIVATE_WORLD_INDEX
                                              << MPIR_CONTEXT_PREFIX_SHIFT;
    copy->comm_kind = MPIR_COMM_KIND__INTRACOMM;
    copy->rank = world->rank;
    copy->local_size = copy->remote_size = world->local_size;
    MPL_strncpy(copy->name, "MPI_COMM_WORLD", MPI_MAX_OBJECT_NAME);
    METHANE_TRY(MPIR_Comm_map_dup(copy, world, MPIR_COMM_MAP_DIR__L2L));
    METHANE_TRY(MPIR_Comm_commit(copy));
    private_world = copy;
    METHANE_TRY(MPIR_Comm_group_impl(copy, &group));
    return MPIR_Group_release(group);
}

int methane_adi_private_world(MPIR_Comm** world) {
    pthread_mutex_lock(&mutex);
    const int mpi_errno = private_world == NULL ? make() : MPI_SUCCESS;
    *world = private_world;
    pthread_mutex_unlock(&mutex);
    return mpi_errno;
}

int methane_adi_free_private_world(void) {
    MPIR_Comm* copy = private_world;
    private_world = NULL;
    return copy != NULL ? MPIR_Comm_release(copy) : MPI_SUCCESS;
}
