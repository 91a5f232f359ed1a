/* A message takes its size and MPI_BSEND_OVERHEAD, in the first gap after the previous message and
 * otherwise in the first from the buffer's start. So it fits whenever it would in the circular
 * queue of the standard's model, and one that stays unreceived holds only its own space.
 *
 * With MPI_BUFFER_AUTOMATIC each message has memory of its own, until it has been sent. */
#include "adi/p2p/bsend.h"

#include <inttypes.h>
#include <stdalign.h>

#include "adi/p2p/batch.h"
#include "adi/p2p/send.h"
#include "adi/session/open_sessions.h"
#include "ft/api.h"

/* Stands just before its message's data. */
typedef struct entry {
    struct entry* next; /* In the order of their addresses. */
    uint64_t start;     /* Offsets in the buffer. */
    uint64_t end;
    methane_adi_batch* batch;
    bool automatic;
    bool sent; /* Set with release order by the completion, which takes no lock. */
} entry;

_Static_assert(sizeof(entry) + alignof(entry) <= MPI_BSEND_OVERHEAD, "an entry is too large");

/* MPIR_THREAD_VCI_BSEND_MUTEX guards all buffers and their slots. It is never held while polling,
 * since that can run the program's callbacks. */
struct methane_adi_buffer {
    char* base;
    uint64_t size;
    entry head;    /* Stands for no message, and ends at offset 0. */
    entry* newest; /* Null for `head`. */
    methane_adi_batch* batch;
};

methane_adi_buffer* methane_adi_process_buffer;

static bool is_sent(const entry* message) {
    return __atomic_load_n(&message->sent, __ATOMIC_ACQUIRE);
}

/* Returns the message's batch, which it has yet to leave. */
static methane_adi_batch* give_back(entry* message) {
    methane_adi_batch* batch = message->batch;
    if (message->automatic) {
        MPL_free(message);
    } else {
        __atomic_store_n(&message->sent, true, __ATOMIC_RELEASE);
    }
    return batch;
}

static entry* insert(methane_adi_buffer* buffer, entry* before, uint64_t length) {
    char* place = buffer->base + before->end;
    entry* fresh = (entry*)(place + -(uintptr_t)place % alignof(entry));
    *fresh = (entry){.next = before->next, .start = before->end, .end = before->end + length};
    return buffer->newest = before->next = fresh;
}

static void drop_sent_after(methane_adi_buffer* buffer, entry* before) {
    while (before->next != NULL && is_sent(before->next)) {
        buffer->newest = buffer->newest == before->next ? NULL : buffer->newest;
        before->next = before->next->next;
    }
}

/* Takes the first gap after `from` that is long enough, and drops the sent messages on the way. */
static entry* take_gap(methane_adi_buffer* buffer, entry* from, uint64_t length) {
    for (entry* before = from; before != NULL; before = before->next) {
        drop_sent_after(buffer, before);
        if ((before->next != NULL ? before->next->start : buffer->size) - before->end >= length) {
            return insert(buffer, before, length);
        }
    }
    return NULL;
}

static entry* take_room(methane_adi_buffer* buffer, uint64_t length) {
    if (buffer->base == MPI_BUFFER_AUTOMATIC) {
        entry* own = MPL_malloc(length, MPL_MEM_BUFFER);
        if (own != NULL) {
            *own = (entry){.automatic = true};
        }
        return own;
    }
    drop_sent_after(buffer, &buffer->head);
    entry* reserved = buffer->newest != NULL ? take_gap(buffer, buffer->newest, length) : NULL;
    return reserved != NULL ? reserved : take_gap(buffer, &buffer->head, length);
}

static methane_adi_buffer* buffer_for(const MPIR_Comm* comm) {
    if (comm->part.buffer != NULL) {
        return comm->part.buffer;
    }
    const MPIR_Session* session = methane_adi_session_of(comm);
    return session != NULL && session->part.buffer != NULL ? session->part.buffer
                                                           : methane_adi_process_buffer;
}

