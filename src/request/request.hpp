// The core's part of one send or receive, from its start to its completion.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>

#include "base/assert.hpp"
#include "base/datatype/buffer.hpp"
#include "base/list.hpp"
#include "base/peer.hpp"
#include "request/envelope.hpp"
#include "request/sync_object.hpp"

namespace methane {

struct BinTag;

using Outcome = methane_outcome;

// Lives wherever its caller likes: in one of MPICH's pooled requests, or on the stack of a
// blocking call. From its start until it completes, its VCI's lock guards it.
struct Request : Link<>, Link<BinTag> {
    enum class Step : uint8_t {
        idle,
        // A send, queued on its connection.
        send_eager,
        send_rts,
        send_rts_with_data,
        send_throttled_rts,
        send_more,
        send_stream,
        // A send that waits for its receiver.
        awaiting_cts,
        // Either, with only its completion left.
        ended,
        // A receive.
        posted,
        receiving,
    };

    // Without a completion function, the caller watches `done`.
    explicit Request(methane_completion* completion = nullptr) : on_complete(completion) {}

    static Request& create_in(methane_request* storage, methane_completion* completion) {
        return *new (storage) Request(completion);
    }
    static Request& stored_in(methane_request* storage) {
        return *std::launder(reinterpret_cast<Request*>(storage));
    }

    [[nodiscard]] bool done() const { return done_.load(std::memory_order_acquire); }

    // Of a pending request.
    [[nodiscard]] bool is_receive() const {
        return step == Step::posted || step == Step::receiving;
    }

    // Hands the request back to its owner, who may reuse its memory at once.
    void complete(Wakeups* later = nullptr) {
        METHANE_ASSERT(!Link<>::linked() && !done(),
                       "a request leaves its queue, and completes once");
        step = Step::idle;
        // A waiter detaches under the VCI's lock before it goes.
        SyncObject* sync = waiter;
        if (on_complete != nullptr) {
            on_complete(reinterpret_cast<methane_request*>(this), &outcome);
        } else {
            done_.store(true, std::memory_order_release);
        }
        if (sync != nullptr) [[unlikely]] {
            sync->count_down(later);
        }
    }

    // Keeps the first error.
    void note(ErrorCode error) {
        outcome.error = outcome.error == METHANE_OK ? error : outcome.error;
    }

    methane_completion* on_complete;
    Envelope envelope;
    PeerId peer;  // Unknown for a wildcard receive until it matches.
    Step step = Step::idle;
    bool cancel_asked = false;
    bool cancellable = false;    // A nonblocking receive of the program's own.
    bool in_background = false;  // The progress thread polls for it while the program does not.
    bool hostless = false;       // Its completion does not call the host.

private:
    std::atomic<bool> done_{false};

public:
    Buffer buffer;
    Outcome outcome{};
    uint64_t id = 0;  // Its name in packets, while it has one.
    union {
        uint64_t posted_order;  // Of a posted receive.
        uint64_t partner_id;    // In a rendezvous: the name of the other side's request.
    };
    Cursor cursor;
    SyncObject* waiter = nullptr;
    const PeerSet* senders = nullptr;  // Of a wildcard receive: who could match it.
};

static_assert(sizeof(Request) <= sizeof(methane_request));
static_assert(alignof(Request) <= alignof(methane_request));

}  // namespace methane
