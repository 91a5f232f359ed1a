// A channel: frames are libfabric's plain messages, and long payloads are read or are tagged ones.
//
// Nothing can be truncated, since every receive is as long as the longest message that matches it.
// Nothing can overrun the completion queue, since it has a place for every operation that exists.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "ch4/netmod/ofi/operation.hpp"
#include "ch4/netmod/ofi/port.hpp"
#include "ch4/netmod/ofi/port_keeper.hpp"
#include "ch4/netmod/ofi/probe.hpp"

namespace methane::netmod::ofi {

class FabricChannel final : public Channel, OneSided, RemoteReads {
public:
    FabricChannel(const Fabric& fabric, std::shared_ptr<fi_info> offer, Purpose purpose);
    ~FabricChannel() override;

    [[nodiscard]] ConstBytes address() const noexcept override { return port_.address(); }
    [[nodiscard]] bool connect(ConstBytes address, Endpoint& peer) noexcept override;

    [[nodiscard]] Post send(Endpoint peer, ConstBytes frame, Token token) noexcept override;
    [[nodiscard]] RemoteReads* remote_reads() noexcept override { return reads_ ? this : nullptr; }
    [[nodiscard]] Post bulk_receive(Bytes to, uint64_t tag, Token token) noexcept override;
    [[nodiscard]] Post bulk_send(Endpoint peer, ConstBytes from, uint64_t tag,
                                 Token token) noexcept override;
    void cancel_receive(Token token) noexcept override;
    [[nodiscard]] OneSided* one_sided() noexcept override {
        return abilities_.max_size == 0 ? nullptr : this;
    }
    bool poll(Events& events) noexcept override;

    [[nodiscard]] Wait arm() noexcept override;
    [[nodiscard]] int descriptor() const noexcept override { return port_.queue().descriptor(); }
    [[nodiscard]] const Text& last_error() const noexcept override { return error_; }

private:
    // What the provider's limits allow.
    struct Sizes {
        Sizes(const Fabric& fabric, const fi_info& offer, Purpose purpose);

        size_t frame;
        size_t inject;          // Frames up to this size are done at once.
        size_t tracked_inject;  // These are injected too, but need polls until they complete.
        size_t sends;
        size_t sends_per_peer;  // So that a peer which is away does not hold up the others.
        size_t frame_receives;
        size_t bulk_receives;
        size_t staged_frames;  // Copying a frame is cheaper than registering it.
        size_t stride;         // From one of the channel's own buffers to the next.
        size_t buffers;        // All of them, in whole pages.
    };

    // Where new connections may be dropped, nothing is sent until an empty message has arrived.
    enum class Handshake : uint8_t { due, under_way, over };

    // An `Endpoint` is an index into `peers_`.
    struct Peer {
        fi_addr_t address;
        Handshake handshake;
        uint32_t sends = 0;              // That are pending.
        int lost = 0;                    // The error that broke the connection.
        std::unique_ptr<Probe> probe{};  // While TCP is connecting.
    };

    // The data path, in channel.cpp.
    [[nodiscard]] bool may_send(const Peer& peer) const;
    Post track_send(Endpoint to, Token token, ssize_t result);
    void post_frame_receives();
    void complete(const CompletionQueue::Entry& entry, Events& events);
    void finish(Operation& operation, bool succeeded, Events& events);

    // Remote reads and one-sided operations, in channel_one_sided.cpp.
    [[nodiscard]] Region* expose_payload(ConstBytes payload) noexcept override;
    Post read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
              Token token) noexcept override;
    [[nodiscard]] Abilities abilities() const noexcept override { return abilities_; }
    [[nodiscard]] Region* expose(Bytes memory) noexcept override;
    [[nodiscard]] RemoteRegion* reach(Endpoint peer, ConstBytes key) noexcept override;
    Post put(RemoteRegion& to, uint64_t offset, ConstBytes from, Token token) noexcept override;
    Post get(RemoteRegion& from, uint64_t offset, Bytes to, Token token) noexcept override;
    Post atomic(RemoteRegion& at, uint64_t offset, Atomic& update, Token token) noexcept override;
    Post flush(Endpoint peer, Token token) noexcept override;
    Region* expose_for(uint64_t access, ConstBytes memory);
    Post read_at(Endpoint from, const Key& key, uint64_t offset, Bytes to, Token token);
    Post post_one_sided(Endpoint to, ConstBytes local, Bytes result, Token token,
                        const auto& start);

    // Refusals and failures, in channel_errors.cpp.
    [[gnu::cold]] Post held_back(Endpoint to);
    [[gnu::cold]] Post retry_unless_lost(const Peer& peer);
    [[gnu::cold]] Post send_refused(Peer& peer, ssize_t result);
    [[gnu::cold]] Post receive_refused(ssize_t result);
    [[gnu::cold]] Post registration_refused(ssize_t result, size_t size);
    [[gnu::cold]] void lose(Peer& peer, int error);
    [[gnu::cold]] bool read_failure(Events& events);
    [[gnu::cold]] bool abandon_sends(Events& events);
    [[gnu::cold]] void set_error(const char* what, int error);
    [[gnu::cold]] void set_unreachable(const Peer& peer, int error);
    [[nodiscard]] int probe(Peer& peer);

    const Fabric& fabric_;
    const std::shared_ptr<fi_info> offer_;
    const Sizes sizes_;
    const bool reads_;
    LockBudget::Claim pinned_;
    // The provider may use these until the port has closed, and their regions must close before it.
    std::unique_ptr<std::byte, void (*)(void*)> buffers_{nullptr, std::free};
    OperationPool sends_;
    OperationPool frame_receives_;
    OperationPool bulk_receives_;
    std::shared_ptr<PortKeeper> keeper_;  // If the provider needs that.
    Port port_;
    Registrar registrar_;

    std::vector<Peer> peers_;
    std::optional<Clock::time_point> abandon_at_;  // Set when a peer is lost.
    Abilities abilities_{};
    Text error_{};
};

}  // namespace methane::netmod::ofi
