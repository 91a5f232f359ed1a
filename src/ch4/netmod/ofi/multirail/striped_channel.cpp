#include "ch4/netmod/ofi/multirail/striped_channel.hpp"

#include <sys/epoll.h>

#include "ch4/netmod/ofi/registrar.hpp"

namespace methane::netmod::ofi {
namespace {

// A NIC moves this much in a few microseconds, which is about what another read costs.
constexpr size_t min_stripe = 64 << 10;

// A payload's key is the first rail's, which is all that a peer with one NIC looks at. Each further
// rail adds its own key, the size of its address in a byte, and that address.
struct RailKey {
    ConstBytes key;
    ConstBytes address;
};

// Returns how many it has found. Whatever is damaged counts as absent.
size_t parse_rail_keys(ConstBytes key, std::span<RailKey> rails) {
    for (size_t count = 0; count < rails.size(); ++count) {
        const ConstBytes start = key;
        Key name{};
        uint8_t address_size = 0;
        if (!take(key, name) || (count > 0 && !take(key, address_size)) ||
            key.size() < address_size) {
            return count;
        }
        rails[count] = {start.first(sizeof name), key.first(address_size)};
        key = key.subspan(address_size);
    }
    return rails.size();
}

Descriptor watch_all(const StripedChannel::Rails& rails) {
    if (std::ranges::any_of(rails, [](const auto& rail) { return rail->descriptor() < 0; })) {
        return Descriptor();
    }
    Descriptor all(epoll_create1(EPOLL_CLOEXEC));
    for (const auto& rail : rails) {
        epoll_event readable{.events = EPOLLIN, .data = {}};
        if (!all.valid() ||
            epoll_ctl(all.get(), EPOLL_CTL_ADD, rail->descriptor(), &readable) != 0) {
            check(-errno, "watch several NICs");
        }
    }
    return all;
}

}  // namespace

class StripedChannel::Payload final : public Region {
public:
    Payload(StripedChannel& channel, std::unique_ptr<Region> first) : channel_(channel) {
        ++channel_.users_;
        regions_[0] = std::move(first);
        add_to_key(regions_[0]->key());
    }
    ~Payload() override { --channel_.users_; }

    [[nodiscard]] bool expose_on(size_t rail, ConstBytes payload) {
        const ConstBytes address = channel_.rails_[rail]->address();
        const auto address_size = static_cast<uint8_t>(address.size());
        if (address_size != address.size() || size_ + sizeof(Key) + 1 + address_size > max_key) {
            return false;
        }
        regions_[rail].reset(channel_.rails_[rail]->remote_reads()->expose_payload(payload));
        if (regions_[rail] == nullptr) {
            return false;
        }
        for (const ConstBytes part : {regions_[rail]->key(), bytes_of(address_size), address}) {
            add_to_key(part);
        }
        return true;
    }

    [[nodiscard]] ConstBytes key() const noexcept override { return ConstBytes(key_).first(size_); }

private:
    void add_to_key(ConstBytes part) {
        copy_bytes(&key_[size_], part);
        size_ += part.size();
    }

    StripedChannel& channel_;
    std::array<std::unique_ptr<Region>, max_rails> regions_;
    std::array<std::byte, max_key> key_{};
    size_t size_ = 0;
};

// Takes the stripes' completions out of what a rail reports. Only the first speaks for a peer.
class StripedChannel::Listener final : public Events {
public:
    Listener(StripedChannel& channel, Events& core, bool is_first)
        : channel_(channel), core_(core), is_first_(is_first) {}