/* `tried` is a copy of the buffer, or all zeroes if there is none. */
static entry* try_to_reserve(const MPIR_Comm* comm, uint64_t length, methane_adi_buffer* tried) {
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    methane_adi_buffer* buffer = buffer_for(comm);
    entry* reserved = buffer != NULL ? take_room(buffer, length) : NULL;
    if (reserved != NULL) {
        reserved->batch = buffer->batch;
        methane_adi_join_batch(buffer->batch);
    } else {
        *tried = buffer != NULL ? *buffer : (methane_adi_buffer){0};
    }
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    return reserved;
}

static int no_room(const methane_adi_buffer* buffer, uint64_t length) {
    if (buffer->base == MPI_BUFFER_AUTOMATIC) {
        return methane_adi_fail(MPI_ERR_NO_MEM, "there is no memory to buffer %" PRIu64 " bytes",
                                length);
    }
    if (buffer->base == NULL) {
        return methane_adi_fail(MPI_ERR_BUFFER, "a buffered send needs an attached buffer");
    }
    return methane_adi_fail(MPI_ERR_BUFFER,
                            "a buffered send needs %" PRIu64
                            " bytes, and the attached buffer of %" PRIu64
                            " does not have that many free in one piece",
                            length, buffer->size);
}

static int reserve(const MPIR_Comm* comm, uint64_t size, entry** reserved) {
    const uint64_t length = size + MPI_BSEND_OVERHEAD;
    methane_adi_buffer tried = {0};
    /* Earlier messages may have been received, with their answers still to be read. */
    for (bool moved = true; (*reserved = try_to_reserve(comm, length, &tried)) == NULL;) {
        if (!moved) {
            return no_room(&tried, length);
        }
        METHANE_TRY(MPID_Progress_poke());
        moved = tried.size >= length && methane_last_test_moved();
    }
    return MPI_SUCCESS;
}

static void complete(methane_request* core, const methane_outcome* outcome) {
    methane_adi_complete_in_batch(give_back((entry*)methane_adi_take_copy(core) - 1), outcome);
    methane_adi_complete(core, outcome);
}

int methane_adi_bsend(const void* data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                      MPIR_Comm* comm) {
    methane_buffer buffer;
    methane_adi_describe(data, count, type, &buffer);
    if (buffer.size > INT64_MAX) {
        return methane_adi_refuse_buffer(&buffer);
    }
    if (methane_is_revoked(comm->dev)) {
        return methane_adi_translate(METHANE_REVOKED);
    }
    entry* message = NULL;
    METHANE_TRY(reserve(comm, buffer.size, &message));
    if (methane_adi_try_send(&buffer, rank, tag, comm, MPIR_CONTEXT_INTRA_PT2PT)) {
        methane_adi_leave_batch(give_back(message));
        return MPI_SUCCESS;
    }
    MPIR_Request* request = NULL;
    methane_adi_pack_all(&buffer, message + 1);
    const int mpi_errno =
        methane_adi_send_copy(message + 1, buffer.size, rank, tag, comm, complete, &request);
    if (mpi_errno != MPI_SUCCESS) {
        methane_adi_leave_batch(give_back(message));
        return mpi_errno;
    }
    MPIR_Request_free(request);
    /* A program that makes only buffered sends must still move them. The next poll meets any
     * failure again, and this send has succeeded. */
    (void)MPID_Progress_poke();
    return MPI_SUCCESS;
}

/* `flush` may be null. */
static void discard(methane_adi_buffer* buffer, MPIR_Request* flush) {
    methane_adi_close_batch(buffer->batch, NULL, flush);
    MPL_free(buffer);
}

