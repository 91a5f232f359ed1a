// Pairwise exchange: a message from each rank to each, in steps that spread the load evenly.
#pragma once

#include "coll/pattern/pieces.hpp"

namespace methane::coll {

// So many messages keep a rank's transports busy. More would only lengthen its queues.
inline constexpr int max_pending_messages = 32;

// `sent(rank)` and `received(rank)` give the buffers. An empty one needs no message.
//
// No rank waits for ever at the limit: all that the slowest has posted, its partners have too.
template <class Sent, class Received>
Task pairwise(Stream& stream, Sent sent, Received received) {
    const int size = stream.place().size();
    const int self = stream.place().rank();
    for (int step = 1; step < size; ++step) {
        const int source = self - step + (self < step ? size : 0);
        const int target = self + step - (self + step < size ? 0 : size);
        if (const Buffer data = sent(target); data.size != 0) {
            stream.send(target, data);
        }
        if (const Buffer room = received(source); room.size != 0) {
            stream.receive(source, room);
        }
        co_await stream.wait(max_pending_messages);
    }
    stream.copy(received(self), sent(self));
    co_await stream.wait();
}

// Swaps a buffer's contents with those of `rank`'s, through scratch space.
inline Task swap_with(Stream& stream, int rank, Buffer data) {
    std::byte* copy = stream.scratch(std::min(data.size, max_uncut));
    for (uint64_t done = 0; done < data.size; done += max_uncut) {
        const Buffer piece = slice(data, done, std::min(data.size - done, max_uncut));
        stream.copy(buffer_at(copy, piece.size), piece);
        stream.send(rank, buffer_at(copy, piece.size));
        stream.receive(rank, piece);
        co_await stream.wait();
    }
}

// `pairwise` in place. In each step, the ranks whose numbers add up to it are partners.
template <class Both>
Task swap_pairwise(Stream& stream, Both both) {
    const int size = stream.place().size();
    const int self = stream.place().rank();
    return in_pieces(stream, size, [=](Stream& own, uint64_t step) {
        const auto partner = static_cast<int>((step + size - self) % size);
        return partner == self ? Task() : swap_with(own, partner, both(partner));
    });
}

}  // namespace methane::coll
