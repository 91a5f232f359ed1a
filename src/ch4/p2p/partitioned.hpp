// Partitioned sends and receives, made of ordinary messages.
//
// The sender's first message matches the pair, once and in order, and says how the data is cut.
// Each round then moves one message for each batch of partitions, as soon as the batch is ready.
#pragma once

#include <deque>
#include <vector>

#include "ch4/p2p/messenger.hpp"
#include "ch4/p2p/revocation.hpp"

namespace methane {

// The lock of its messenger's VCI guards it.
class Partitioned final : Continuation {
public:
    // Runs at the end of each round, under that lock.
    using RoundDone = void (*)(void* owner, const Outcome* outcome);

    struct Plan {
        bool sending;
        Buffer buffer;
        int partitions;
        int rank;  // The peer's.
        PeerId peer;
        Envelope first;  // Of the first message.
        uint32_t batch_context;
        const Revocation* revocation;  // Lasts until `release`.
        RoundDone round_done;
        void* owner;
    };

    // It deletes itself after `release`, once none of its messages is pending.
    static Partitioned& create(Messenger& messenger, const Plan& plan);
    void release();

    void start();
    // Returns false, and marks nothing, if the partition was ready already.
    [[nodiscard]] bool mark_ready(int partition);
    [[nodiscard]] bool arrived(int partition);

private:
    static constexpr uint32_t max_batches = 64;

    struct Cut {
        uint64_t batch_size;
        uint32_t batches;
        int32_t first_tag;
    };
    struct Part {
        Request request{completed};  // First, so that its completion can find the rest.
        Partitioned* whole;
        int unready = 0;  // Partitions, at the sender.
        bool pending = false;
    };

    Partitioned(Messenger& messenger, const Plan& plan);
    ~Partitioned() = default;

    static void completed(methane_request* request, const Outcome* outcome);
    void resume() override;
    void launch(Part& part, const Buffer& buffer, const Envelope& envelope);
    void launch_batch(uint32_t batch);
    void post_receives();
    void finish_round();

    Messenger& messenger_;
    const Plan plan_;
    Cut cut_{};
    int partitions_per_batch_ = 1;
    Part setup_;
    std::deque<Part> batches_;
    std::vector<bool> ready_;
    uint32_t unfinished_ = 0;  // Batches of this round.
    uint32_t in_flight_ = 0;   // Requests that the messenger holds.
    bool awaits_cut_ = false;  // A receive that has started before the sender's first message.
    bool released_ = false;
    Outcome outcome_{};
};

}  // namespace methane
