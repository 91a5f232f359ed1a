// A netmod inside one process, which takes every liberty that the interface allows: it answers
// retry, reads pending buffers late, and delays and reorders frames and completions.
//
// Delays are counted in polls, so a seed replays exactly as long as one thread makes all calls.
#pragma once

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <deque>
#include <mutex>
#include <new>
#include <random>
#include <set>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/platform/descriptor.hpp"
#include "ch4/netmod/netmod.hpp"
#include "fake_one_sided.hpp"

namespace methane::netmod {

struct FakeBehaviour {
    uint64_t seed = 1;
    Limits limits{.frame = 4096, .eager = 16384, .bulk = size_t{8} << 20};
    unsigned retry_percent = 20;
    unsigned pending_percent = 50;  // Of the sends that are accepted.
    unsigned timed_percent = 10;    // Of the times that an idle channel is armed.
    unsigned max_delay = 4;         // In polls. With 0, nothing overtakes within a channel's queue.
    unsigned refusal_percent = 0;   // Of the registrations, for regions, bulk receives and reads.
    bool remote_reads = false;      // Of channels for messages.
    unsigned buffer_refusal_percent = 0;  // Of the puts and gets.
    // Of channels for windows. If `max_size` is 0, they are not one-sided.
    OneSided::Abilities abilities{.max_size = size_t{1} << 20, .atomics = true, .emulated = true};
};

class FakeChannel;

// What joins the channels of any number of fake netmods. It outlives them all.
class FakeFabric {
public:
    explicit FakeFabric(const FakeBehaviour& behaviour = {})
        : behaviour_(behaviour), random_(behaviour.seed) {}

    [[nodiscard]] const FakeBehaviour& behaviour() const { return behaviour_; }

    // Cuts a channel off as if its process had died. From then on it hears nothing.
    void vanish(ConstBytes address) {
        const std::lock_guard guard(lock_);
        if (Endpoint name = 0; take(address, name)) {
            remove(name);
        }
    }

    std::atomic<bool> refuse_a_channel = false;
    // Of all channels: the posts that were accepted, and the payloads that are exposed now.
    std::atomic<size_t> frames_sent = 0;
    std::atomic<size_t> reads = 0;
    std::atomic<size_t> payloads = 0;

private:
    friend FakeChannel;

    unsigned draw(unsigned bound) { return random_() % bound; }
    bool chance(unsigned percent) { return draw(100) < percent; }

    FakeChannel* find(Endpoint name) {
        return name >= 1 && name <= channels_.size() ? channels_[name - 1] : nullptr;
    }
    void remove(Endpoint name);

    const FakeBehaviour behaviour_;
    std::mutex lock_;  // Guards the rest, and the state of every channel.
    std::mt19937_64 random_;
    std::vector<FakeChannel*> channels_;                 // By name, from 1. Null once vanished.
    std::unordered_map<uint64_t, ConstBytes> payloads_;  // By name.
    uint64_t next_payload_ = 0;
};

class FakeChannel final : public Channel, FakeOneSided, RemoteReads {
public:
    explicit FakeChannel(FakeFabric& fabric, Purpose purpose = Purpose::messages)
        : FakeOneSided(purpose == Purpose::windows ? fabric.behaviour_.abilities : Abilities{}),
          fabric_(fabric),
          reads_(purpose == Purpose::messages && fabric.behaviour_.remote_reads) {
        const std::lock_guard guard(fabric_.lock_);
        fabric_.channels_.push_back(this);
        name_ = fabric_.channels_.size();
    }
    ~FakeChannel() override { fabric_.vanish(address()); }

    [[nodiscard]] ConstBytes address() const noexcept override { return bytes_of(name_); }

    bool connect(ConstBytes address, Endpoint& peer) noexcept override {
        const std::lock_guard guard(fabric_.lock_);
        if (!take(address, peer) || !address.empty() || peer - 1 >= fabric_.channels_.size()) {
            set_error("that is no channel's address");
            return false;
        }
        peers_.insert(peer);
        return true;
    }

    Post send(Endpoint peer, ConstBytes frame, Token token) noexcept override {
        return post({peer, frame, no_tag, token}, fabric_.behaviour_.limits.frame);
    }

