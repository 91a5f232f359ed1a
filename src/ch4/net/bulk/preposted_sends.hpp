// Bulk sends that are posted before their receive.
//
// Some libraries hold a long send back until its receive is posted, by a handshake of their own.
// Posting it along with the RTS runs the two handshakes side by side, which saves a round trip. The
// receiver then takes it or declines it. Its slot is free again once the post has completed and the
// sender has heard which.
#pragma once

#include "ch4/net/retry_queue.hpp"

namespace methane::net {

class PrepostedSends {
public:
    PrepostedSends(Context& context, RetryQueue& queue) : context_(context), queue_(queue) {}

    // What the RTS of one carries.
    struct Key {
        uint64_t size;
        uint64_t slot;
    };

    // The sender's side. `key_for` gives nothing if the send is not to be pre-posted.
    std::optional<Key> key_for(PeerLink& link, size_t size);
    void post(PeerLink& link, const Key& key, ConstBytes from, uint64_t token);
    // The receiver has answered. Returns the send, if there was one with that token.
    Posting* answered(const PeerLink& link, uint64_t token);

    // The receiver's side: the tag of the send with that key. One of any other size is declined.
    std::optional<uint64_t> accept(const PeerLink& link, ConstBytes key, size_t size);

private:
    struct Slot : Posting {
        bool awaits_answer = false;
    };

    Context& context_;
    RetryQueue& queue_;
    std::map<PeerId, std::array<Slot, 8>> slots_;
};

}  // namespace methane::net
