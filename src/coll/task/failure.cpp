#include "coll/task/failure.hpp"

#include "base/hash.hpp"
#include "request/envelope.hpp"

namespace methane::coll {

static_assert(METHANE_COLLECTIVE_KINDS <= 32 && METHANE_OPS <= 16);

Signature::Signature(int tag) : bits(tag & Envelope::tag_mask) {}

Signature::Signature(const Call& call, uint64_t details) {
    const bool predefined = among(call.kind, reductions) && call.reduction.by_host == nullptr;
    const uint64_t hash = mix(details, 0) >> 44;
    bits = static_cast<int>(hash << 9) | (predefined ? call.reduction.op : 0) << 5 | call.kind;
}

void throw_failure(const Failure& failure, const Circumstances& circumstances,
                   const std::function<std::string(PeerId)>& describe_loss) {
    using enum Failure::Cause;
    const Call& call = circumstances.call;
    const int remote_rank = failure.rank - circumstances.group_size;
    const std::string who = remote_rank < 0
                                ? "rank " + std::to_string(failure.rank)
                                : "rank " + std::to_string(remote_rank) + " of the remote group";
    // What a lost rank has not sent can make any other thing look wrong.
    if (failure.error == METHANE_PEER_LOST) {
        throw_error(METHANE_PEER_LOST, describe_loss(failure.lost_peer));
    }
    if ((circumstances.errflags & METHANE_LOST_MEMBER) != 0) {
        throw_passed_on(circumstances.errflags);
    }
    switch (failure.cause) {
        case none:
            break;
        case size:
            throw_error(failure.sent > failure.expected ? METHANE_TRUNCATED : METHANE_SYSTEM,
                        "in " + std::string(name_of(call.kind)) + ", " + who + " sent " +
                            std::to_string(failure.sent) + " bytes, but this rank expects " +
                            std::to_string(failure.expected));
        case transfer:
            throw_error(failure.error, {});
        case operation:
            throw_error(failure.error, failure.error == METHANE_NO_MEMORY
                                           ? "no memory to unpack the terms of a reduction"
                                           : "the operation is not defined for this datatype");
        case disagreement: {
            const Signature& theirs = failure.theirs;
            const char* difference =
                theirs.kind() != call.kind ? ""
                : theirs.operation() != circumstances.signature.operation()
                    ? ", with another operation"
                    : ", with another size, root or datatype, or is in an earlier call of it";
            throw_error(METHANE_SYSTEM,
                        "this rank is in " + describe(call.kind, circumstances.size, call.root) +
                            ", but " + who + " is in " + name_of(theirs.kind()) + difference);
        }
        case exception:
            std::rethrow_exception(failure.thrown);
        case broken:
            throw_error(METHANE_SYSTEM,
                        "this communicator's collectives have failed, because of " + who);
    }
    throw_passed_on(circumstances.errflags);
}

}  // namespace methane::coll
