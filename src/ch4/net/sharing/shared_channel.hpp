// The channel of a network that has none of its own: it passes each call on to the first network's.
#pragma once

#include "ch4/net/sharing/multiplexer.hpp"

namespace methane::net {

// It has no address and no one-sided operations. It goes before the multiplexer does.
class SharedChannel final : public netmod::Channel, netmod::RemoteReads {
public:
    // The caller holds the owner's lock. The arguments are those of an inbox.
    SharedChannel(Multiplexer& shared, uint64_t mark, std::function<void()> wake);
    ~SharedChannel() override;

    // To the peer's first channel, over the connection that the first network has.
    std::optional<netmod::Endpoint> connect_to_first(PeerId peer);

    [[nodiscard]] ConstBytes address() const noexcept override { return {}; }
    bool connect(ConstBytes address, netmod::Endpoint& peer) noexcept override;
    netmod::Post send(netmod::Endpoint peer, ConstBytes frame,
                      netmod::Token token) noexcept override;
    netmod::RemoteReads* remote_reads() noexcept override {
        return reads_ != nullptr ? this : nullptr;
    }
    netmod::Post bulk_receive(Bytes to, uint64_t tag, netmod::Token token) noexcept override;
    netmod::Post bulk_send(netmod::Endpoint peer, ConstBytes from, uint64_t tag,
                           netmod::Token token) noexcept override;
    void decline(uint64_t tag) noexcept override;
    void cancel_receive(netmod::Token token) noexcept override;
    bool poll(netmod::Events& events) noexcept override;
    Wait arm() noexcept override;
    [[nodiscard]] int descriptor() const noexcept override;
    [[nodiscard]] const netmod::Text& last_error() const noexcept override { return error_; }

private:
    netmod::Region* expose_payload(ConstBytes payload) noexcept override;
    netmod::Post read(netmod::Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
                      netmod::Token token) noexcept override;

    netmod::Post post(netmod::Token token, ConstBytes copied, const auto& start);
    void report(const Multiplexer::Event& event, netmod::Events& events);
    void set_error(const char* reason);

    Multiplexer& shared_;
    Lock& lock_;  // The owner's.
    netmod::RemoteReads* const reads_;
    Multiplexer::Inbox inbox_;  // Under that lock.
    std::vector<Multiplexer::Event> due_;
    netmod::Text error_{};  // A copy, since another network's failure replaces the channel's.
};

}  // namespace methane::net
