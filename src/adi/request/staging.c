#include "adi/request/staging.h"

#include "adi/request/request.h"

struct methane_staging {
    methane_staging* next;
    methane_section section;
    bool output;
    /* The copy. An output has a second, by which only the bytes that the call has changed go back:
     * the program or another operation may be using the rest of the section. */
    _Alignas(max_align_t) char bytes[];
};

static void copy_in(methane_staging* staging) {
    for (; staging != NULL; staging = staging->next) {
        const methane_section* section = &staging->section;
        const MPI_Aint size = methane_section_size(section);
        const MPI_Aint run = section->dimensions[0].extent;
        for (MPI_Aint position = 0; position < size; position += run) {
            memcpy(staging->bytes + position,
                   section->base + methane_section_offset(section, position), run);
        }
        if (staging->output) {
            memcpy(staging->bytes + size, staging->bytes, size);
        }
    }
}

static void copy_changes(char* target, const char* now, char* before, MPI_Aint size) {
    for (MPI_Aint index = 0; index < size; ++index) {
        if (now[index] != before[index]) {
            target[index] = before[index] = now[index];
        }
    }
}

static void copy_out(methane_staging* staging) {
    for (; staging != NULL; staging = staging->next) {
        const methane_section* section = &staging->section;
        const MPI_Aint size = methane_section_size(section);
        const MPI_Aint run = section->dimensions[0].extent;
        for (MPI_Aint position = 0; staging->output && position < size; position += run) {
            char* now = staging->bytes + position;
            copy_changes(section->base + methane_section_offset(section, position), now, now + size,
                         run);
        }
    }
}

static void release(methane_staging* staging) {
    while (staging != NULL) {
        methane_staging* next = staging->next;
        MPL_free(staging);
        staging = next;
    }
}

int methane_stage(const methane_section* section, bool output, methane_staging** staging,
                  void** buffer) {
    const size_t size = methane_section_size(section);
    methane_staging* copy = MPL_malloc(sizeof *copy + (output ? 2 * size : size), MPL_MEM_BUFFER);
    if (copy == NULL) {
        return methane_adi_fail(MPI_ERR_NO_MEM, "no memory to copy an array section of %zu bytes",
                                size);
    }
    *copy = (methane_staging){.section = *section, .output = output};
    copy_in(copy);
    copy->next = *staging;
    *staging = copy;
    *buffer = copy->bytes;
    return MPI_SUCCESS;
}

void methane_unstage(methane_staging* staging, MPI_Request handle) {
    /* A built-in request is complete, and shared. */
    if (handle == MPI_REQUEST_NULL || HANDLE_IS_BUILTIN(handle)) {
        copy_out(staging);
        release(staging);
    } else {
        MPIR_Request* request = NULL;
        MPIR_Request_get_ptr(handle, request);
        methane_adi_part(request)->collective.staging = staging;
    }
}

void methane_adi_copy_sections_in(MPIR_Request* request) {
    copy_in(methane_adi_part(request)->collective.staging);
}

void methane_adi_copy_sections_out(MPIR_Request* request) {
    if (methane_adi_is_collective(request)) {
        copy_out(methane_adi_part(request)->collective.staging);
    }
}

void methane_adi_free_section_copies(MPIR_Request* request) {
    release(methane_adi_part(request)->collective.staging);
}
