// A channel that reads a long message over several NICs at once, a stripe on each.
//
// The first rail is the channel that peers know, and carries all frames. The others have no public
// address: a payload's key tells theirs. Whatever one of them refuses or fails, the first reads
// instead, so a rail that is still connecting, or is unplugged, costs only speed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/list.hpp"
#include "base/platform/descriptor.hpp"
#include "ch4/netmod/nic_share.hpp"

namespace methane::netmod::ofi {

class StripedChannel final : public Channel, RemoteReads {
public:
    using Rails = std::vector<std::unique_ptr<Channel>>;

    // There are 2 to `max_rails`, all with remote reads. Throws on failure.
    StripedChannel(Rails rails, size_t frame_size);

    [[nodiscard]] ConstBytes address() const noexcept override { return first().address(); }
    [[nodiscard]] bool connect(ConstBytes address, Endpoint& peer) noexcept override {
        return first().connect(address, peer);
    }
    [[nodiscard]] Post send(Endpoint peer, ConstBytes frame, Token token) noexcept override {
        return first().send(peer, frame, token);
    }
    [[nodiscard]] RemoteReads* remote_reads() noexcept override { return this; }
    [[nodiscard]] Post bulk_receive(Bytes to, uint64_t tag, Token token) noexcept override {
        return first().bulk_receive(to, tag, token);
    }
    [[nodiscard]] Post bulk_send(Endpoint peer, ConstBytes from, uint64_t tag,
                                 Token token) noexcept override {
        return first().bulk_send(peer, from, tag, token);
    }
    void cancel_receive(Token token) noexcept override;
    bool poll(Events& events) noexcept override;

    [[nodiscard]] Wait arm() noexcept override;
    [[nodiscard]] int descriptor() const noexcept override { return any_rail_.get(); }
    [[nodiscard]] const Text& last_error() const noexcept override {
        return own_error_ != nullptr ? *own_error_ : first().last_error();
    }

private:
    class Payload;
    class Listener;
    struct Read;

    // Its address is the token of its post. It is linked while it waits for the first rail.
    struct Stripe : Link<> {
        Read* read = nullptr;
        uint64_t offset = 0;  // In the payload.
        Bytes rest;
        size_t rail = 0;
        size_t posted = 0;       // Bytes of `rest`.
        bool in_frames = false;  // It cannot be registered, and so is read a frame at a time.
    };

    // It is linked while it is idle.
    struct Read : Link<> {
        enum class State : uint8_t { sound, failed, cancelled };

        Token token = nullptr;
        Endpoint peer = 0;
        ConstBytes key;
        size_t open_stripes = 0;
        State state = State::sound;
        std::array<Stripe, max_rails> stripes;
    };

    [[nodiscard]] Region* expose_payload(ConstBytes payload) noexcept override;
    Post read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
              Token token) noexcept override;

    [[nodiscard]] Channel& first() const { return *rails_.front(); }
    [[nodiscard]] std::optional<Endpoint> endpoint_of(size_t rail, Endpoint peer,
                                                      ConstBytes address);
    [[nodiscard]] Stripe* stripe_of(Token token);
    Post post(Stripe& stripe, size_t rail, Endpoint from, ConstBytes key);
    bool post_leftovers(Events& events);
    void completed(Stripe& stripe, bool succeeded, Events& events);
    void close(Stripe& stripe, Events& events);

    std::array<Read, 128> reads_;  // Any more at a time are not striped.
    List<Read> idle_;
    List<Stripe> leftovers_;
    const Rails rails_;
    const size_t frame_size_;
    std::map<std::pair<size_t, Endpoint>, Endpoint> endpoints_;  // By rail and peer.
    Descriptor any_rail_;              // Readable when a rail's is. Not valid if one has none.
    const Text* own_error_ = nullptr;  // While a read that no rail has failed is reported.

    // The further rails are polled only while reads or payloads use them, and after a sleep.
    size_t users_ = 0;
    bool has_slept_ = false;
};

}  // namespace methane::netmod::ofi
