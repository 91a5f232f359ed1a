#include "coll/pattern/exchange.hpp"

#include "coll/pattern/tree.hpp"

namespace methane::coll {

// Each round takes the largest radix that divides what is left.
Exchange::Exchange(const Members& members, uint64_t size) : members_(members) {
    const int max_radix = size <= 512 ? 8 : size <= 4096 ? 5 : 2;
    for (players_ = members.size;; --players_) {
        int left = players_;
        rounds_ = 0;
        for (int radix = std::min(max_radix, left); radix > 1 && left > 1;) {
            if (left % radix == 0) {
                radices_[rounds_++] = static_cast<uint8_t>(radix);
                left /= radix;
            } else {
                --radix;
            }
        }
        if (left == 1) {
            break;
        }
    }
    pairs_ = members.size - players_;
}

// Halving and doubling move no more bytes for a larger radix, so it takes the largest.
Exchange Exchange::with_slots_in_order(const Members& members) {
    Exchange exchange(members, 0);
    exchange.slots_in_order_ = true;
    return exchange;
}

// The first round's choice is the widest, so if neighbours meet first, a slot is a player's digits
// in reverse.
int Exchange::slot() const {
    if (slots_in_order_) {
        return player();
    }
    int slot = 0;
    for (int round = 0, left = player(); round < rounds_; left /= radices_[round++]) {
        slot = slot * radices_[round] + left % radices_[round];
    }
    return slot;
}

Members Exchange::group(int round, int span) const {
    if (rounds_ == 1 && pairs_ == 0) {
        return members_;
    }
    Members players = members_;
    METHANE_ASSERT(members_.first == 0 && members_.paired == 0, "pairs count from the first group");
    players.paired = pairs_ * members_.step;
    players.self = player();
    const int stride = slots_in_order_ ? players_ / span / radices_[round] : span;
    const int digit = players.self / stride % radices_[round];
    return players.every(players.self - digit * stride, stride, radices_[round]);
}

Task Exchange::join_pair(Stream& stream, const Exchange& exchange, const std::byte*& data,
                         std::byte* sum, size_t size) {
    const Members& all = exchange.members_;
    Tree pair(stream);
    pair.add(all.every(all.self & ~1, 1, 2), 2);
    co_await reduce_up(stream, pair, data, sum, size);
}

void Exchange::pass_to_resting(Stream& stream, const Buffer& result) const {
    if (partner() != METHANE_NO_RANK) {
        rests() ? stream.receive(partner(), result) : stream.send(partner(), result);
    }
}

Task Exchange::allreduce(Stream& stream, Exchange exchange, const std::byte* data, std::byte* sum,
                         size_t size) {
    if (exchange.partner() != METHANE_NO_RANK) {
        co_await join_pair(stream, exchange, data, sum, size);
    }
    for (int round = 0, span = 1; round < exchange.rounds_ && !exchange.rests(); ++round) {
        const Members group = exchange.group(round, span);
        group.for_others([&](int other) { stream.send(group[other], buffer_at(data, size)); });
        const Stream::Terms terms = receive_terms(stream, group, data, sum, size);
        co_await stream.wait();
        co_await stream.fold(sum, terms, size);
        data = sum;
        span *= group.size;
    }
    if (exchange.rounds_ == 0) {
        stream.copy(buffer_at(sum, size), buffer_at(data, size));
    }
    exchange.pass_to_resting(stream, buffer_at(sum, size));
    co_await stream.wait();
}

Task Exchange::allreduce_in_slots(Stream& stream, const Exchange& exchange, const std::byte* data,
                                  std::byte* sum, size_t size, uint64_t unit) {
    const Cuts slots(size, exchange.players_, unit);
    co_await reduce_scatter(stream, exchange, data, sum, slots);
    co_await allgather(stream, exchange, buffer_at(sum, size), slots);
}

Task Exchange::reduce_to_parts(Stream& stream, Members members, const Operator& reduction,
                               const std::byte* data, std::byte* sum, Cuts parts) {
    const uint64_t size = parts.start_of(members.size);
    if (size == 0) {
        co_return;
    }
    // To keep the order of the terms, all must get all of the result.
    if (!reduction.commutes) {
        const Exchange exchange(members, 0);
        co_await allreduce_in_slots(stream, exchange, data, sum, size, reduction.unit);
        co_return;
    }
    const Exchange exchange = with_slots_in_order(members);
    const auto slots = exchange.slots_of(parts);
    co_await reduce_scatter(stream, exchange, data, sum, Cuts(&slots));
    if (exchange.partner() != METHANE_NO_RANK && parts.range(members.self | 1).size != 0) {
        exchange.pass_to_resting(stream, buffer_at(sum, parts.range(members.self | 1)));
        co_await stream.wait();
    }
}

Task Exchange::allgather_parts(Stream& stream, Members members, Buffer data, Cuts parts) {
    if (data.size == 0) {
        co_return;
    }
    const Exchange exchange = with_slots_in_order(members);
    if (exchange.partner() != METHANE_NO_RANK && parts.range(members.self | 1).size != 0) {
        const Buffer resting = slice(data, parts.range(members.self | 1));
        exchange.rests() ? stream.send(exchange.partner(), resting)
                         : stream.receive(exchange.partner(), resting);
        co_await stream.wait();
    }
    const auto slots = exchange.slots_of(parts);
    co_await allgather(stream, exchange, data, Cuts(&slots));
}

Task Exchange::reduce_scatter(Stream& stream, const Exchange& exchange, const std::byte* data,
                              std::byte* sum, Cuts slots) {
    const uint64_t size = slots.start_of(exchange.players_);
    if (exchange.partner() != METHANE_NO_RANK) {
        co_await join_pair(stream, exchange, data, sum, size);
    }
    int first = 0;  // Of the slots that this player still has.
    for (int round = 0, span = 1; round < exchange.rounds_ && !exchange.rests(); ++round) {
        const Members group = exchange.group(round, span);
        span *= group.size;
        const int each = exchange.players_ / span;
        group.for_others([&](int other) {
            if (const Range part = slots.range(first + other * each, each); part.size != 0) {
                stream.send(group[other], buffer_at(data, part));
            }
        });
        first += group.self * each;
        const Range kept = slots.range(first, each);
        Stream::Terms terms;
        if (kept.size != 0) {
            terms = receive_terms(stream, group, data + kept.start, sum + kept.start, kept.size);
        }
        co_await stream.wait();
        co_await stream.fold(sum + kept.start, terms, kept.size);
        data = sum;
    }
    if (exchange.rounds_ == 0) {
        stream.copy(buffer_at(sum, size), buffer_at(data, size));
    }
}

Task Exchange::allgather(Stream& stream, const Exchange& exchange, Buffer data, Cuts slots) {
    int first = exchange.slot();  // Of the slots that this player has so far.
    for (int round = exchange.rounds_, each = 1; round-- > 0 && !exchange.rests();) {
        const Members group =
            exchange.group(round, exchange.players_ / each / exchange.radices_[round]);
        const Range own = slots.range(first, each);
        first -= group.self * each;
        if (own.size != 0) {
            group.for_others([&](int other) { stream.send(group[other], slice(data, own)); });
        }
        group.for_others([&](int other) {
            if (const Range part = slots.range(first + other * each, each); part.size != 0) {
                stream.receive(group[other], slice(data, part));
            }
        });
        co_await stream.wait();
        each *= group.size;
    }
    exchange.pass_to_resting(stream, data);
    co_await stream.wait();
}

}  // namespace methane::coll
