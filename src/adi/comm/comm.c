/* Gives each of MPICH's communicators its counterpart in the core. */
#include "adi/comm/comm.h"

#include "adi/comm/private_world.h"
#include "adi/errors/errors.h"
#include "adi/p2p/bsend.h"
#include "coll/api.h"
#include "ft/api.h"

_Static_assert(MPIR_CONTEXT_ID_BITS == METHANE_CONTEXT_ID_BITS, "the core's bits lie above");

int methane_adi_local_comm(MPIR_Comm* comm, MPIR_Comm** local) {
    const bool missing = methane_adi_is_inter(comm) && comm->local_comm == NULL;
    const int mpi_errno = missing ? MPII_Setup_intercomm_localcomm(comm) : MPI_SUCCESS;
    *local = methane_adi_is_inter(comm) ? comm->local_comm : comm;
    return mpi_errno;
}

/* In an intracommunicator every mapper adds to the one group. */
static bool adds_to(const MPIR_Comm_map_t* mapper, const MPIR_Comm* comm, bool remote) {
    const bool to_remote =
        mapper->dir == MPIR_COMM_MAP_DIR__L2R || mapper->dir == MPIR_COMM_MAP_DIR__R2R;
    return !methane_adi_is_inter(comm) || to_remote == remote;
}

static bool reads_remote(const MPIR_Comm_map_t* mapper) {
    return mapper->dir == MPIR_COMM_MAP_DIR__R2L || mapper->dir == MPIR_COMM_MAP_DIR__R2R;
}

static int size_of(const MPIR_Comm_map_t* mapper) {
    if (mapper->type == MPIR_COMM_MAP_TYPE__IRREGULAR) {
        return mapper->src_mapping_size;
    }
    return reads_remote(mapper) ? mapper->src_comm->remote_size : mapper->src_comm->local_size;
}

/* A group is the ranks that its mappers take from other communicators, one after the other. The
 * caller frees `members->peers`. */
static int gather_members(const MPIR_Comm* comm, bool remote, methane_members* members) {
    const int size = remote ? comm->remote_size : comm->local_size;
    uint32_t* peers = NULL;
    int filled = 0;
    *members = (methane_members){.size = size};
    for (const MPIR_Comm_map_t* mapper = comm->mapper_head; mapper; mapper = mapper->next) {
        if (!adds_to(mapper, comm, remote)) {
            continue;
        }
        const bool whole = mapper->type == MPIR_COMM_MAP_TYPE__DUP;
        if (whole && size_of(mapper) == size && filled == 0) {
            members->like = mapper->src_comm->dev;
            members->like_remote = reads_remote(mapper);
            break;
        }
        if (peers == NULL && (peers = MPL_calloc(size, sizeof *peers, MPL_MEM_COMM)) == NULL) {
            return methane_adi_check(METHANE_NO_MEMORY);
        }
        members->peers = peers;
        for (int index = 0; index < size_of(mapper) && filled < size; ++index) {
            peers[filled++] =
                methane_comm_peer(mapper->src_comm->dev, whole ? index : mapper->src_mapping[index],
                                  reads_remote(mapper));
        }
    }
    return MPI_SUCCESS;
}

static const methane_comm* parent_of(const MPIR_Comm* comm) {
    const bool inner = comm->hierarchy_kind == MPIR_COMM_HIERARCHY_KIND__NODE ||
                       comm->hierarchy_kind == MPIR_COMM_HIERARCHY_KIND__NODE_ROOTS ||
                       MPIR_CONTEXT_READ_FIELD(IS_LOCALCOMM, comm->recvcontext_id) != 0;
    return inner ? comm->mapper_head->src_comm->dev : NULL;
}

/* The private world carries too little to be worth a network of its own. */
static uint32_t vci_hint_for(MPIR_Context_id_t id) {
    const uint32_t index = MPIR_CONTEXT_READ_FIELD(PREFIX, id);
    return index != METHANE_PRIVATE_WORLD_INDEX ? index : 0;
}

/* An inner communicator's id differs from its parent's only in the lowest bits. */
static uint32_t outer_id(const MPIR_Comm* comm) {
    return comm->recvcontext_id >> MPIR_CONTEXT_PREFIX_SHIFT << MPIR_CONTEXT_PREFIX_SHIFT;
}

