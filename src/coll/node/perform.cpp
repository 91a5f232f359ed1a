// Does one call as a team's collective, and words what its arguments get wrong.
#include "base/hash.hpp"
#include "coll/node/collectives.hpp"

namespace methane::shm {
namespace {

static_assert(static_cast<int>(Call::Kind::alltoall) == METHANE_ALLTOALL);

[[noreturn, gnu::cold]] void throw_size_error(const char* sender, uint64_t sent,
                                              const char* receiver, uint64_t expected) {
    throw_error(sent > expected ? METHANE_TRUNCATED : METHANE_SYSTEM,
                sender + std::to_string(sent) + receiver + std::to_string(expected));
}

// Programs give the room that they have as an allgatherv's counts. The others then get all of it.
Buffer own_block(const coll::Call& call, int rank) {
    const Buffer& given = call.in.whole;
    const Buffer own = coll::block(call.out, rank);
    if (call.in_place || given.size == own.size) [[likely]] {
        return call.in_place ? own : given;
    }
    if (given.size > own.size || call.kind == METHANE_ALLGATHER) {
        throw_size_error("this rank sends ", given.size, " bytes to each rank, but expects ",
                         own.size);
    }
    coll::copy(slice(own, 0, given.size), given);
    return own;
}

// What all members must agree on.
Call announcement_of(const coll::Call& call) {
    const bool reduces = coll::among(call.kind, coll::reductions);
    Call own{reduces ? call.in.each : call.out.each, static_cast<uint16_t>(call.root),
             static_cast<Call::Kind>(call.kind),
             static_cast<uint8_t>(reduces ? call.reduction.op : 0),
             static_cast<uint8_t>(reduces ? call.reduction.element : 0)};
    if (call.kind == METHANE_ALLGATHERV) {
        uint64_t hash = 0;
        for (const methane_block& block : std::span(call.out.list, call.out.count)) {
            own.size = std::max(own.size, block.size);
            hash = mix(hash, block.size);
        }
        own.root = static_cast<uint16_t>(hash);
    }
    return own;
}

// Returns the size that the root gave, or nothing if it has left the call to an algorithm.
std::optional<uint64_t> take_steps(Team& team, const coll::Call& call, uint64_t size) {
    const Buffer& in = call.in.whole;
    const Buffer& out = call.out.whole;
    const auto root = static_cast<uint32_t>(call.root);
    if (call.kind == METHANE_BARRIER) {
        barrier(team);
    } else if (call.kind == METHANE_BCAST) {
        return bcast(team, out, root);
    } else if (coll::among(call.kind, coll::scatters)) {
        return scatter(team, call.in, out, root);
    } else if (coll::among(call.kind, coll::reductions)) {
        const Reduction reduction{contents(in).data(),
                                  contents(out).data(),
                                  size,
                                  coll::reducer_of(call.reduction.element),
                                  call.reduction.op,
                                  call.kind == METHANE_REDUCE ? root : everyone};
        if (coll::among(call.kind, coll::whole_reductions)) {
            reduce(team, reduction);
        } else if (coll::among(call.kind, coll::scans)) {
            scan(team, reduction, call.kind == METHANE_SCAN);
        } else {
            reduce_scatter(team, reduction);
        }
    } else if (coll::among(call.kind, coll::allgathers)) {
        allgather(team, own_block(call, static_cast<int>(team.self())), call.out, size);
    } else if (call.in.each != size) [[unlikely]] {
        throw_size_error("this rank sends ", call.in.each, " bytes to each rank, but expects ",
                         size);
    } else {
        alltoall(team, in, out, size);
    }
    return size;
}

// As in a receive, a block may be shorter than its room.
void end_scatter(const coll::Call& call, uint32_t self, uint64_t sent) {
    const Buffer& room = call.out.whole;
    if (static_cast<int>(self) == call.root) {
        if (call.in_place) {
            return;
        }
        const uint64_t taken = std::min(sent, room.size);
        coll::copy(slice(room, 0, taken), slice(coll::block(call.in, call.root), 0, taken));
    }
    if (sent > room.size) [[unlikely]] {
        throw_size_error("the root of the scatter sent ", sent, " bytes, but this rank expects ",
                         room.size);
    }
}

}  // namespace

bool perform(Team& team, const coll::Call& call) {
    const Call own = announcement_of(call);
    const uint64_t size = own.size;
    uint8_t errflags = 0;
    std::optional<uint64_t> sent;
    try {
        team.begin(own, call.errflags);
        sent = take_steps(team, call, size);
        errflags = team.end();
    } catch (const Error& error) {
        // The others wait until they have heard of a revocation, and so get the same error.
        error.code() == METHANE_REVOKED ? team.withdraw() : team.give_up();
        throw;
    } catch (...) {
        team.give_up();
        throw;
    }
    if (!sent) {
        return false;
    }
    if (errflags != call.errflags) [[unlikely]] {
        coll::throw_passed_on(errflags);
    }
    if (coll::among(call.kind, coll::scatters)) {
        end_scatter(call, team.self(), *sent);
    } else if (*sent != size) [[unlikely]] {
        throw_size_error("the root of MPI_Bcast sent ", *sent, " bytes, but this rank expects ",
                         size);
    }
    return true;
}

}  // namespace methane::shm
