/* Sends that leave the program's buffer free at once: short ones, and those of a packed copy. */
#pragma once

#include "adi/request/request.h"

/* Sends a short, contiguous message with no copy, or returns false having done nothing. */
static inline bool methane_adi_try_send(const methane_buffer* buffer, int rank, int tag,
                                        const MPIR_Comm* comm, int offset) {
    return buffer->packer == NULL &&
           methane_try_send(comm->dev, rank, tag, (uint32_t)offset, buffer->base, buffer->size);
}

/* `copy` has room for the buffer's size. */
void methane_adi_pack_all(const methane_buffer* from, void* copy);

/* Unless this fails, `completion` runs now or later. It must get the copy back from
 * methane_adi_take_copy, and then call methane_adi_complete. */
int methane_adi_send_copy(void* copy, uint64_t size, int rank, int tag, MPIR_Comm* comm,
                          methane_completion* completion, MPIR_Request** request);
void* methane_adi_take_copy(methane_request* core);
