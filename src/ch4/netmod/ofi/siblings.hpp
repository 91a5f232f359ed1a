// Keeps the ports of one process open until its last channel has closed.
//
// The shm provider reaches an endpoint of its own process through that endpoint's own mapping, and
// crashes once the mapping is gone. A port that is kept is never polled, so it touches no buffer.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "ch4/netmod/ofi/port.hpp"

namespace methane::netmod::ofi {

class Siblings {
public:
    // The set that every open channel shares.
    static std::shared_ptr<Siblings> join() {
        static std::mutex mutex;
        static std::weak_ptr<Siblings> current;
        const std::lock_guard guard(mutex);
        std::shared_ptr<Siblings> siblings = current.lock();
        if (siblings == nullptr) {
            current = siblings = std::make_shared<Siblings>();
        }
        return siblings;
    }

    void keep(Port&& port) {
        const std::lock_guard guard(mutex_);
        ports_.push_back(std::move(port));
    }

private:
    std::mutex mutex_;
    std::list<Port> ports_;
};

}  // namespace methane::netmod::ofi
