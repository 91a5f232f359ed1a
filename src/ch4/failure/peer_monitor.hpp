// What one connection tells of the process at its other end: that it runs, is stopped, has ended,
// or is on a host that does not answer.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "base/platform/clock.hpp"
#include "ch4/business_card.hpp"
#include "ch4/failure/connections.hpp"

namespace methane::failure {

// Time is counted in ticks, so none passes while this process is itself stopped.
using Ticks = uint32_t;
inline constexpr Duration tick_length = std::chrono::milliseconds(500);

constexpr Ticks ticks_in(Duration duration) { return static_cast<Ticks>(duration / tick_length); }

// A connection that ends proves nothing, and is made again. Only the new one's refusal shows that
// the process has ended, and only a long run of unanswered ones that its host is gone.
class PeerMonitor {
public:
    enum class State {
        unconnected,
        connecting,
        connected,
        refused,
        unmonitored,  // It has never been reached, so a firewall or a wrong address may be why.
    };

    [[nodiscard]] State state() const { return state_; }
    // Whether a refusal or a silence is the peer's doing, and not that of the path to it.
    [[nodiscard]] bool path_works() const { return path_works_; }
    [[nodiscard]] bool heard() const { return heard_; }
    [[nodiscard]] Ticks silence() const { return silence_; }

    // Whether the process should have answered a ping by now.
    [[nodiscard]] bool overdue() const { return quiet_ >= (heard_ ? answer_time : first_answer); }
    [[nodiscard]] bool runs() const { return state_ == State::connected && heard_ && !overdue(); }
    // Quicker to say so than `runs` is, and says so until the first connection has had its chance.
    [[nodiscard]] bool may_be_stopped() const {
        return state_ == State::connected ? !heard_ || quiet_ >= first_answer
                                          : state_ < State::connected && !overdue();
    }

    // Returns whether that has made it overdue.
    bool tick() {
        silence_ += state_ == State::connecting || unanswered_ ? 1 : 0;
        return ++quiet_ == (heard_ ? answer_time : first_answer);
    }
    // Whether it may connect again before the next tick, which it may once.
    bool hurry(Ticks now) { return std::exchange(hurried_at_, now) != now; }
    void connecting() { state_ = State::connecting; }
    void connected() {
        state_ = State::connected;
        path_works_ = pinged_ = true;
        unanswered_ = false;
        silence_ = 0;
    }
    // A stopped process gets one ping, so its socket never fills.
    bool take_ping(bool urgent) {
        const bool due =
            state_ == State::connected && !pinged_ && (urgent || quiet_ >= between_pings);
        pinged_ |= due;
        return due;
    }
    void answered() {
        heard_ = true;
        pinged_ = false;
        quiet_ = 0;
    }
    void ended(Connections::Ending ending) {
        unanswered_ = ending == Connections::Ending::silent;
        if (unanswered_ && state_ == State::connected) {
            // The kernel has counted from the ping, if there was one.
            constexpr Ticks counted = ticks_in(std::chrono::seconds(Connections::silence_seconds));
            silence_ = std::clamp(quiet_, counted, counted + between_pings);
        }
        state_ = ending == Connections::Ending::refused ? State::refused : State::unconnected;
    }
    void give_up() { state_ = State::unmonitored; }
    // Others of its world have been reached, so it should be within reach too.
    void assume_reachable() {
        path_works_ = true;
        state_ = state_ == State::unmonitored ? State::unconnected : state_;
    }

    // The heartbeat protocol's.
    std::optional<BusinessCard> card;
    std::optional<ConnectionId> connection;
    Ticks wanted_until = 0;
    Ticks asked_until = 0;  // On behalf of a netmod that waits for it.

private:
    static constexpr Ticks between_pings = 2;
    static constexpr Ticks answer_time = 6;
    static constexpr Ticks first_answer = 2;

    State state_ = State::unconnected;
    Ticks quiet_ = 0;    // Since the process last answered.
    Ticks silence_ = 0;  // Since its kernel did.
    std::optional<Ticks> hurried_at_;
    bool path_works_ = false;
    bool heard_ = false;
    bool pinged_ = false;
    bool unanswered_ = false;  // The last connection ended in silence.
};

}  // namespace methane::failure
