// The progress thread, which keeps the VCIs and the active-message lane moving while the program
// computes.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "ch4/comm/vci.hpp"
#include "ch4/progress/progress_source.hpp"

namespace methane {

// It starts when first needed. Below MPI_THREAD_MULTIPLE the host's locks are off, so its work may
// never call the host.
//
// The VCIs get a round on a timer, since the program is usually back in time to do that work
// itself. A source has peers waiting for its answers, so the thread sleeps on its doorbell and
// descriptor between rounds. While the program polls the source too, it keeps out of the way.
class ProgressThread final : Doorbell {
public:
    ProgressThread(const shm::Node& node, std::function<ServiceResult()> round)
        : sleep_flag_(node.rank(node.self()).progress_thread_sleep),
          node_(node),
          round_(std::move(round)) {}
    ~ProgressThread() { stop(); }

    // Has a round made about every millisecond until the work is finished. If there can be no
    // thread, that work waits for the program's next call. While the program keeps finishing the
    // work that is not urgent by itself, the rounds for that thin out.
    void call(Urgent urgent = Urgent::yes);
    // From now on rounds are also made a few times a second without a call.
    void call_periodically();
    // From now on the source is served too, which must last until `stop`. Throws if it cannot be.
    void serve(ProgressSource& source);
    // For good.
    void stop();

private:
    // Of the rounds. While it is resting, the next is too far off for urgent work.
    enum class State : uint8_t { idle, resting, working, called, stopping };

    void start_locked();
    void ring() const override { socket_.ring(socket_.name()); }
    void run();
    void make_round_if_due();
    void plan_next_round(ServiceResult result);
    void take_calls();
    void serve_or_sleep(ProgressSource& source);
    void sleep_on(ProgressSource& source);
    [[nodiscard]] Duration before_round(Duration limit) const;

    shm::SleepFlag& sleep_flag_;
    const shm::Node& node_;
    const std::function<ServiceResult()> round_;
    std::atomic<State> state_{State::idle};
    std::atomic<bool> told_{false};  // Of work that is not urgent, since the last look.
    std::atomic<bool> periodic_{false};
    std::atomic<ProgressSource*> source_{nullptr};
    SyncObject sync_{*this};  // Fired after a change that cannot wait for the next round.
    std::mutex starting_;     // Guards the next two, until there is a source.
    shm::Socket socket_;
    std::thread thread_;

    // The rest is the thread's own.
    Clock::time_point round_due_ = Clock::time_point::max();
    Duration pause_{};
    Duration attended_pause_{};
    int finished_rounds_ = 0;  // In a row.
    ProgressSource::Activity last_activity_{};
    Clock::time_point last_look_;
    Clock::time_point next_look_;
    Clock::time_point quiet_since_;  // When it last saw that something had come for the source.
};

}  // namespace methane
