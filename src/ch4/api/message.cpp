// The C functions for sending and receiving.
#include "ch4/api/api.hpp"
#include "ch4/diag/stall_report.hpp"
#include "ch4/p2p/partitioned.hpp"

using namespace methane;

namespace {

// If the messenger cannot take the request, it completes here with the reason.
[[gnu::always_inline]] inline void begin(Request& request, auto&& step) {
    if (const ErrorCode error = guarded(step); error != METHANE_OK) [[unlikely]] {
        request.note(error);
        request.complete();
    }
}

enum class Blocking : bool { no, yes };

void begin_send(const methane_address& to, const Buffer& buffer, bool synchronous, Request& request,
                Blocking blocking) {
    to.comm->aim_send(request, buffer, to.rank, to.tag, to.offset);
    begin(request, [&] {
        const Vci::Access access(*to.comm->out.vci);
        to.comm->revocation.check();
        if (access.send(request, synchronous) && blocking == Blocking::no) {
            access.move_to_background(request);
        }
    });
}

[[gnu::always_inline, gnu::flatten]] inline void begin_receive(const methane_address& from,
                                                               const Buffer& buffer,
                                                               Request& request,
                                                               Blocking blocking) {
    from.comm->aim_receive(request, buffer, from.rank, from.tag, from.offset);
    begin(request, [&] {
        Vci& vci = *from.comm->in.vci;
        const Vci::Access access(vci);
        from.comm->revocation.check();
        access->receive(request);
        if (blocking == Blocking::no && vci.may_need_rendezvous(buffer.size)) [[unlikely]] {
            access.move_to_background(request);
        }
    });
}

[[gnu::always_inline]] inline void conclude(Vci& vci, Request& request, Outcome& outcome) {
    // GCC leaves this one out of line even in a flattened caller.
    const auto wait = [&]() __attribute__((always_inline)) {
        device->progress().await(vci, request);
    };
    request.note(guarded(wait));
    outcome = request.outcome;
}

}  // namespace

bool methane_try_send(const methane_comm* comm, int rank, int tag, uint32_t offset,
                      const void* data, uint64_t size) {
    const PeerId peer = (*__atomic_load_n(&comm->short_targets, __ATOMIC_RELAXED))[rank];
    const ConstBytes payload(static_cast<const std::byte*>(data), size);
    Vci& vci = *comm->out.vci;
    if (peer == vci.self()) [[unlikely]] {
        return vci.try_send_to_self(comm->outgoing(tag, offset), payload);
    }
    return Vci::Access(vci).try_send(peer, comm->outgoing(tag, offset), payload);
}

void methane_send(const methane_address* to, const methane_buffer* buffer, bool synchronous,
                  methane_outcome* outcome) {
    // Once the message has left, another thread may free the communicator.
    Vci& vci = *to->comm->out.vci;
    Request request;
    begin_send(*to, *buffer, synchronous, request, Blocking::yes);
    conclude(vci, request, *outcome);
}

[[gnu::flatten]] void methane_receive(const methane_address* from, const methane_buffer* buffer,
                                      methane_outcome* outcome) {
    Request request;
    begin_receive(*from, *buffer, request, Blocking::yes);
    conclude(*from->comm->in.vci, request, *outcome);
}

void methane_start_send(const methane_address* to, const methane_buffer* buffer, bool synchronous,
                        methane_request* request, methane_completion* completion) {
    begin_send(*to, *buffer, synchronous, Request::create_in(request, completion), Blocking::no);
}

[[gnu::flatten]] void methane_start_receive(const methane_address* from,
                                            const methane_buffer* buffer, methane_request* request,
                                            methane_completion* completion) {
    Request& receive = Request::create_in(request, completion);
    receive.cancellable = from->offset == 0;
    begin_receive(*from, *buffer, receive, Blocking::no);
}

void methane_start_claimed_receive(const methane_comm* comm, methane_message* message,
                                   const methane_buffer* buffer, methane_request* request,
                                   methane_completion* completion) {
    Request& receive = Request::create_in(request, completion);
    receive.buffer = *buffer;
    begin(receive, [&] {
        const Vci::Access access(*comm->in.vci);
        access->receive(receive, *reinterpret_cast<Message*>(message));
        access.move_to_background(receive);
    });
}

