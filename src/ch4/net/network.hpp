// The transport over one netmod channel. It holds the lock and polls, and its parts do the rest:
//
//   packets -> Batcher -> RetryQueue -> channel -> FrameReceiver -> DeliveryQueue -> the sink
#pragma once

#include "base/platform/lock.hpp"
#include "ch4/net/bulk/receives.hpp"
#include "ch4/net/frame_receiver.hpp"
#include "ch4/net/one_sided_posts.hpp"
#include "ch4/net/sleep.hpp"

namespace methane::net {

// It has a lock of its own, at every thread level, because the progress thread works here too: it
// sends a burst's tail and answers new connections while the program computes.
class Network final : public Transport, netmod::Events {
public:
    using Registration = std::unique_ptr<netmod::Region>;
    struct Served {
        bool unfinished;
        bool moved;
    };

    Network(std::unique_ptr<netmod::Channel> channel, Directory& directory,
            failure::Detector& detector, Setup setup);
    ~Network() override { sends_.forget_all(nullptr); }  // Their regions go before the channel.

    [[nodiscard]] const BusinessCard& business_card() const { return context_.business_card; }
    // May ask the host for the peer's business card.
    Address address_of(PeerId peer);
    Address address_of(PeerId peer, const std::function<std::optional<BusinessCard>()>& find_card);

    // The lock is held from `reserve` to `commit`.
    std::byte* reserve(Address peer, size_t size) override;
    void commit(Address peer) override;
    void wake_on_room(Address /*peer*/) override {}
    // Sends the open batches.
    void push() { locked(batcher_)->flush_all(); }

    bool poll(TransportSink& sink) override;
    // One round of the progress thread's, which delivers nothing.
    Served serve();
    [[nodiscard]] bool unfinished() const { return queue_.needs_progress(); }
    Watch arm();

    BulkSource bulk_prepare(Address peer, ConstBytes from, uint64_t token) override {
        return locked(sends_)->add(links_[peer], from, token);
    }
    void bulk_announced(uint64_t token) override { locked(sends_)->announced(token); }
    void bulk_decline(Address peer, const BulkSource& from) override {
        locked(receives_)->decline(links_[peer], from);
    }
    void bulk_forget(uint64_t token) override { locked(sends_)->forget(token); }
    bool bulk_pull(Address peer, const BulkSource& from, Bytes to, uint64_t token) override;
    void abandon(Address peer) override;

    // The user of one-sided operations keeps all other threads out while it calls the channel.
    [[nodiscard]] netmod::OneSided* one_sided() const { return channel_->one_sided(); }
    [[nodiscard]] std::string last_error() const { return channel_->last_error().data(); }
    // Null if the netmod cannot register the memory.
    Registration expose(Bytes memory) { return Registration(one_sided()->expose(memory)); }
    // Nothing if the link is broken.
    std::optional<netmod::Endpoint> endpoint_of(Address peer);
    Post post(Address peer, uint64_t token, const OneSidedPosts::Start& start) {
        return locked(one_sided_)->post(links_[peer], token, start);
    }

    std::vector<AddressRequest> take_address_requests() { return locked(exchange_)->take(); }
    void keep_address_request(AddressRequest kept) { locked(exchange_)->keep(std::move(kept)); }
    void answer_address_request(const BusinessCard& card) {
        locked(exchange_)->answer(links_.to(card.name.rank), card);
    }

    // These two are the first network's. A channel for another network that cannot have its own,
    std::unique_ptr<netmod::Channel> share_channel(const Setup& sharer);
    // and the address of a peer's first channel, which is empty unless it is known already.
    std::vector<std::byte> channel_of(PeerId peer);

    // Whether every packet has left, for all peers or for those that `matter`.
    bool drained(const std::function<bool(PeerId)>& matter = {}) {
        return locked(links_)->drained(matter);
    }
    // Tells every peer that nothing more will come. Each answers in kind, and only then is it
    // certain that closing the channel loses nothing.
    void say_goodbye();
    // A peer that runs and yet does not answer is waited for only so long.
    bool all_said_goodbye() { return locked(links_)->all_said_goodbye(); }
    bool bulks_ended() { return locked(watch_)->ended(); }
    bool has_left(PeerId peer);
    // A rank of this world, if any, that a first contact never got through to.
    PeerId unreachable_rank() { return locked(links_)->unreachable_rank(); }

    [[nodiscard]] uint64_t packets_received() const { return deliveries_.packets_received; }
    [[nodiscard]] uint64_t frames_dropped() const { return deliveries_.frames_dropped.load(); }

private:
    using Guard = std::lock_guard<Lock>;

    // Holds the lock for one call on a part, from before its arguments are evaluated.
    template <class Part>
    struct Locked {
        Part* operator->() const { return part; }
        Guard guard;
        Part* part;
    };
    template <class Part>
    Locked<Part> locked(Part& part) {
        return {Guard(lock_), &part};
    }

    void request_address(PeerId peer);
    std::optional<netmod::Endpoint> open_link(PeerId peer);
    void commit_batch(PeerLink& link);
    bool reap(const PeerLink& link);
    bool poll_channel();
    [[gnu::noinline]] void advance_bulk();
    bool progress(TransportSink* sink);
    [[gnu::noinline]] bool review_links();
    bool program_polls();

    void received(ConstBytes frame) noexcept override { receiver_.receive(frame); }
    void completed(netmod::Token token, bool succeeded) noexcept override;
    void disconnected(netmod::Endpoint peer) noexcept override;

    Lock lock_;
    Context context_;
    DeliveryQueue deliveries_{context_};
    LinkTable links_{context_, deliveries_};
    RetryQueue queue_{context_, links_, deliveries_};
    Batcher batcher_{context_, links_, queue_, [this](PeerId peer) { request_address(peer); }};
    AddressExchange exchange_{batcher_, queue_};
    PrepostedSends preposted_{context_, queue_};
    BulkWatch watch_{context_, queue_};
    BulkSends sends_{context_, queue_, preposted_, watch_};
    BulkReceives receives_{context_, queue_, batcher_, preposted_, watch_};
    FrameReceiver receiver_{context_, links_, deliveries_, exchange_, sends_};
    OneSidedPosts one_sided_{context_, links_, queue_};

    failure::Subscription losses_{context_.detector};
    uint64_t polls_ = 1;
    Clock::time_point last_served_;
    uint64_t polls_served_ = 0;  // By then.
    bool leaving_ = false;
    // Last, so that it closes before the buffers that it uses go.
    std::unique_ptr<netmod::Channel> channel_;
};

}  // namespace methane::net
