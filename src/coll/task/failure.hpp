// How ranks find out that they disagree on a collective, and what each says of a failure.
#pragma once

#include <exception>
#include <functional>

#include "base/peer.hpp"
#include "coll/call/call.hpp"

namespace methane::coll {

// What a rank takes part in, in the matched bits of a tag: the kind, the operation, and a hash of
// whatever else must agree.
struct Signature {
    Signature() = default;
    explicit Signature(int tag);
    Signature(const Call& call, uint64_t details);

    bool operator==(const Signature&) const = default;
    [[nodiscard]] Kind kind() const { return static_cast<Kind>(bits & 31); }
    [[nodiscard]] int operation() const { return bits >> 5 & 15; }

    int bits = 0;
};

struct Failure {
    enum class Cause : uint8_t {
        none,
        // The algorithm goes on after these.
        size,       // `rank` has sent `sent` bytes, not `expected`.
        transfer,   // A message has failed with `error`, maybe because of `lost_peer`.
        operation,  // The host has failed to combine, with `error`.
        // After these it cannot, and nor can any later collective of the communicator.
        disagreement,  // `rank` is in `theirs`.
        exception,
        broken,  // By an earlier failure, because of `rank`.
    };

    Cause cause = Cause::none;
    ErrorCode error = METHANE_OK;
    int rank = 0;
    PeerId lost_peer = no_peer;
    Signature theirs{};
    uint64_t sent = 0;
    uint64_t expected = 0;
    std::exception_ptr thrown{};
};

// What the words for a failure need to know of its operation.
struct Circumstances {
    const Call& call;
    uint64_t size;
    Signature signature;
    int group_size;
    uint8_t errflags;
};

// Without a cause, it speaks of the flags that other ranks have passed on.
[[noreturn]] void throw_failure(const Failure& failure, const Circumstances& circumstances,
                                const std::function<std::string(PeerId)>& describe_loss);

}  // namespace methane::coll
