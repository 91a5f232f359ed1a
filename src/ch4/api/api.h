/* The core, as the C adapter calls it. No function here throws. */
#pragma once

#include "ch4/host.h"
#include "request/request.h"

__BEGIN_DECLS

typedef struct methane_comm methane_comm;
typedef struct methane_message methane_message;
typedef struct methane_partitioned methane_partitioned;

/* The life of the device: device.cpp. */

methane_error methane_start(const methane_host* host);
/* A rank that could never be reached is an error, or with `only_warn` a warning. */
methane_error methane_finish(bool only_warn);
/* Waits until none of the `wanted` sends needs its buffer any more. That function is asked, under a
 * VCI's lock, about the sends of methane_start_send. */
methane_error methane_finish_sends(bool (*wanted)(methane_request* send));
/* Why this thread's last call failed. */
const char* methane_explain(methane_error error);

/* Other worlds: worlds.cpp. Peers are numbered as the ranks of this world, and then in the
 * order in which this process hears of them. */

typedef struct methane_name {
    uint64_t world;
    uint64_t rank;
} methane_name;

methane_name methane_name_of(uint32_t peer);
/* Valid until this thread's next call. */
const char* methane_describe_loss(uint32_t peer);

/* What a process of another world needs to reach this one. This opens the network. */
methane_error methane_own_card(const void** card, int* size);
methane_error methane_add_peer(const void* card, int size, uint32_t* peer);

typedef struct methane_handshake {
    double seconds;          /* How long to wait for the other side; negative for ever. */
    uint32_t our_context_id; /* The two sides swap these. */
    uint32_t their_context_id;
    uint32_t peer;
} methane_handshake;

methane_error methane_open_port(char* name, int capacity);
methane_error methane_close_port(const char* name);
methane_error methane_connect(const char* port, bool accepting, methane_handshake* handshake);
/* Waits until the program's sends and receives on the communicator have ended, and no message to
 * its members in other worlds needs this process. */
methane_error methane_disconnect(const methane_comm* comm);

/* Communicators: device.cpp. */

typedef struct methane_members {
    /* One of the groups of `like`, or else the `size` peers, or else the first `size` peers. */
    const methane_comm* like;
    bool like_remote;
    const uint32_t* peers;
    int size;
} methane_members;

typedef struct methane_comm_plan {
    methane_members local;
    methane_members remote; /* Only for an intercommunicator. */
    bool inter;
    int rank;
    uint32_t send_id; /* The host's context ids, each with a number that picks its VCI. */
    uint32_t receive_id;
    uint32_t send_vci_hint;
    uint32_t receive_vci_hint;
    const methane_comm* parent; /* If the host keeps this communicator inside another. */
    const char* name;           /* The host's own array, which a stall report reads. */
} methane_comm_plan;

methane_error methane_comm_create(const methane_comm_plan* plan, methane_comm** comm);
void methane_comm_free(methane_comm* comm);
/* From now on stall reports call it a window, by the name in this array. */
void methane_comm_give_to_window(const methane_comm* comm, const char* name);
/* Takes the words that a boolean setting does, and leaves `flag` alone for any other text. */
void methane_read_hint(const char* key, const char* text, int* flag);
uint32_t methane_comm_peer(const methane_comm* comm, int rank, bool remote);
int methane_node_of(uint32_t peer);
/* The VCI that its sends or its receives use. */
int methane_comm_vci(const methane_comm* comm, bool sending);

/* Messages: message.cpp. */

typedef struct methane_address {
    const methane_comm* comm;
    int32_t rank;
    int32_t tag;
    uint32_t offset; /* Of the context id. */
} methane_address;

/* Sends a short message at once, or returns false having done nothing. */
bool methane_try_send(const methane_comm* comm, int rank, int tag, uint32_t offset,
                      const void* data, uint64_t size);

/* These block, and always fill the outcome. */
void methane_send(const methane_address* to, const methane_buffer* buffer, bool synchronous,
                  methane_outcome* outcome);
void methane_receive(const methane_address* from, const methane_buffer* buffer,
                     methane_outcome* outcome);

/* These always complete the request, now or later; with an error if need be. */
void methane_start_send(const methane_address* to, const methane_buffer* buffer, bool synchronous,
                        methane_request* request, methane_completion* completion);
void methane_start_receive(const methane_address* from, const methane_buffer* buffer,
                           methane_request* request, methane_completion* completion);
void methane_start_claimed_receive(const methane_comm* comm, methane_message* message,
                                   const methane_buffer* buffer, methane_request* request,
                                   methane_completion* completion);
methane_error methane_cancel(const methane_comm* comm, bool sending, methane_request* request);

/* A wildcard receive of `methane_start_receive` outlasts the loss of a peer that could have matched
 * it. Until the program has acknowledged that, the first returns the peer, and else UINT32_MAX. The
 * second then fails the receive. */
uint32_t methane_lost_sender(const methane_comm* comm, methane_request* receive);
void methane_fail_for_lost_sender(const methane_comm* comm, methane_request* receive);
bool methane_has_lost_any(void);

/* Returns whether it found a message; if not, the outcome may hold an error. With `claimed`, the
 * message is the caller's to receive. */
bool methane_probe(const methane_address* from, bool block, methane_message** claimed,
                   methane_outcome* outcome);

/* Partitioned messages: message.cpp. `round_done` runs as a `methane_completion` does. */

methane_error methane_partitioned_create(const methane_address* address, bool sending,
                                         const methane_buffer* buffer, int partitions,
                                         void (*round_done)(void* owner, const methane_outcome*),
                                         void* owner, methane_partitioned** partitioned);
void methane_partitioned_free(methane_partitioned* partitioned);
void methane_partitioned_start(methane_partitioned* partitioned);
/* Returns false if the partition was ready already. */
bool methane_partitioned_ready(methane_partitioned* partitioned, int partition);
bool methane_partitioned_arrived(methane_partitioned* partitioned, int partition);

/* Progress: progress.cpp. */

methane_error methane_poll(void);
methane_error methane_test(methane_request_set* set, bool* satisfied);
/* Whether this thread's last test moved anything, even if it completed nothing. */
bool methane_last_test_moved(void);

/* What a thread that waits for one of the host's requests can be woken by. */
typedef struct methane_awaited {
    methane_request* request; /* If it is a send or a receive, and then on this communicator. */
    const methane_comm* comm;
    bool sending;
    bool compound; /* It consists of several messages, and `request` is at most one of them. */
} methane_awaited;

methane_error methane_wait(methane_request_set* set,
                           methane_awaited (*describe)(const methane_request_set* set, int index));
/* Waits for one send or receive, whose completion stores zero in `counter` with release order. A
 * lost sender ends the wait with METHANE_SENDER_LOST. */
methane_error methane_wait_for_zero(const int* counter, const methane_awaited* awaited);
uint64_t methane_completions(void);
methane_error methane_wait_for_completion(uint64_t* completions);
void methane_note_host_completion(void);
void methane_add_host_work(int change);

/* A thread that keeps everything moving while the program computes, and sleeps otherwise. */
methane_error methane_start_async_progress(void);
void methane_stop_async_progress(void);

__END_DECLS
