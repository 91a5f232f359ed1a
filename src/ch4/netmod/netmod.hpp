// The interface that a network module implements. It is all of Methane that a module sees.
//
// A module is a shared object with its own copy of the C++ library, so no exception and no owning
// library type crosses this interface. The core numbers, checks and batches frames, and retries.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace methane::netmod {

// Raised with every change to this file. The loader refuses a module of another version.
inline constexpr uint32_t interface_version = 7;

// A sentence for the user, ended by a zero. A failure names the provider, the interface, the
// setting that is to blame, and what there is to choose from.
using Text = std::array<char, 400>;

// A channel's own name for a peer that it has connected to.
using Endpoint = uint64_t;

// The core's name for a post that is pending.
using Token = void*;

// Only the low bits of a bulk tag are used.
inline constexpr unsigned tag_bits = 48;
inline constexpr uint64_t tag_mask = (uint64_t{1} << tag_bits) - 1;
// Pre-posted sends, which are posted before their receive, have the upper half of the tags.
inline constexpr uint64_t prepost_tags = uint64_t{1} << (tag_bits - 1);

enum class Post {
    done,     // The buffer is free again, and no completion follows.
    pending,  // Exactly one completion follows, from `poll`. The buffer stays until then.
    retry,    // Nothing happened. The core polls, and posts again.
    failed,   // Nothing happened, and the peer cannot be reached: see `Channel::last_error`.
    // Nothing happened, since the buffer is read-only or there is no room to pin it. The peer is
    // not to blame, and the core copies the data through frames. Only a bulk receive, a read, a put
    // and a get may answer this. They answer `retry` only if pending posts will make the room.
    cannot_register,
};

// What `poll` reports to. None of these calls the channel, except for `last_error`.
class Events {
public:
    // The frame may lie at any alignment, and is valid only during the call.
    virtual void received(ConstBytes frame) noexcept = 0;
    virtual void completed(Token token, bool succeeded) noexcept = 0;
    // The connection has broken. Its pending sends still complete, with or without success.
    virtual void disconnected(Endpoint peer) noexcept = 0;

protected:
    ~Events() = default;
};

// What a module makes, and the core deletes.
class Owned {
public:
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    virtual ~Owned() = default;
};

// Memory that peers can reach without a frame. The core deletes it, before its channel.
class Region : public Owned {
public:
    // What a peer passes to `OneSided::reach` or `RemoteReads::read`: 1 to `max_key` bytes.
    [[nodiscard]] virtual ConstBytes key() const noexcept = 0;
};

inline constexpr size_t max_key = 512;

// A peer's region. The core deletes it once no post needs it, and before its channel.
class RemoteRegion : public Owned {};

// An update of one aligned, unsigned integer. It stays in place until its post has completed.
struct Atomic {
    enum class Kind : uint8_t { add, bit_and, bit_or, bit_xor, swap, compare_swap };
    using Word = std::array<std::byte, 8>;  // The integer is its first `size` bytes.

    Kind kind;
    uint8_t size;  // 4 or 8.
    alignas(8) Word operand;
    alignas(8) Word expected;  // Only for compare_swap.
    alignas(8) Word previous;  // The result.
};

// A channel's optional one-sided operations, which count as calls on that channel. Offsets are from
// the start of a region, and the core has checked them. Nothing orders one post after another.
class OneSided {
public:
    struct Abilities {
        size_t max_size;  // Bytes in one put or get.
        bool atomics;     // Every kind, at both sizes.
        // Nothing happens at the target but inside calls on its channel, as over TCP.
        bool emulated;
    };

    [[nodiscard]] virtual Abilities abilities() const noexcept = 0;

    // Both are null on failure. `memory` is not empty, and may overlap that of other regions.
    // `peer` may be this channel itself.
    [[nodiscard]] virtual Region* expose(Bytes memory) noexcept = 0;
    [[nodiscard]] virtual RemoteRegion* reach(Endpoint peer, ConstBytes key) noexcept = 0;

    // A put is over when its buffer is free. The others are over when their result is here.
    [[nodiscard]] virtual Post put(RemoteRegion& to, uint64_t offset, ConstBytes from,
                                   Token token) noexcept = 0;
    [[nodiscard]] virtual Post get(RemoteRegion& from, uint64_t offset, Bytes to,
                                   Token token) noexcept = 0;
    [[nodiscard]] virtual Post atomic(RemoteRegion& at, uint64_t offset, Atomic& update,
                                      Token token) noexcept = 0;

    // Is over when the puts to `peer` that were over before this call are in its memory.
    [[nodiscard]] virtual Post flush(Endpoint peer, Token token) noexcept = 0;

protected:
    ~OneSided() = default;
};

// The optional remote reads of a channel for messages, by which a receiver pulls a long message.
// They count as calls on that channel. A buffer that fits the cache is registered only once.
class RemoteReads {
public:
    // Null if the payload cannot be registered just now: see `Channel::last_error`. It is not
    // empty, may be of any size, and may overlap other payloads.
    [[nodiscard]] virtual Region* expose_payload(ConstBytes payload) noexcept = 0;

    // Reads 1 to `Limits::bulk` bytes, from that offset in a peer's payload. `key` may be damaged,
    // and stays until the post is over. The core goes on polling the peer's channel meanwhile, but
    // perhaps only a few times a second.
    [[nodiscard]] virtual Post read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
                                    Token token) noexcept = 0;

protected:
    ~RemoteReads() = default;
};

