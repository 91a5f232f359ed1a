// What failure detectors say to each other, and the connections that they say it on.
#pragma once

#include <array>
#include <optional>

#include "base/bytes.hpp"

namespace methane::failure {

// Why a process is gone.
enum class Cause : uint8_t {
    died,            // Its kernel says so.
    silent,          // Its kernel no longer answers.
    unreachable,     // A netmod cannot reach it.
    no_descriptors,  // It cannot accept a first contact.
    left,            // It has said that it has finalized.
    ended,           // Its kernel says that it is gone, and it has probably finalized.
};

inline constexpr std::array cause_names{"died",           "silent", "unreachable",
                                        "no descriptors", "left",   "ended"};

constexpr const char* name_of(Cause cause) { return cause_names[static_cast<size_t>(cause)]; }
constexpr bool is_failure(Cause cause) { return cause < Cause::left; }

struct Verdict {
    Cause cause;
    uint32_t reporter;  // The rank that has found out.
};

// methane-why asks what the ranks are doing. The detectors only carry this to every node.
struct Question {
    uint64_t secret = 0;  // The job's. Unlike its key, no connected job knows it.
    uint64_t id = 0;
    uint8_t address_size = 0;
    std::array<std::byte, 23> address{};  // Where the answers go: see `IpAddress::encode`.
};

// A notice is always about the sender's own world.
struct Packet {
    enum class Kind : uint8_t {
        ping,      // `detail` is 1 if the sender's netmod waits for the receiver's.
        pong,      // `detail` is 1 if the sender knows that other nodes can be reached.
        gone,      // `subject` is, for `cause`. `detail` is the reporter.
        shortage,  // `subject` has run out of descriptors, or recovered, `detail` times in all.
        question,  // Only `question` counts.
        card,      // Only `key` counts. See `TcpConnections::offer_card` for the answer.
    };

    // Known from the bytes before `question`, which only that kind sends.
    [[nodiscard]] size_t size_on_wire() const {
        return sizeof(Packet) - (kind == Kind::question ? 0 : sizeof question);
    }

    uint64_t key = 0;  // That of the job that has accepted the connection.
    uint64_t world = 0;
    uint32_t sender = 0;
    uint32_t subject = 0;
    uint32_t detail = 0;
    Kind kind = Kind::ping;
    Cause cause = Cause::died;
    uint16_t unused = 0;
    Question question{};
};

// No number is used twice.
using ConnectionId = uint64_t;

// Reliable connections that the kernel accepts and keeps up for a process, even a stopped one.
class Connections {
public:
    enum class Ending {
        refused,  // Nothing listens at that address.
        closed,   // By the other side's process or kernel.
        silent,   // The other side's kernel does not answer.
    };

    // A connection that has been up ends as `silent` after this many seconds without an answer.
    static constexpr int silence_seconds = 4;

    // These may call the functions below. It calls none of them from `connect`, `send` or `close`.
    class Events {
    public:
        virtual void accepted(ConnectionId connection) = 0;
        virtual void cannot_accept() = 0;  // For want of a descriptor.
        virtual void connected(ConnectionId connection) = 0;
        virtual void received(ConnectionId connection, const Packet& packet) = 0;
        virtual void ended(ConnectionId connection, Ending ending) = 0;

    protected:
        ~Events() = default;
    };

    // Does not wait. Returns nothing if this side cannot even try.
    virtual std::optional<ConnectionId> connect(ConstBytes address) = 0;
    virtual void send(ConnectionId connection, const Packet& packet) = 0;
    virtual void close(ConnectionId connection) = 0;
    [[nodiscard]] virtual bool has_free_descriptors() const = 0;

protected:
    ~Connections() = default;
};

}  // namespace methane::failure
