#include "conformance.hpp"

#include <poll.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "base/hash.hpp"

namespace methane::netmod {

Data pattern(size_t size, uint64_t seed) {
    Data data(size);
    for (size_t at = 0; at < size; at += sizeof seed) {
        const uint64_t word = mix(seed, at);
        std::memcpy(&data[at], &word, std::min(sizeof word, size - at));
    }
    return data;
}

void repeat_until(const std::function<bool()>& step) {
    const auto deadline = Clock::now() + time_limit;
    while (!step()) {
        if (Clock::now() > deadline) {
            throw std::runtime_error("the netmod makes no progress");
        }
    }
}

bool becomes_readable(Station& station, std::chrono::milliseconds within) {
    pollfd watch{station.channel().descriptor(), POLLIN, 0};
    return ::poll(&watch, 1, static_cast<int>(within.count())) == 1;
}

void sleep_until(Station& station, const std::function<bool()>& condition) {
    repeat_until([&] {
        if (condition()) {
            return true;
        }
        const Channel::Wait wait = station.channel().arm();
        if (wait == Channel::Wait::armed) {
            EXPECT_TRUE(becomes_readable(station, time_limit)) << "a wake-up was lost";
        } else if (wait == Channel::Wait::timed) {
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
        station.poll();
        return condition();
    });
}

void post_alone(Station& station, const std::function<Transfer*()>& post) {
    repeat_until([&] {
        if (post() != nullptr) {
            return true;
        }
        station.poll();
        std::this_thread::yield();
        return false;
    });
}

Silence::Silence() {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
}

Silence::~Silence() {
    const std::string output = testing::internal::GetCapturedStdout();
    EXPECT_EQ(output + testing::internal::GetCapturedStderr(), "");
}

Station::Station(Netmod& netmod, Purpose purpose) {
    Text error{};
    channel_.reset(netmod.open_channel(purpose, error));
    if (!open()) {
        throw std::runtime_error(error.data());
    }
    address_.assign(channel_->address().begin(), channel_->address().end());
}

void Station::close() {
    remote_regions_.clear();
    regions_.clear();
    channel_.reset();
}

const Region& Station::expose(Bytes memory) {
    const auto& region = regions_.emplace_back(channel_->one_sided()->expose(memory));
    if (region == nullptr) {
        throw std::runtime_error(channel_->last_error().data());
    }
    EXPECT_LE(region->key().size(), max_key);
    return *region;
}

const Region* Station::expose_payload(ConstBytes payload) {
    const auto& region = regions_.emplace_back(channel_->remote_reads()->expose_payload(payload));
    if (region == nullptr) {
        EXPECT_STRNE(channel_->last_error().data(), "") << "a refusal has no reason";
    } else {
        EXPECT_LT(region->key().size() - 1, max_key);
    }
    return region.get();
}

RemoteRegion& Station::reach(Endpoint peer, const Region& region) {
    Data key(region.key().begin(), region.key().end());
    const auto& remote = remote_regions_.emplace_back(channel_->one_sided()->reach(peer, key));
    if (remote == nullptr) {
        throw std::runtime_error(channel_->last_error().data());
    }
    std::ranges::fill(key, std::byte{0});
    return *remote;
}

Endpoint Station::connect(const Station& peer) {
    if (const auto known = endpoints_.find(peer.address_); known != endpoints_.end()) {
        return known->second;
    }
    Data address = peer.address_;
    Endpoint endpoint = 0;
    if (!channel_->connect(address, endpoint)) {
        throw std::runtime_error(channel_->last_error().data());
    }
    std::ranges::fill(address, std::byte{0});  // The channel may not rely on it any longer.
    return endpoints_[peer.address_] = endpoint;
}

Transfer* Station::try_send(Endpoint peer, Data frame) {
    Transfer& transfer = transfers_.emplace_back();
    transfer.frame = std::move(frame);
    return track(channel_->send(peer, transfer.frame, &transfer));
}

Transfer* Station::try_bulk_send(Endpoint peer, ConstBytes from, uint64_t tag) {
    return track(channel_->bulk_send(peer, from, tag, &transfers_.emplace_back()));
}

Transfer* Station::try_bulk_receive(Bytes to, uint64_t tag) {
    return track(channel_->bulk_receive(to, tag, &transfers_.emplace_back()));
}

Transfer* Station::try_post(const std::function<Post(Token)>& post) {
    return track(post(&transfers_.emplace_back()));
}

// Takes the answer to the newest transfer.
Transfer* Station::track(Post answer) {
    Transfer& transfer = transfers_.back();
    if (answer == Post::retry) {
        transfers_.pop_back();
        return nullptr;
    }
    if (answer == Post::pending) {
        pending_.insert(&transfer);
    } else if (answer == Post::cannot_register) {
        transfer.state = Transfer::State::unregistered;
        EXPECT_STRNE(channel_->last_error().data(), "") << "a refusal has no reason";
    } else {
        finish(transfer, answer == Post::done);
    }
    return &transfer;
}

void Station::finish(Transfer& transfer, bool succeeded) {
    transfer.state = succeeded ? Transfer::State::succeeded : Transfer::State::failed;
    std::ranges::fill(transfer.frame, std::byte{0xee});
    if (!succeeded) {
        ++failures_;
        EXPECT_STRNE(channel_->last_error().data(), "") << "a failure has no reason";
    }
}

void Station::received(ConstBytes frame) noexcept { frames.emplace(frame.begin(), frame.end()); }

void Station::completed(Token token, bool succeeded) noexcept {
    ASSERT_EQ(pending_.erase(token), 1U) << "a completion for a post that is not pending";
    finish(*static_cast<Transfer*>(token), succeeded);
}

void Station::disconnected(Endpoint peer) noexcept { lost_peers.insert(peer); }

// All channels close at once, as at the end of a job.
void Conformance::TearDown() {
    std::vector<std::jthread> closers;
    closers.reserve(stations_.size());
    for (Station& station : stations_) {
        closers.emplace_back(&Station::close, &station);
    }
}

void Conformance::poll_until(const std::function<bool()>& condition) {
    repeat_until([&] {
        if (condition()) {
            return true;
        }
        for (Station& station : stations_) {
            if (station.open()) {
                station.poll();
            }
        }
        return false;
    });
}

void Conformance::poll_for(Duration time) {
    poll_until([end = Clock::now() + time] { return Clock::now() > end; });
}

Transfer& Conformance::insist(const std::function<Transfer*()>& post) {
    Transfer* transfer = nullptr;
    poll_until([&] { return (transfer = post()) != nullptr; });
    return *transfer;
}

Transfer& Conformance::send(Station& from, Endpoint to, const Data& frame) {
    return insist([&] { return from.try_send(to, frame); });
}

Transfer& Conformance::bulk_send(Station& from, Endpoint to, ConstBytes payload, uint64_t tag) {
    return insist([&] { return from.try_bulk_send(to, payload, tag); });
}

Transfer& Conformance::bulk_receive(Station& at, Bytes to, uint64_t tag) {
    return insist([&] { return at.try_bulk_receive(to, tag); });
}

Transfer& Conformance::read(Station& at, Endpoint from, ConstBytes key, uint64_t offset, Bytes to) {
    const Data& copy = keep(Data(key.begin(), key.end()));
    RemoteReads& reads = *at.channel().remote_reads();
    return insist([&] {
        return at.try_post([&](Token token) { return reads.read(from, copy, offset, to, token); });
    });
}

Transfer& Conformance::start_transfer(Station& from, Endpoint to_receiver, Station& receiver,
                                      ConstBytes payload, Bytes target) {
    if (from.channel().remote_reads() == nullptr) {
        Transfer& receive = bulk_receive(receiver, target, 1);
        bulk_send(from, to_receiver, payload, 1);
        return receive;
    }
    const Region* region = from.expose_payload(payload);
    if (region == nullptr) {
        throw std::runtime_error(from.channel().last_error().data());
    }
    return read(receiver, receiver.connect(from), region->key(), 0, target);
}

Endpoint Conformance::introduce(Station& from, Station& to) {
    const Endpoint endpoint = from.connect(to);
    const Data greeting = pattern(24, 0);
    const Transfer& transfer = send(from, endpoint, greeting);
    poll_until([&] { return transfer.finished() && to.frames.contains(greeting); });
    to.frames.erase(greeting);
    return endpoint;
}

void Conformance::expect_delivery(Station& at, const std::multiset<Data>& frames) {
    poll_until([&] {
        return at.frames.size() >= frames.size() &&
               std::ranges::all_of(stations_, [](auto& s) { return !s.open() || s.settled(); });
    });
    poll_for(std::chrono::milliseconds(2));
    EXPECT_EQ(at.frames.size(), frames.size());
    EXPECT_TRUE(at.frames == frames) << "the frames differ from those sent";
}

}  // namespace methane::netmod
