// Makes one watch out of those of two channels, for a sleeper that has room for only one.
#pragma once

#include <sys/epoll.h>

#include "base/platform/descriptor.hpp"
#include "ch4/net/sleep.hpp"

namespace methane::am {

class WatchPair {
public:
    // Always for the same two channels.
    net::Watch join(const net::Watch& one, const net::Watch& other) {
        using enum netmod::Channel::Wait;
        if (one.wait == busy || other.wait == busy) {
            return {busy};
        }
        if (one.descriptor < 0 || other.descriptor < 0 || !open(one.descriptor, other.descriptor)) {
            return {timed};
        }
        return {one.wait == timed ? timed : other.wait, set_.get(),
                one.has_pending || other.has_pending};
    }

private:
    bool open(int one, int other) {
        if (!set_.valid()) {
            Descriptor set(epoll_create1(EPOLL_CLOEXEC));
            epoll_event readable{.events = EPOLLIN, .data = {}};
            if (set.valid() && epoll_ctl(set.get(), EPOLL_CTL_ADD, one, &readable) == 0 &&
                epoll_ctl(set.get(), EPOLL_CTL_ADD, other, &readable) == 0) {
                set_ = std::move(set);
            }
        }
        return set_.valid();
    }

    Descriptor set_;
};

}  // namespace methane::am