int MPID_Comm_commit_pre_hook(MPIR_Comm* comm) {
    methane_comm_plan plan = {.inter = methane_adi_is_inter(comm),
                              .rank = comm->rank,
                              .send_id = comm->context_id,
                              .receive_id = comm->recvcontext_id,
                              .send_vci_hint = vci_hint_for(comm->context_id),
                              .receive_vci_hint = vci_hint_for(comm->recvcontext_id),
                              .parent = parent_of(comm),
                              .name = comm->name};
    if (comm->part.session == 0 && comm->mapper_head != NULL) {
        comm->part.session = comm->mapper_head->src_comm->part.session;
    }
    int mpi_errno = gather_members(comm, false, &plan.local);
    if (mpi_errno == MPI_SUCCESS && plan.inter) {
        mpi_errno = gather_members(comm, true, &plan.remote);
    }
    uint32_t* gathered[] = {(uint32_t*)plan.local.peers, (uint32_t*)plan.remote.peers};
    const uint32_t self = (uint32_t)MPIR_Process.rank;
    if (comm == MPIR_Process.comm_self) {
        plan.local.peers = &self;
    } else if (plan.inter && plan.remote.like == NULL && plan.remote.peers == NULL) {
        plan.remote.peers = gathered[1] = (uint32_t*)comm->dev;
    }
    comm->dev = NULL;
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_check(methane_comm_create(&plan, &comm->dev));
    }
    if (mpi_errno == MPI_SUCCESS) {
        mpi_errno = methane_adi_check(methane_enrol_comm(comm->dev, outer_id(comm)));
    }
    MPL_free(gathered[0]);
    MPL_free(gathered[1]);
    return mpi_errno;
}

/* Until the commit, which follows at once, `dev` holds the remote group that no mapper gives. */
int MPID_Create_intercomm_from_lpids(MPIR_Comm* comm, int size, const uint64_t lpids[]) {
    uint32_t* peers = MPL_malloc(size * sizeof *peers, MPL_MEM_COMM);
    comm->dev = (methane_comm*)peers;
    if (peers == NULL) {
        return methane_adi_check(METHANE_NO_MEMORY);
    }
    for (int rank = 0; rank < size; ++rank) {
        peers[rank] = (uint32_t)lpids[rank];
    }
    return MPI_SUCCESS;
}

int MPID_Comm_commit_post_hook(MPIR_Comm* comm) { return MPI_SUCCESS; }

/* MPICH also frees communicators that it never committed, and does not clear `dev` in new ones.
 * Those still have their mappers, or no size yet. */
int MPID_Comm_free_hook(MPIR_Comm* comm) {
    if (comm->mapper_head == NULL && comm->local_size >= 0) {
        methane_dismiss_comm(comm->dev, outer_id(comm));
        /* A program may finalize with a collective pending on a predefined communicator. It goes on
         * until the device has gone, so the core's part of the communicator is left to it. */
        if (!(HANDLE_IS_BUILTIN(comm->handle) && methane_has_active_collectives(comm->dev))) {
            methane_comm_free(comm->dev);
        }
    }
    comm->dev = NULL;
    methane_adi_forget(&comm->part.buffer);
    MPL_free(comm->part.asserted_kinds);
    MPL_free(comm->part.neighbors);
    return MPI_SUCCESS;
}

int MPID_Comm_get_lpid(MPIR_Comm* comm, int rank, uint64_t* lpid, bool remote) {
    *lpid = methane_comm_peer(comm->dev, rank, remote);
    return MPI_SUCCESS;
}

int MPID_Get_node_id(MPIR_Comm* comm, int rank, int* node) {
    *node = methane_node_of(methane_comm_peer(comm->dev, rank, false));
    return MPI_SUCCESS;
}

void methane_adi_inherit(MPIR_Comm* parent, MPIR_Comm* child) {
    child->part.session = parent->part.session;
    MPID_THREAD_CS_ENTER(VCI, parent->mutex);
    if (parent->errhandler != NULL) {
        MPIR_Comm_set_errhandler_impl(child, parent->errhandler);
    }
    MPID_THREAD_CS_EXIT(VCI, parent->mutex);
}