    RemoteReads* remote_reads() noexcept override { return reads_ ? this : nullptr; }

    Post bulk_send(Endpoint peer, ConstBytes from, uint64_t tag, Token token) noexcept override {
        require_of_caller(!reads_, "a bulk send on a channel that has remote reads");
        return post({peer, from, tag & tag_mask, token}, fabric_.behaviour_.limits.bulk);
    }

    Post bulk_receive(Bytes to, uint64_t tag, Token token) noexcept override {
        const std::lock_guard guard(fabric_.lock_);
        if (fabric_.chance(fabric_.behaviour_.retry_percent)) {
            return Post::retry;
        }
        if (fabric_.chance(fabric_.behaviour_.refusal_percent)) {
            set_error("cannot register the buffer");
            return Post::cannot_register;
        }
        const bool fresh = receives_.try_emplace(tag & tag_mask, Receive{to, token}).second;
        require_of_caller(fresh, "two pending bulk receives share a tag");
        return Post::pending;
    }

    void cancel_receive(Token token) noexcept override {
        const std::lock_guard guard(fabric_.lock_);
        const auto named = [&](const auto& entry) { return entry.second.token == token; };
        if (std::erase_if(receives_, named) != 0) {
            schedule(Completion{token, false});
        }
    }

    OneSided* one_sided() noexcept override { return abilities().max_size == 0 ? nullptr : this; }

    bool poll(Events& events) noexcept override {
        const std::vector<Work> due = take_due_work();
        for (const Work& work : due) {
            if (const auto* frame = std::get_if<Frame>(&work)) {
                events.received(ConstBytes(frame->storage).subspan(frame->offset));
            } else if (const auto* completion = std::get_if<Completion>(&work)) {
                if (!completion->succeeded) {
                    set_error("the transfer was cancelled, or the peer has vanished");
                }
                events.completed(completion->token, completion->succeeded);
            } else if (const auto* loss = std::get_if<Loss>(&work)) {
                set_error("the peer has vanished");
                events.disconnected(loss->peer);
            }
        }
        return !due.empty();
    }

    Wait arm() noexcept override {
        const std::lock_guard guard(fabric_.lock_);
        if (!queue_.empty()) {
            return Wait::busy;
        }
        eventfd_t rings = 0;
        eventfd_read(doorbell_.get(), &rings);
        armed_ = !fabric_.chance(fabric_.behaviour_.timed_percent);
        return armed_ ? Wait::armed : Wait::timed;
    }

    [[nodiscard]] int descriptor() const noexcept override { return doorbell_.get(); }
    [[nodiscard]] const Text& last_error() const noexcept override { return error_; }

private:
    friend FakeFabric;

    static constexpr uint64_t no_tag = ~uint64_t{0};
    static constexpr size_t work_per_poll = 16;
    static constexpr size_t queue_depth = 256;  // Posts are refused while this much is waiting.

    struct Receive {
        Bytes to;
        Token token;
    };
    struct Send {
        Endpoint peer;
        ConstBytes from;
        uint64_t tag;
        Token token;
    };
    struct Frame {
        std::vector<std::byte> storage;
        size_t offset;  // Misaligns it.
    };
    struct Completion {
        Token token;
        bool succeeded;
    };
    struct Read {
        Endpoint peer;
        ConstBytes key;
        uint64_t offset;
        Bytes to;
        Token token;
    };
    // Its key is its name, padded to one of many sizes.
    struct Payload final : Region {
        Payload(FakeFabric& owner, ConstBytes memory) : fabric(owner) {
            const std::lock_guard guard(fabric.lock_);
            name = ++fabric.next_payload_;
            fabric.payloads_.emplace(name, memory);
            ++fabric.payloads;
            copy_bytes(padded.data(), bytes_of(name));
        }
        ~Payload() override {
            const std::lock_guard guard(fabric.lock_);
            fabric.payloads_.erase(name);
            --fabric.payloads;
        }
        [[nodiscard]] ConstBytes key() const noexcept override {
            return ConstBytes(padded).first(max_key >> name % 7);
        }

