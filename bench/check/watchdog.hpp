// Holds each step to its time limit, from a thread of its own, wherever the main one is stuck.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace methane::tools::check {

class StepWatchdog {
public:
    // `expired` ends the process. The other calls wait while it runs.
    StepWatchdog(std::chrono::seconds limit, std::function<void()> expired)
        : limit_(limit), expired_(std::move(expired)) {}
    StepWatchdog(const StepWatchdog&) = delete;
    StepWatchdog& operator=(const StepWatchdog&) = delete;
    ~StepWatchdog() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        stopped_.notify_one();
        thread_.join();
    }

    void restart() {
        const std::lock_guard lock(mutex_);
        deadline_ = std::chrono::steady_clock::now() + limit_;
    }

private:
    void watch() {
        std::unique_lock lock(mutex_);
        while (!stopping_) {
            if (std::chrono::steady_clock::now() >= deadline_) {
                expired_();
            }
            stopped_.wait_until(lock, deadline_);
        }
    }

    const std::chrono::seconds limit_;
    const std::function<void()> expired_;
    std::mutex mutex_;  // Guards the next two.
    bool stopping_ = false;
    std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + limit_;
    std::condition_variable stopped_;
    std::thread thread_{[this] { watch(); }};
};

}  // namespace methane::tools::check