int methane_adi_attach(methane_adi_buffer** slot, void* base, MPI_Count size) {
    if (base == NULL && size > 0) {
        return methane_adi_fail(MPI_ERR_BUFFER, "the buffer to attach is a null pointer");
    }
    methane_adi_buffer* buffer = MPL_malloc(sizeof *buffer, MPL_MEM_BUFFER);
    methane_adi_batch* batch = buffer != NULL ? methane_adi_open_batch() : NULL;
    if (batch == NULL) {
        MPL_free(buffer);
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    *buffer = (methane_adi_buffer){
        .base = base, .size = base != MPI_BUFFER_AUTOMATIC ? size : 0, .batch = batch};
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    const bool vacant = *slot == NULL;
    *slot = vacant ? buffer : *slot;
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    if (!vacant) {
        discard(buffer, NULL);
        return methane_adi_fail(MPI_ERR_BUFFER, "a buffer is attached already");
    }
    return MPI_SUCCESS;
}

static methane_adi_buffer* take_buffer(methane_adi_buffer** slot) {
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    methane_adi_buffer* taken = *slot;
    *slot = NULL;
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    return taken;
}

void methane_adi_forget(methane_adi_buffer** slot) {
    methane_adi_buffer* buffer = *slot != NULL ? take_buffer(slot) : NULL;
    if (buffer != NULL) {
        discard(buffer, NULL);
    }
}

static int new_flush(MPIR_Comm* comm, MPIR_Request** flush) {
    return methane_adi_new_request(METHANE_REQUEST_KIND_FLUSH,
                                   comm != NULL ? comm : MPIR_Process.comm_self, flush);
}

static void complete_at_once(MPIR_Request* flush) {
    methane_adi_complete(&methane_adi_part(flush)->core,
                         &(methane_outcome){.source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG});
}

static int wait_for(MPIR_Request* flush) {
    int mpi_errno = MPID_Wait(flush, MPI_STATUS_IGNORE);
    mpi_errno = mpi_errno != MPI_SUCCESS ? mpi_errno : flush->status.MPI_ERROR;
    MPIR_Request_free(flush);
    return mpi_errno;
}

int methane_adi_detach(methane_adi_buffer** slot, void* base, MPI_Count* size) {
    MPIR_Request* flush = NULL;
    METHANE_TRY(new_flush(NULL, &flush));
    methane_adi_buffer* buffer = take_buffer(slot);
    *(void**)base = buffer != NULL ? buffer->base : NULL;
    *size = buffer != NULL ? (MPI_Count)buffer->size : 0;
    if (buffer != NULL) {
        discard(buffer, flush);
    } else {
        complete_at_once(flush);
    }
    return wait_for(flush);
}

int methane_adi_detach_implicitly(methane_adi_buffer** slot) {
    if (*slot != NULL && (*slot)->base != MPI_BUFFER_AUTOMATIC) {
        return methane_adi_detach(slot, &(void*){NULL}, &(MPI_Count){0});
    }
    methane_adi_forget(slot);
    return MPI_SUCCESS;
}

static int start_flush(methane_adi_buffer** slot, MPIR_Comm* comm, MPIR_Request** flush) {
    METHANE_TRY(new_flush(comm, flush));
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    methane_adi_buffer* buffer = *slot;
    methane_adi_batch* next = buffer != NULL ? methane_adi_open_batch() : NULL;
    if (next != NULL) {
        methane_adi_close_batch(buffer->batch, next, *flush);
        buffer->batch = next;
    }
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_BSEND_MUTEX);
    if (next == NULL) {
        complete_at_once(*flush);
    }
    if (next == NULL && buffer != NULL) {
        MPIR_Request_free(*flush);
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    return MPI_SUCCESS;
}

int methane_adi_flush(methane_adi_buffer** slot) {
    MPIR_Request* flush = NULL;
    METHANE_TRY(start_flush(slot, NULL, &flush));
    return wait_for(flush);
}

int methane_adi_iflush(methane_adi_buffer** slot, MPIR_Comm* comm, MPI_Request* handle) {
    MPIR_Request* flush = NULL;
    METHANE_TRY(start_flush(slot, comm, &flush));
    *handle = flush->handle;
    return MPI_SUCCESS;
}

int methane_adi_attach_buffer(void* base, MPI_Aint size) {
    return methane_adi_attach(&methane_adi_process_buffer, base, size);
}

int methane_adi_detach_buffer(void* base, MPI_Aint* size) {
    MPI_Count detached = 0;
    const int mpi_errno = methane_adi_detach(&methane_adi_process_buffer, base, &detached);
    *size = (MPI_Aint)detached;
    return mpi_errno;
}