    void received(ConstBytes frame) noexcept override {
        if (is_first_) {
            core_.received(frame);
        }
    }
    void completed(Token token, bool succeeded) noexcept override {
        Stripe* stripe = channel_.stripe_of(token);
        stripe == nullptr ? core_.completed(token, succeeded)
                          : channel_.completed(*stripe, succeeded, core_);
    }
    void disconnected(Endpoint peer) noexcept override {
        if (is_first_) {
            core_.disconnected(peer);
        }
    }

private:
    StripedChannel& channel_;
    Events& core_;
    bool is_first_;
};

StripedChannel::StripedChannel(Rails rails, size_t frame_size)
    : rails_(std::move(rails)), frame_size_(frame_size), any_rail_(watch_all(rails_)) {
    for (Read& read : reads_) {
        idle_.push_back(read);
    }
}

Region* StripedChannel::expose_payload(ConstBytes payload) noexcept {
    std::unique_ptr<Region> region(first().remote_reads()->expose_payload(payload));
    const size_t rails = std::min(rails_.size(), payload.size() / min_stripe);
    Payload* striped = region != nullptr && rails > 1 ? new (std::nothrow)
                                                            Payload(*this, std::move(region))
                                                      : nullptr;
    if (striped == nullptr) {
        return region.release();
    }
    for (size_t rail = 1; rail < rails && striped->expose_on(rail, payload);) {
        ++rail;
    }
    return striped;
}

Post StripedChannel::read(Endpoint peer, ConstBytes key, uint64_t offset, Bytes to,
                          Token token) noexcept {
    std::array<RailKey, max_rails> keys;
    const size_t wanted = std::min(rails_.size(), to.size() / min_stripe);
    const size_t count = parse_rail_keys(key, std::span(keys).first(wanted));
    if (count < 2 || idle_.empty()) {
        return first().remote_reads()->read(peer, key, offset, to, token);
    }
    Read& read = idle_.front();
    const size_t width = round_up((to.size() + count - 1) / count, 4096);
    for (size_t rail = 0; rail < count; ++rail) {
        Stripe& stripe = read.stripes[rail];
        const Bytes rest = to.subspan(rail * width);
        stripe.read = &read;
        stripe.offset = offset + rail * width;
        stripe.rest = rest.first(std::min(width, rest.size()));
        stripe.in_frames = false;
    }
    // Until this one is accepted, nothing has happened.
    if (const Post answer = post(read.stripes[0], 0, peer, key); answer != Post::pending) {
        return answer;
    }
    read.unlink();
    read.token = token;
    read.peer = peer;
    read.key = key;
    read.open_stripes = count;
    read.state = Read::State::sound;
    ++users_;
    for (size_t rail = 1; rail < count; ++rail) {
        const std::optional<Endpoint> from = endpoint_of(rail, peer, keys[rail].address);
        if (!from || post(read.stripes[rail], rail, *from, keys[rail].key) != Post::pending) {
            leftovers_.push_back(read.stripes[rail]);
        }
    }
    return Post::pending;
}

std::optional<Endpoint> StripedChannel::endpoint_of(size_t rail, Endpoint peer,
                                                    ConstBytes address) try {
    const auto [entry, fresh] = endpoints_.try_emplace({rail, peer});
    if (fresh && !rails_[rail]->connect(address, entry->second)) {
        endpoints_.erase(entry);
        return std::nullopt;
    }
    return entry->second;
} catch (const std::bad_alloc&) {
    return std::nullopt;
}

StripedChannel::Stripe* StripedChannel::stripe_of(Token token) {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(token) - reinterpret_cast<uintptr_t>(reads_.data());
    return offset < sizeof reads_ ? static_cast<Stripe*>(token) : nullptr;
}

// A rail never answers that a read is done at once.
Post StripedChannel::post(Stripe& stripe, size_t rail, Endpoint from, ConstBytes key) {
    const size_t size = std::min(stripe.rest.size(), stripe.in_frames ? frame_size_ : SIZE_MAX);
    const Post answer = rails_[rail]->remote_reads()->read(from, key, stripe.offset,
                                                           stripe.rest.first(size), &stripe);
    stripe.rail = rail;
    stripe.posted = answer == Post::pending ? size : 0;
    return answer;
}

bool StripedChannel::post_leftovers(Events& events) {
    bool worked = false;
    for (Stripe& stripe : leftovers_) {
        Read& read = *stripe.read;
        const Post answer =
            read.state == Read::State::sound ? post(stripe, 0, read.peer, read.key) : Post::failed;
        if (answer == Post::retry) {
            continue;
        }
        worked = true;
        if (answer == Post::cannot_register && !std::exchange(stripe.in_frames, true)) {
            continue;
        }
        stripe.unlink();
        if (answer != Post::pending) {
            read.state = std::max(read.state, Read::State::failed);
            close(stripe, events);
        }
    }
    return worked;
}

void StripedChannel::completed(Stripe& stripe, bool succeeded, Events& events) {
    Read& read = *stripe.read;
    const size_t size = std::exchange(stripe.posted, 0);
    if (succeeded) {
        stripe.offset += size;
        stripe.rest = stripe.rest.subspan(size);
    } else if (stripe.rail == 0) {
        read.state = Read::State::failed;
    } else {
        log_line(log::Level::warn, rails_[stripe.rail]->last_error().data(),
                 "; the first NIC reads instead");
    }
    stripe.rest.empty() || read.state != Read::State::sound ? close(stripe, events)
                                                            : leftovers_.push_back(stripe);
}

void StripedChannel::close(Stripe& stripe, Events& events) {
    Read& read = *stripe.read;
    if (--read.open_stripes == 0) {
        --users_;
        idle_.push_front(read);
        static const Text cancelled = text_of("libfabric: a read was cancelled");
        own_error_ = read.state == Read::State::cancelled ? &cancelled : nullptr;
        events.completed(read.token, read.state == Read::State::sound);
        own_error_ = nullptr;
    }
}

void StripedChannel::cancel_receive(Token token) noexcept {
    const auto read = std::ranges::find_if(
        reads_, [&](const Read& other) { return !other.linked() && other.token == token; });
    if (read == reads_.end()) {
        return first().cancel_receive(token);
    }
    read->state = Read::State::cancelled;
    for (Stripe& stripe : read->stripes) {
        if (stripe.posted != 0) {
            rails_[stripe.rail]->cancel_receive(&stripe);
        }
    }
}

bool StripedChannel::poll(Events& events) noexcept {
    const size_t count = std::exchange(has_slept_, false) || users_ > 0 ? rails_.size() : 1;
    bool worked = false;
    for (size_t rail = 0; rail < count; ++rail) {
        Listener listener(*this, events, rail == 0);
        worked |= rails_[rail]->poll(listener);
    }
    return post_leftovers(events) || worked;
}

Channel::Wait StripedChannel::arm() noexcept {
    has_slept_ = true;
    Wait all = leftovers_.empty() ? Wait::armed : Wait::timed;
    for (const auto& rail : rails_) {
        const Wait wait = rail->arm();
        if (wait == Wait::busy) {
            return wait;
        }
        all = wait == Wait::timed ? wait : all;
    }
    return all;
}

}  // namespace methane::netmod::ofi