        FakeFabric& fabric;
        uint64_t name;
        std::array<std::byte, max_key> padded{};
    };
    struct Loss {
        Endpoint peer;
    };
    struct Visitor {
        Endpoint origin;
        bool answered;
        Token token;
        std::function<void()> effect;
    };
    using Work = std::variant<Send, Read, Frame, Completion, Loss, Visitor>;
    struct Delayed {
        Work work;
        uint64_t due;  // A value of `polls_`.
    };

    void set_error(const char* reason) override {
        std::snprintf(error_.data(), error_.size(), "fake netmod: %s", reason);
    }

    bool refuses_registration() override {
        const std::lock_guard guard(fabric_.lock_);
        return fabric_.chance(fabric_.behaviour_.refusal_percent);
    }

    bool refuses_buffer() override {
        const std::lock_guard guard(fabric_.lock_);
        return fabric_.chance(fabric_.behaviour_.buffer_refusal_percent);
    }

    Region* expose_payload(ConstBytes payload) noexcept override {
        require_of_caller(!payload.empty(), "an empty payload");
        if (refuses_registration()) {
            set_error("cannot register the payload");
            return nullptr;
        }
        return new (std::nothrow) Payload(fabric_, payload);
    }

    // As a NIC's, it needs no poll at the peer.
    Post read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
              Token token) noexcept override {
        const std::lock_guard guard(fabric_.lock_);
        require_of_caller(peers_.contains(peer), "a read from a peer that was never connected");
        require_of_caller(!to.empty() && to.size() <= fabric_.behaviour_.limits.bulk,
                          "a read outside the limits");
        if (fabric_.chance(fabric_.behaviour_.retry_percent)) {
            return Post::retry;
        }
        if (fabric_.chance(fabric_.behaviour_.refusal_percent)) {
            set_error("cannot register the buffer");
            return Post::cannot_register;
        }
        ++fabric_.reads;
        schedule(Read{peer, key, offset, to, token});
        return Post::pending;
    }

    bool perform(Read read) {
        uint64_t name = 0;
        const auto found = fabric_.payloads_.find(take(read.key, name) ? name : 0);
        if (fabric_.find(read.peer) == nullptr || found == fabric_.payloads_.end() ||
            read.offset + read.to.size() > found->second.size()) {
            return false;
        }
        copy_bytes(read.to.data(), found->second.subspan(read.offset, read.to.size()));
        return true;
    }

    void schedule(Work work, bool last = false) {
        const unsigned longest = fabric_.behaviour_.max_delay;
        const unsigned delay = last ? longest : fabric_.draw(longest + 1);
        queue_.push_back({std::move(work), polls_ + delay});
        if (std::exchange(armed_, false)) {
            eventfd_write(doorbell_.get(), 1);
        }
    }

    Post post(const Send& send, size_t limit) {
        const std::lock_guard guard(fabric_.lock_);
        require_of_caller(peers_.contains(send.peer), "a send to a peer that was never connected");
        require_of_caller(!send.from.empty() && send.from.size() <= limit,
                          "a send outside the limits");
        if (queue_.size() >= queue_depth || fabric_.chance(fabric_.behaviour_.retry_percent)) {
            return Post::retry;
        }
        if (fabric_.chance(fabric_.behaviour_.pending_percent)) {
            schedule(send);
            return Post::pending;
        }
        if (transmit(send)) {
            return Post::done;
        }
        set_error("the peer has vanished");
        return Post::failed;
    }

    Post visit(Endpoint peer, Visit kind, Token token, std::function<void()> effect) override {
        const std::lock_guard guard(fabric_.lock_);
        require_of_caller(peers_.contains(peer), "an access to a peer that was never connected");
        FakeChannel* target = fabric_.find(peer);
        if (target == nullptr || fabric_.find(name_) == nullptr) {
            set_error("the peer has vanished");
            return Post::failed;
        }
        if (fabric_.chance(fabric_.behaviour_.retry_percent)) {
            return Post::retry;
        }
        const bool answered =
            kind != Visit::unanswered || fabric_.chance(fabric_.behaviour_.pending_percent);
        target->schedule(Visitor{name_, answered, token, std::move(effect)},
                         kind == Visit::answered_last);
        return answered ? Post::pending : Post::done;
    }