// An endpoint or a worker. Calls on one channel never overlap, though they come from different
// threads. Calls on different channels may overlap. A peer that vanishes, at any time, makes a
// channel neither print, nor abort, nor block. docs/netmods.md says where UCX falls short of that.
// Deleting it takes a second or two at most, and drops pending posts without completions.
class Channel : public Owned {
public:
    enum class Wait {
        busy,   // There is work already: poll again.
        armed,  // `descriptor` becomes readable when there is.
        timed,  // Nothing will tell: poll again after a short sleep.
    };

    // At most 4,096 bytes, and 512 fewer than `Limits::frame`. Up to 150 fit a port name, and a
    // longer one is fetched over TCP.
    [[nodiscard]] virtual ConstBytes address() const noexcept = 0;

    // Prepares to send to another channel's address, without waiting for it.
    [[nodiscard]] virtual bool connect(ConstBytes address, Endpoint& peer) noexcept = 0;

    // Frames of 1 to `Limits::frame` bytes arrive whole and once, in any order, whether or not the
    // receiver has connected. A frame that is done or completed needs no further call here.
    [[nodiscard]] virtual Post send(Endpoint peer, ConstBytes frame, Token token) noexcept = 0;

    // Null if long messages had better be sent than read. The same for all channels of a job.
    [[nodiscard]] virtual RemoteReads* remote_reads() noexcept { return nullptr; }

    // Only for a channel without remote reads. Move 1 to `Limits::bulk` bytes between any two
    // buffers, read-only ones too, without a copy where the fabric can. The receive has the same
    // size. Below `Limits::prepost` it is posted first, and no two pending ones share a tag.
    [[nodiscard]] virtual Post bulk_receive(Bytes to, uint64_t tag, Token token) noexcept = 0;
    [[nodiscard]] virtual Post bulk_send(Endpoint peer, ConstBytes from, uint64_t tag,
                                         Token token) noexcept = 0;
    // Completes a pre-posted send (see `Limits::prepost`), with success, without reading its
    // buffer. Nothing is reported on this side. It may come before the send is posted.
    virtual void decline(uint64_t /*tag*/) noexcept {}
    // Hurries a pending bulk receive or read, whose sender is gone, to its completion.
    virtual void cancel_receive(Token token) noexcept = 0;

    // Null if the fabric has no put and get, or the channel was not opened for them.
    [[nodiscard]] virtual OneSided* one_sided() noexcept { return nullptr; }

    // Does a bounded amount of work. Returns whether any was done.
    virtual bool poll(Events& events) noexcept = 0;

    // Called before every sleep. While a post awaits its retry, the core sleeps only briefly.
    [[nodiscard]] virtual Wait arm() noexcept = 0;
    [[nodiscard]] virtual int descriptor() const noexcept = 0;

    // Why the last call, completion or connection failed.
    [[nodiscard]] virtual const Text& last_error() const noexcept = 0;
};

struct Limits {
    size_t frame;  // From 1 KiB to 64 KiB, and the same in every process of a job.
    size_t eager;  // Longer messages are better off as a bulk transfer.
    size_t bulk;
    // From this size on, a bulk send waits for its receive by a handshake of the library's own, and
    // is better posted first. Its tag is then one of `prepost_tags`, and is used again as soon as
    // the send has completed.
    size_t prepost = SIZE_MAX;
    // Whether a frame costs so much, as a system call does, that a burst of short messages had
    // better wait and share one.
    bool batch_bursts = true;
};

// Channels talk only to channels of the same purpose.
enum class Purpose { messages, windows };

// An open fabric. It outlives its channels.
class Netmod : public Owned {
public:
    [[nodiscard]] virtual Limits limits() const noexcept = 0;

    // The library's version, and the provider or transports and the device in use.
    [[nodiscard]] virtual const Text& description() const noexcept = 0;
    // The names by which a settings file can mean them, between commas, the most exact last.
    [[nodiscard]] virtual const char* providers() const noexcept { return ""; }
    // The system's name of the IP interface that it uses or has been told to, if any. The core's
    // failure detector listens there.
    [[nodiscard]] virtual const char* ip_interface() const noexcept { return ""; }

    // The caller deletes the channel. Null on failure.
    [[nodiscard]] virtual Channel* open_channel(Purpose purpose, Text& error) noexcept = 0;
};

struct Options {
    uint32_t job_size;
    uint32_t node_rank;  // Spreads a node's ranks over NICs that are equally near.
    bool needs_atomics;  // Rules out providers that have none.

    // How far a NIC is from this rank's cores, in any unit; lower is nearer. `name` is the system's
    // name for it, such as "eth0" or "mlx5_0". The first call is slow: ask only if there is a
    // choice.
    unsigned (*distance_to)(const char* name) noexcept;
    // Writes to the core's log, under the area `net`, if the user has asked for that level. Any
    // thread may call it for as long as the module is loaded.
    void (*write_log)(log::Level level, const char* line) noexcept;

    // The job's ranks on this node. Where near NICs outnumber them, a rank may take several.
    uint32_t node_size = 1;
};

// Hears of each provider and device that a netmod has weighed, for methane-info.
class Survey {
public:
    enum class Verdict { chosen, usable, unusable };

    // `reason` says why it was not chosen. `device` is empty for a provider that has none.
    virtual void add(const char* provider, const char* device, Verdict verdict,
                     const char* reason) noexcept = 0;

protected:
    ~Survey() = default;
};

// A module exports one of these, with C linkage, as `methane_netmod`.
struct Module {
    uint32_t interface_version;
    // The caller deletes the netmod. Null on failure.
    Netmod* (*open)(const Options& options, Text& error) noexcept;
    // Tells as much as it can, also where `open` fails. May be null.
    void (*survey)(const Options& options, Survey& survey) noexcept = nullptr;
};

}  // namespace methane::netmod
