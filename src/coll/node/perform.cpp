// Does one call as a team's collective, and words what its arguments get wrong.
#include "coll/node/collectives.hpp"

namespace methane::shm {
namespace {

static_assert(static_cast<int>(Call::Kind::alltoall) == METHANE_ALLTOALL);

[[noreturn, gnu::cold]] void throw_size_error(const char* sender, uint64_t sent,
                                              const char* receiver, uint64_t expected) {
    throw_error(sent > expected ? METHANE_TRUNCATED : METHANE_SYSTEM,
                sender + std::to_string(sent) + receiver + std::to_string(expected));
}

// Returns the size that the root gave.
uint64_t take_steps(Team& team, const coll::Call& call, uint64_t size) {
    const Buffer& in = call.in.whole;
    const Buffer& out = call.out.whole;
    const auto root = static_cast<uint32_t>(call.root);
    if (call.kind == METHANE_BARRIER) {
        barrier(team);
    } else if (call.kind == METHANE_BCAST) {
        return bcast(team, out, root);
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
    } else if (!call.in_place && call.in.each != size) [[unlikely]] {
        throw_size_error("this rank sends ", call.in.each, " bytes to each rank, but expects ",
                         size);
    } else if (call.kind == METHANE_ALLGATHER) {
        allgather(team, call.in_place ? slice(out, team.self() * size, size) : in, out, size);
    } else {
        alltoall(team, in, out, size);
    }
    return size;
}

}  // namespace

void perform(Team& team, const coll::Call& call) {
    const bool reduces = coll::among(call.kind, coll::reductions);
    const uint64_t size = reduces ? call.in.each : call.out.each;
    uint8_t errflags = 0;
    uint64_t sent = 0;
    try {
        team.begin({size, static_cast<uint16_t>(call.root), static_cast<Call::Kind>(call.kind),
                    static_cast<uint8_t>(reduces ? call.reduction.op : 0),
                    static_cast<uint8_t>(reduces ? call.reduction.element : 0)},
                   call.errflags);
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
    if (errflags != call.errflags) [[unlikely]] {
        coll::throw_passed_on(errflags);
    }
    if (sent != size) [[unlikely]] {
        throw_size_error("the root of MPI_Bcast sent ", sent, " bytes, but this rank expects ",
                         size);
    }
}

}  // namespace methane::shm
