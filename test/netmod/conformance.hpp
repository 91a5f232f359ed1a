// What the conformance tests share: the netmod under test, and a stand-in for the core above it.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/platform/clock.hpp"
#include "ch4/netmod/netmod.hpp"

namespace methane::netmod {

using Data = std::vector<std::byte>;

// No test waits this long unless it is failing.
inline constexpr std::chrono::seconds time_limit{20};

// Opens another instance of the netmod that the command line names, or throws.
std::unique_ptr<Netmod> open_netmod(bool needs_atomics = false);
// The instance that all tests share.
Netmod& shared_netmod();

// Bytes that differ with the seed and the position.
Data pattern(size_t size, uint64_t seed);

// One post, and its own token.
struct Transfer {
    enum class State { pending, succeeded, failed, unregistered };

    [[nodiscard]] bool finished() const { return state != State::pending; }
    [[nodiscard]] bool succeeded() const { return state == State::succeeded; }

    State state = State::pending;
    Data frame;  // Overwritten as soon as the netmod gives it back.
};

// A channel and all that it has reported. It fails the test at a completion that is not due.
class Station final : Events {
public:
    explicit Station(Netmod& netmod = shared_netmod(), Purpose purpose = Purpose::messages);

    [[nodiscard]] Channel& channel() { return *channel_; }
    [[nodiscard]] bool open() const { return channel_ != nullptr; }
    void close();

    Endpoint connect(const Station& peer);
    bool poll() { return channel_->poll(*this); }

    // The station keeps all kinds of region until it closes.
    const Region& expose(Bytes memory);
    // Null if the netmod refuses.
    const Region* expose_payload(ConstBytes payload);
    void withdraw_regions() { regions_.clear(); }
    RemoteRegion& reach(Endpoint peer, const Region& region);

    // Each posts once, and returns null if the answer is retry.
    Transfer* try_send(Endpoint peer, Data frame);
    Transfer* try_bulk_send(Endpoint peer, ConstBytes from, uint64_t tag);
    Transfer* try_bulk_receive(Bytes to, uint64_t tag);
    Transfer* try_post(const std::function<Post(Token)>& post);

    [[nodiscard]] bool settled() const { return pending_.empty(); }
    [[nodiscard]] size_t failures() const { return failures_; }

    std::multiset<Data> frames;
    std::set<Endpoint> lost_peers;

private:
    void received(ConstBytes frame) noexcept override;
    void completed(Token token, bool succeeded) noexcept override;
    void disconnected(Endpoint peer) noexcept override;

    Transfer* track(Post answer);
    void finish(Transfer& transfer, bool succeeded);

    Data address_;
    std::map<Data, Endpoint> endpoints_;  // The core too connects only once to a peer.
    std::deque<Transfer> transfers_;
    std::set<Token> pending_;
    size_t failures_ = 0;
    std::unique_ptr<Channel> channel_;  // The buffers outlive it, and the regions do not.
    std::vector<std::unique_ptr<Region>> regions_;
    std::vector<std::unique_ptr<RemoteRegion>> remote_regions_;
};

// Calls `step` until it returns true. Throws, and so ends the test, at the time limit.
void repeat_until(const std::function<bool()>& step);

bool becomes_readable(Station& station, std::chrono::milliseconds within);
// Waits as the core does, but never spins, so that one lost wake-up fails the test.
void sleep_until(Station& station, const std::function<bool()>& condition);
// The core does not sleep on the descriptor while it has a post to repeat.
void post_alone(Station& station, const std::function<Transfer*()>& post);

// Fails the test if anything is printed during its life.
class Silence {
public:
    Silence();
    Silence(const Silence&) = delete;
    Silence& operator=(const Silence&) = delete;
    ~Silence();
};

// Two stations that have not yet met, and any more that a test adds.
class Conformance : public testing::Test {
protected:
    explicit Conformance(Purpose purpose = Purpose::messages) : purpose_(purpose) {}
    void TearDown() override;

    Station& add_station(Netmod& netmod = shared_netmod()) {
        return stations_.emplace_back(netmod, purpose_);
    }
    // Memory that outlives the channels, even if a test ends early.
    Data& keep(Data data) { return buffers_.emplace_back(std::move(data)); }

    // These poll every open station while they wait.
    void poll_until(const std::function<bool()>& condition);
    void poll_for(Duration time);
    Transfer& insist(const std::function<Transfer*()>& post);
    Transfer& send(Station& from, Endpoint to, const Data& frame);
    Transfer& bulk_send(Station& from, Endpoint to, ConstBytes payload, uint64_t tag);
    Transfer& bulk_receive(Station& at, Bytes to, uint64_t tag);
    Transfer& read(Station& at, Endpoint from, ConstBytes key, uint64_t offset, Bytes to);
    // Starts a long transfer in whichever way the channels have. Returns the receiver's post.
    Transfer& start_transfer(Station& from, Endpoint to_receiver, Station& receiver,
                             ConstBytes payload, Bytes target);
    // Connects, and gets one frame across, which it then forgets.
    Endpoint introduce(Station& from, Station& to);
    // Waits for these frames and for all completions, then makes sure that nothing else comes.
    void expect_delivery(Station& at, const std::multiset<Data>& frames);

private:
    const Purpose purpose_;
    std::deque<Data> buffers_;
    std::deque<Station> stations_;

protected:
    const Limits limits = shared_netmod().limits();
    Station& alice = add_station();
    Station& bob = add_station();
};

}  // namespace methane::netmod
