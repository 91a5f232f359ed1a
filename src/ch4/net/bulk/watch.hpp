// Keeps the progress thread at hand for as long as bulk transfers may need it.
#pragma once

#include "ch4/net/retry_queue.hpp"

namespace methane::net {

// A netmod moves only a socket's worth at each poll, and does not call that progress. So the thread
// stays while a transfer is queued or pending, and two rounds longer, for the next of a series.
class BulkWatch {
public:
    BulkWatch(Context& context, RetryQueue& queue) : context_(context), queue_(queue) {}

    void transfer_began() {
        if (rounds_left_.exchange(2) == 0) {
            context_.setup.call_progress_thread();
        }
    }
    // A receiver may need this side's help. The thread waits a few seconds for that, and then
    // leaves it to its periodic rounds, so that a sender whose receiver is late can sleep.
    void payload_announced() {
        constexpr unsigned rounds_for_an_answer = 160;
        answer_rounds_left_ = rounds_for_an_answer;
        transfer_began();
    }

    // Any thread may ask, without the lock.
    [[nodiscard]] bool needs_progress() const { return rounds_left_.load() != 0; }
    void count_round(bool awaits_answer) {
        answer_rounds_left_ =
            awaits_answer && answer_rounds_left_ != 0 ? answer_rounds_left_ - 1 : 0;
        if (needs_progress() && answer_rounds_left_ == 0 && queue_.busy().empty() &&
            !any_pending(false)) {
            --rounds_left_;
        }
    }

    // Whether the channel holds no send, receive or read that can still end.
    bool ended() { return !any_pending(true); }

private:
    // A pre-posted send has no follower until its receiver has answered.
    bool any_pending(bool also_unanswered) {
        using enum Posting::Kind;
        for (const Posting& posting : queue_.pending()) {
            const bool counts = posting.kind == preposted_send
                                    ? also_unanswered || posting.follower != nullptr
                                    : posting.kind != frame && posting.kind != one_sided;
            if (counts && !posting.link->broken()) {
                return true;
            }
        }
        return false;
    }

    Context& context_;
    RetryQueue& queue_;
    std::atomic<uint8_t> rounds_left_{0};
    unsigned answer_rounds_left_ = 0;
};

}  // namespace methane::net
