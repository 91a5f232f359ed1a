// Sorts what the first network's channel reports, once other networks share that channel.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>

#include "base/peer.hpp"
#include "base/platform/lock.hpp"
#include "ch4/netmod/netmod.hpp"

namespace methane::net {

// It takes the channel's place in the first network, which owns both, so a process that shares
// nothing never comes here. The owner's lock guards it. A sharer takes that lock under its own, so
// its events cannot be handed to it at once, and wait in an inbox for its next poll.
class Multiplexer final : public netmod::Channel, netmod::Events {
public:
    struct Owner {
        Lock& lock;
        uint64_t key;
        // Under the lock: polls this, and does the owner's share of the work.
        std::function<bool()> poll;
        std::function<void()> wake_sleepers;
        // Without the lock: the endpoint of the owner's link to a peer, unless that is broken.
        std::function<std::optional<netmod::Endpoint>(PeerId)> connect;
    };

    struct Frame {
        std::vector<std::byte> bytes;
    };
    struct Completion {
        netmod::Token token;
        std::optional<std::string> error;
    };
    struct Disconnection {
        netmod::Endpoint peer;
        std::string error;
    };
    using Event = std::variant<Frame, Completion, Disconnection>;

    struct Inbox {
        uint64_t mark;
        // For a thread that sleeps on the channel and is not one of the owner's sleepers.
        std::function<void()> wake;
        std::vector<Event> events{};
    };

    Multiplexer(std::unique_ptr<netmod::Channel> channel, Owner owner)
        : owner_(std::move(owner)), channel_(std::move(channel)) {}

    [[nodiscard]] const Owner& owner() const { return owner_; }
    void add(Inbox& inbox) { inboxes_.push_back(&inbox); }
    // Nothing polls afterwards, if it still has pending posts.
    void remove(Inbox& inbox) { std::erase(inboxes_, &inbox); }

    // Makes a sharer's post with `start(copy)`. A sharer goes before the channel closes, so what
    // the channel may read of its own `bytes` is a copy.
    netmod::Post post(Inbox& inbox, netmod::Token token, ConstBytes bytes, const auto& start) try {
        const Pending& entry = pending_[token] = {&inbox, {bytes.begin(), bytes.end()}};
        const netmod::Post answer = start(ConstBytes(entry.copy));
        if (answer != netmod::Post::pending) {
            pending_.erase(token);
        }
        return answer;
    } catch (const std::bad_alloc&) {
        return netmod::Post::retry;
    }
    [[nodiscard]] bool is_pending(netmod::Token token) const { return pending_.contains(token); }

    bool poll(netmod::Events& events) noexcept override;
    Wait arm() noexcept override;

    // The rest is the channel's.
    [[nodiscard]] ConstBytes address() const noexcept override { return channel_->address(); }
    bool connect(ConstBytes address, netmod::Endpoint& peer) noexcept override {
        return channel_->connect(address, peer);
    }
    netmod::Post send(netmod::Endpoint peer, ConstBytes frame,
                      netmod::Token token) noexcept override {
        return channel_->send(peer, frame, token);
    }
    netmod::RemoteReads* remote_reads() noexcept override { return channel_->remote_reads(); }
    netmod::Post bulk_receive(Bytes to, uint64_t tag, netmod::Token token) noexcept override {
        return channel_->bulk_receive(to, tag, token);
    }
    netmod::Post bulk_send(netmod::Endpoint peer, ConstBytes from, uint64_t tag,
                           netmod::Token token) noexcept override {
        return channel_->bulk_send(peer, from, tag, token);
    }
    void decline(uint64_t tag) noexcept override { channel_->decline(tag); }
    void cancel_receive(netmod::Token token) noexcept override { channel_->cancel_receive(token); }
    [[nodiscard]] int descriptor() const noexcept override { return channel_->descriptor(); }
    [[nodiscard]] const netmod::Text& last_error() const noexcept override {
        return channel_->last_error();
    }

private:
    struct Pending {
        Inbox* inbox;
        std::vector<std::byte> copy;
    };

    void note_state(Wait state);

    void received(ConstBytes frame) noexcept override;
    void completed(netmod::Token token, bool succeeded) noexcept override;
    void disconnected(netmod::Endpoint peer) noexcept override;

    const Owner owner_;
    netmod::Events* owner_events_ = nullptr;  // During a poll.
    std::vector<Inbox*> inboxes_;
    std::unordered_map<netmod::Token, Pending> pending_;  // The sharers' posts.
    Wait state_ = Wait::armed;                            // What a sleeper may be relying on.
    // Last, so that it closes before the copies go.
    std::unique_ptr<netmod::Channel> channel_;
};

}  // namespace methane::net