    // The buffers of an origin that has vanished may be gone too.
    void dismiss(const Visitor& visitor, bool served) {
        if (FakeChannel* origin = fabric_.find(visitor.origin)) {
            if (served) {
                visitor.effect();
            }
            if (visitor.answered) {
                origin->schedule(Completion{visitor.token, served});
            }
        }
    }

    bool transmit(const Send& send) {
        FakeChannel* target = fabric_.find(send.peer);
        if (target == nullptr || fabric_.find(name_) == nullptr) {
            return false;
        }
        if (send.tag == no_tag) {
            ++fabric_.frames_sent;
            target->accept_frame(send.from);
        } else {
            target->accept_bulk(send.from, send.tag);
        }
        return true;
    }

    void accept_frame(ConstBytes from) {
        const size_t offset = fabric_.draw(8);
        Frame frame{std::vector<std::byte>(offset + from.size()), offset};
        copy_bytes(frame.storage.data() + offset, from);
        schedule(std::move(frame));
    }

    // The payload is dropped if its receive has been cancelled.
    void accept_bulk(ConstBytes from, uint64_t tag) {
        if (const auto entry = receives_.extract(tag)) {
            require_of_caller(entry.mapped().to.size() >= from.size(),
                              "a bulk receive that is too short");
            copy_bytes(entry.mapped().to.data(), from);
            schedule(Completion{entry.mapped().token, entry.mapped().to.size() == from.size()});
        }
    }

    // A pending send leaves here, and comes back as its completion.
    std::vector<Work> take_due_work() {
        const std::lock_guard guard(fabric_.lock_);
        std::vector<Work> due;
        for (auto at = queue_.begin(); at != queue_.end() && due.size() < work_per_poll;) {
            if (at->due <= polls_) {
                due.push_back(std::move(at->work));
                at = queue_.erase(at);
            } else {
                ++at;
            }
        }
        ++polls_;
        for (Work& work : due) {
            if (const auto* send = std::get_if<Send>(&work)) {
                work = Work(Completion{send->token, transmit(*send)});
            } else if (const auto* read = std::get_if<Read>(&work)) {
                work = Work(Completion{read->token, perform(*read)});
            } else if (const auto* visitor = std::get_if<Visitor>(&work)) {
                dismiss(*visitor, true);
            }
        }
        return due;
    }

    FakeFabric& fabric_;
    const bool reads_;
    Endpoint name_;
    Descriptor doorbell_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    bool armed_ = false;
    uint64_t polls_ = 0;
    std::deque<Delayed> queue_;
    std::set<Endpoint> peers_;
    std::unordered_map<uint64_t, Receive> receives_;  // By tag.
    Text error_{};                                    // Only the channel's own caller touches it.
};

inline void FakeFabric::remove(Endpoint name) {
    if (find(name) == nullptr) {
        return;
    }
    FakeChannel& gone = *std::exchange(channels_[name - 1], nullptr);
    std::erase_if(gone.queue_, [&](const FakeChannel::Delayed& delayed) {
        const auto* visitor = std::get_if<FakeChannel::Visitor>(&delayed.work);
        if (visitor != nullptr) {
            gone.dismiss(*visitor, false);
        }
        return visitor != nullptr;
    });
    for (FakeChannel* channel : channels_) {
        if (channel != nullptr && channel->peers_.contains(name)) {
            channel->schedule(FakeChannel::Loss{name});
        }
    }
}

class FakeNetmod final : public Netmod {
public:
    explicit FakeNetmod(FakeFabric& fabric) : fabric_(fabric) {}

    [[nodiscard]] Limits limits() const noexcept override { return fabric_.behaviour().limits; }
    [[nodiscard]] const Text& description() const noexcept override { return description_; }
    [[nodiscard]] const char* ip_interface() const noexcept override { return "lo"; }
    Channel* open_channel(Purpose purpose, Text& error) noexcept override {
        if (fabric_.refuse_a_channel.exchange(false)) {
            error = {"the fake netmod has no channel to spare"};
            return nullptr;
        }
        return new (std::nothrow) FakeChannel(fabric_, purpose);
    }

private:
    static constexpr Text description_{"the fake netmod, inside one process"};

    FakeFabric& fabric_;
};

}  // namespace methane::netmod
