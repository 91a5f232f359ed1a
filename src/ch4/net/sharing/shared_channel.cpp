#include "ch4/net/sharing/shared_channel.hpp"

#include <cstdio>
#include <mutex>

#include "ch4/net/sharing/addressing.hpp"

namespace methane::net {
namespace {

using netmod::Endpoint;
using netmod::Token;

// Deleting a region is a call on its channel too.
struct LockedRegion final : netmod::Region {
    explicit LockedRegion(Lock& channel_lock) : lock(channel_lock) {}
    ~LockedRegion() override {
        const std::lock_guard guard(lock);
        region.reset();
    }
    [[nodiscard]] ConstBytes key() const noexcept override { return region->key(); }

    Lock& lock;
    std::unique_ptr<netmod::Region> region;
};

}  // namespace

SharedChannel::SharedChannel(Multiplexer& shared, uint64_t mark, std::function<void()> wake)
    : shared_(shared),
      lock_(shared.owner().lock),
      reads_(shared.remote_reads()),
      inbox_{mark, std::move(wake)} {
    shared_.add(inbox_);
}

SharedChannel::~SharedChannel() {
    const std::lock_guard guard(lock_);
    shared_.remove(inbox_);
}

void SharedChannel::set_error(const char* reason) {
    (void)std::snprintf(error_.data(), error_.size(), "%s", reason);
}

std::optional<Endpoint> SharedChannel::connect_to_first(PeerId peer) {
    const std::optional<Endpoint> endpoint = shared_.owner().connect(peer);
    if (!endpoint) {
        set_error("the connection that it shares with the first VCI is broken");
    }
    return endpoint;
}

bool SharedChannel::connect(ConstBytes address, Endpoint& peer) noexcept {
    const std::lock_guard guard(lock_);
    const bool connected = shared_.connect(address, peer);
    if (!connected) {
        error_ = shared_.last_error();
    }
    return connected;
}

Post SharedChannel::post(Token token, ConstBytes copied, const auto& start) {
    const std::lock_guard guard(lock_);
    const Post answer = shared_.post(inbox_, token, copied, start);
    if (answer == Post::failed || answer == Post::cannot_register) {
        error_ = shared_.last_error();
    }
    return answer;
}

Post SharedChannel::send(Endpoint peer, ConstBytes frame, Token token) noexcept {
    return post(token, frame, [&](ConstBytes copy) { return shared_.send(peer, copy, token); });
}

Post SharedChannel::bulk_receive(Bytes to, uint64_t tag, Token token) noexcept {
    return post(token, {}, [&](ConstBytes /*copy*/) {
        return shared_.bulk_receive(to, marked_tag(tag, inbox_.mark), token);
    });
}

Post SharedChannel::bulk_send(Endpoint peer, ConstBytes from, uint64_t tag, Token token) noexcept {
    return post(token, {},
                [&](ConstBytes /*copy*/) { return shared_.bulk_send(peer, from, tag, token); });
}

Post SharedChannel::read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
                         Token token) noexcept {
    return post(token, key,
                [&](ConstBytes copy) { return reads_->read(peer, copy, offset, to, token); });
}

netmod::Region* SharedChannel::expose_payload(ConstBytes payload) noexcept {
    std::unique_ptr<LockedRegion> exposed(new (std::nothrow) LockedRegion(lock_));
    if (!exposed) {
        set_error("out of memory");
        return nullptr;
    }
    const std::lock_guard guard(lock_);
    exposed->region.reset(reads_->expose_payload(payload));
    if (!exposed->region) {
        error_ = shared_.last_error();
        return nullptr;
    }
    return exposed.release();
}

void SharedChannel::decline(uint64_t tag) noexcept {
    const std::lock_guard guard(lock_);
    shared_.decline(marked_tag(tag, inbox_.mark));
}

// Its completion may be in the inbox already.
void SharedChannel::cancel_receive(Token token) noexcept {
    const std::lock_guard guard(lock_);
    if (shared_.is_pending(token)) {
        shared_.cancel_receive(token);
    }
}

bool SharedChannel::poll(netmod::Events& events) noexcept {
    std::unique_lock guard(lock_);
    const bool moved = shared_.owner().poll();
    due_.swap(inbox_.events);
    guard.unlock();
    if (moved) {
        // Not all that the owner has taken in would keep one of its threads from going to sleep.
        shared_.owner().wake_sleepers();
    }
    for (const Multiplexer::Event& event : due_) {
        report(event, events);
    }
    const bool reported = !due_.empty();
    due_.clear();
    return moved || reported;
}

void SharedChannel::report(const Multiplexer::Event& event, netmod::Events& events) {
    if (const auto* frame = std::get_if<Multiplexer::Frame>(&event)) {
        events.received(frame->bytes);
    } else if (const auto* completion = std::get_if<Multiplexer::Completion>(&event)) {
        if (completion->error) {
            set_error(completion->error->c_str());
        }
        events.completed(completion->token, !completion->error);
    } else if (const auto* disconnection = std::get_if<Multiplexer::Disconnection>(&event)) {
        set_error(disconnection->error.c_str());
        events.disconnected(disconnection->peer);
    }
}

netmod::Channel::Wait SharedChannel::arm() noexcept {
    const std::lock_guard guard(lock_);
    return inbox_.events.empty() ? shared_.arm() : Wait::busy;
}

int SharedChannel::descriptor() const noexcept {
    const std::lock_guard guard(lock_);
    return shared_.descriptor();
}

}  // namespace methane::net
