/* What the C adapter sees of requests. */
#pragma once

#include "base/types.h"

enum {
    METHANE_ANY = -1,     /* As a source or a tag: the wildcard. */
    METHANE_TAG_BITS = 29 /* Higher bits of a tag are delivered, but take no part in matching. */
};

/* How an operation ended, or what a probe found. */
typedef struct methane_outcome {
    uint64_t size; /* Of the whole message, even if the receive buffer holds less. */
    int32_t source;
    int32_t tag;
    methane_error error;
    uint32_t lost_peer; /* With METHANE_PEER_LOST. */
    bool cancelled;
} methane_outcome;

/* Storage for the core's part of a request. Its owner keeps it in place until it completes. */
typedef struct methane_request {
    uint64_t opaque[28];
} methane_request;

/* Runs once, under a VCI's lock, so it may call nothing that takes that lock or polls. */
typedef void methane_completion(methane_request* request, const methane_outcome* outcome);

typedef enum methane_request_state {
    METHANE_INACTIVE, /* Null, or persistent and not started. */
    METHANE_PENDING,
    METHANE_COMPLETE
} methane_request_state;

/* The requests of one Wait call. */
typedef struct methane_request_set {
    void* requests;
    methane_request_state (*state_of)(void* requests, int index);
    int count;
    /* For a call that needs all: the first so many are known to be no longer pending. For any
     * other: so many are known to be complete. */
    int found;
    /* Null if it needs all. Looks for complete ones, and counts them in `found`. */
    void (*search)(struct methane_request_set* set);
    uint64_t completions; /* The engine's count, from just before the last search. */
    /* Unless it is null, a wait calls it before each sleep. It may end the wait by raising `found`,
     * if a failure is to be reported at once. */
    void (*review)(struct methane_request_set* set);
} methane_request_set;
