#include "ch4/net/sharing/multiplexer.hpp"

#include "base/error.hpp"
#include "ch4/net/frame.hpp"

namespace methane::net {
namespace {

constexpr auto out_of_memory = "ran out of memory for a message from the network";

}  // namespace

bool Multiplexer::poll(netmod::Events& events) noexcept {
    owner_events_ = &events;
    const bool moved = channel_->poll(*this);
    if (moved) {
        note_state(Wait::busy);
    }
    return moved;
}

netmod::Channel::Wait Multiplexer::arm() noexcept {
    const Wait state = channel_->arm();
    note_state(state);
    return state;
}

// One network's poll or failed arming may use up the event that was to wake another's sleeper, and
// leave the channel unarmed. So all are woken, once for each time that any has gone to sleep.
void Multiplexer::note_state(Wait state) {
    const Wait before = std::exchange(state_, state);
    if (before != Wait::busy && state != before && state != Wait::armed) {
        owner_.wake_sleepers();
        for (const Inbox* inbox : inboxes_) {
            inbox->wake();
        }
    }
}

// The owner drops a frame whose key is nobody's.
void Multiplexer::received(ConstBytes frame) noexcept try {
    ConstBytes rest = frame;
    FrameHeader header{};
    const uint64_t mark = take(rest, header) ? header.key ^ owner_.key : 0;
    const auto inbox = std::ranges::find(inboxes_, mark, &Inbox::mark);
    if (inbox == inboxes_.end()) {
        return owner_events_->received(frame);
    }
    Frame copy{{frame.begin(), frame.end()}};
    copy_bytes(&copy.bytes[offsetof(FrameHeader, key)], bytes_of(owner_.key));
    (*inbox)->events.emplace_back(std::move(copy));
} catch (const std::bad_alloc&) {
    fatal(out_of_memory);
}

void Multiplexer::completed(netmod::Token token, bool succeeded) noexcept try {
    const auto entry = pending_.extract(token);
    if (!entry) {
        return owner_events_->completed(token, succeeded);
    }
    Completion completion{token, std::nullopt};
    if (!succeeded) {
        completion.error = last_error().data();
    }
    entry.mapped().inbox->events.emplace_back(std::move(completion));
} catch (const std::bad_alloc&) {
    fatal(out_of_memory);
}

void Multiplexer::disconnected(netmod::Endpoint peer) noexcept try {
    for (Inbox* inbox : inboxes_) {
        inbox->events.emplace_back(Disconnection{peer, last_error().data()});
    }
    owner_events_->disconnected(peer);
} catch (const std::bad_alloc&) {
    fatal(out_of_memory);
}

}  // namespace methane::net
