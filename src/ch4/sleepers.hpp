// The threads of this process that have gone to sleep in a wait, and how other threads wake them.
#pragma once

#include <atomic>

#include "base/futex.hpp"
#include "ch4/shm/posix/node.hpp"

namespace methane {

// One sleeper at a time, the poller, sleeps on the doorbell. The others follow it: they sleep until
// another thread has news, or the poller wakes and gives up its role.
class Sleepers {
public:
    // A thread's time among the sleepers. It looks for work once more before it really sleeps, and
    // takes each VCI's lock to do so: a thread that holds one later therefore counts it.
    class Stay {
    public:
        explicit Stay(Sleepers& sleepers) : sleepers_(sleepers) {
            sleepers.count_.fetch_add(1);
            seen_ = sleepers.news_.load();
            poller_ = !sleepers.has_poller_.exchange(true);
        }
        Stay(const Stay&) = delete;
        Stay& operator=(const Stay&) = delete;
        ~Stay() {
            if (poller_) {
                sleepers_.has_poller_.store(false);
            }
            if (sleepers_.count_.fetch_sub(1) > 1 && poller_) {
                sleepers_.wake_followers();
            }
        }

        [[nodiscard]] bool poller() const { return poller_; }
        void follow(Duration limit) const { futex_wait(sleepers_.news_, seen_, limit); }

    private:
        Sleepers& sleepers_;
        uint32_t seen_;
        bool poller_;
    };

    explicit Sleepers(const shm::Node& node) : node_(node) {}

    // Called under a VCI's lock, or after a sequentially consistent store of the news.
    [[nodiscard]] bool any() const { return count_.load() != 0; }

    void wake_all() {
        wake_followers();
        node_.wake(node_.rank(node_.self()));
    }

private:
    void wake_followers() {
        news_.fetch_add(1);
        futex_wake_all(news_);
    }

    const shm::Node& node_;
    std::atomic<uint32_t> count_{0};
    std::atomic<uint32_t> news_{0};
    std::atomic<bool> has_poller_{false};
};

}  // namespace methane
