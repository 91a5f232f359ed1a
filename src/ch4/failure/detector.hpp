// The failure detector. Its thread runs the heartbeat protocol over TCP, and turns the verdicts
// into losses. Until `listen`, which is for a process that has a network, it has no socket and no
// thread.
#pragma once

#include <thread>

#include "base/error.hpp"
#include "base/platform/clock.hpp"
#include "ch4/failure/lost_ranks.hpp"

namespace methane::failure {

class Heartbeat;
class TcpConnections;
struct Question;
struct Verdict;

// Any thread may use it, with any lock held.
class Detector final : public LostRanks {
public:
    struct Setup {
        std::span<const int> node_of;
        std::string interface;   // Empty for the likeliest one.
        Duration silence_limit;  // For a host to answer. Zero for none.
    };

    Detector(Directory& directory, const shm::Node* node, std::function<void()> wake);
    ~Detector();

    // Before `listen`. It runs in the detector's thread: see `Heartbeat::Setup::on_question`.
    void set_question_handler(std::function<bool(const Question&)> handler) {
        on_question_ = std::move(handler);
    }
    void listen(const Setup& setup);
    [[nodiscard]] std::vector<std::byte> address();
    // After `listen`: gives this process's card to whoever asks for it there with its key.
    void offer_card(const BusinessCard& card);
    // Begins to monitor, once every rank's business card is published and before any rank may end.
    void start();
    // The launcher may be asked for cards from now on, and the processes of other worlds that have
    // been added are monitored at once.
    void resume();
    // Puts a business card into the directory. A process of another world is monitored from then
    // on.
    PeerId add(const BusinessCard& card);
    // For a peer that owes an answer. The first calls say yes, until more is known.
    [[nodiscard]] bool may_be_stopped(PeerId peer);
    // Tells the others that this process's end is no failure.
    void leave();
    // Ends the thread, after which `wake` is called only by those who declare a loss.
    void stop();

private:
    void run();
    void tick();
    void take_verdict(PeerId peer, Verdict verdict, const std::string& host);
    [[nodiscard]] std::string words_for(PeerId peer, Verdict verdict) const;

    std::function<bool(const Question&)> on_question_;
    std::mutex mutex_;  // Guards all below.
    Setup setup_{};
    std::unique_ptr<TcpConnections> tcp_;
    std::unique_ptr<Heartbeat> heartbeat_;  // Null until it listens.
    Subscription unannounced_{*this};
    bool may_look_up_ = false;
    bool has_newcomers_ = false;
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace methane::failure