methane_error methane_cancel(const methane_comm* comm, bool sending, methane_request* request) {
    return guarded([&] { Vci::Access(comm->vci(sending))->cancel(Request::stored_in(request)); });
}

uint32_t methane_lost_sender(const methane_comm* comm, methane_request* receive) {
    const Request& request = Request::stored_in(receive);
    return request.senders == nullptr ? no_peer : Vci::Access(*comm->in.vci)->lost_sender(request);
}

void methane_fail_for_lost_sender(const methane_comm* comm, methane_request* receive) {
    Vci::Access(*comm->in.vci)->fail_for_lost_sender(Request::stored_in(receive));
}

bool methane_has_lost_any(void) { return device->detector().losses() != 0; }

bool methane_probe(const methane_address* from, bool block, methane_message** claimed,
                   methane_outcome* outcome) {
    const Communicator& comm = *from->comm;
    const Envelope envelope = comm.incoming(from->rank, from->tag, from->offset);
    *outcome = {};
    bool found = false;
    const auto settled = [&] {
        if (found || outcome->error != METHANE_OK) {
            return true;
        }
        if (comm.revoked()) [[unlikely]] {
            outcome->error = METHANE_REVOKED;
            return true;
        }
        const Vci::Access access(*comm.in.vci);
        Message* message = access->probe(envelope);
        if (message == nullptr) {
            // A program may go on asking for what a peer that has finalized never sent.
            if (!block && access->has_lost_any() &&
                access->has_finalized(comm.peer_of(from->rank))) {
                return false;
            }
            outcome->lost_peer = access->lost_among(comm.peer_of(from->rank), &comm.senders);
            outcome->error = outcome->lost_peer == no_peer ? METHANE_OK : METHANE_PEER_LOST;
            return outcome->error != METHANE_OK;
        }
        outcome->size = message->size;
        outcome->source = message->envelope.source;
        outcome->tag = message->envelope.tag;
        if (claimed != nullptr) {
            access->claim(*message);
            *claimed = reinterpret_cast<methane_message*>(message);
        }
        return found = true;
    };
    if (!settled()) {
        const auto explain = [&](StallReport& report) {
            report.waits_for_message(envelope, comm.peer_of(from->rank));
        };
        const ErrorCode error = guarded([&] {
            if (block) {
                device->progress().wait_explained(settled, explain, news::arrival, comm.in.vci);
            } else {
                const Explain purpose = std::cref(explain);
                device->progress().test(&purpose);
            }
        });
        outcome->error = settled() ? outcome->error : error;
    }
    return found;
}

struct methane_partitioned {
    Vci& vci;
    Partitioned& transfer;
};

methane_error methane_partitioned_create(const methane_address* address, bool sending,
                                         const methane_buffer* buffer, int partitions,
                                         void (*round_done)(void* owner, const methane_outcome*),
                                         void* owner, methane_partitioned** partitioned) {
    return guarded([&] {
        const Communicator& comm = *address->comm;
        const uint32_t offset = offset_of(Space::partitioned);
        const Envelope setup = sending ? comm.outgoing(address->tag, offset)
                                       : comm.incoming(address->rank, address->tag, offset);
        Vci& vci = comm.vci(sending);
        *partitioned = new methane_partitioned{
            vci, Partitioned::create(
                     *Vci::Access(vci),
                     {sending, *buffer, partitions, address->rank, comm.peer_of(address->rank),
                      setup, setup.context + 1, &comm.revocation, round_done, owner})};
    });
}

void methane_partitioned_free(methane_partitioned* partitioned) {
    const Vci::Access access(partitioned->vci);
    partitioned->transfer.release();
    delete partitioned;
}

void methane_partitioned_start(methane_partitioned* partitioned) {
    const Vci::Access access(partitioned->vci);
    partitioned->transfer.start();
}

bool methane_partitioned_ready(methane_partitioned* partitioned, int partition) {
    const Vci::Access access(partitioned->vci);
    return partitioned->transfer.mark_ready(partition);
}

bool methane_partitioned_arrived(methane_partitioned* partitioned, int partition) {
    const Vci::Access access(partitioned->vci);
    return partitioned->transfer.arrived(partition);
}
