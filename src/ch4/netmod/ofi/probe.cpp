#include "ch4/netmod/ofi/probe.hpp"

#include <poll.h>

#include <cerrno>

namespace methane::netmod::ofi {
namespace {

constexpr std::chrono::seconds answer_time{20};

}  // namespace

int Probe::check() {
    const auto now = Clock::now();
    if (socket_.valid()) {
        return listen_for_answer(now);
    }
    return now < due_ ? 0 : knock();
}

int Probe::knock() {
    due_ = Clock::now() + answer_time;
    socket_ = Descriptor(socket(peer_.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket_.valid()) {
        return judge(errno);
    }
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&peer_), size_) == 0) {
        return judge(0);
    }
    return errno == EINPROGRESS ? 0 : judge(errno);
}

int Probe::listen_for_answer(Clock::time_point now) {
    pollfd watch{socket_.get(), POLLOUT, 0};
    if (poll(&watch, 1, 0) != 1) {
        return now < due_ ? 0 : judge(ETIMEDOUT);
    }
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    return judge(error);
}

int Probe::judge(int error) {
    socket_ = Descriptor();
    pause_ *= 2;
    due_ = Clock::now() + pause_;
    answered_ |= error == 0;
    switch (error) {
        case ECONNREFUSED:
        case EHOSTUNREACH:
        case ENETUNREACH:
            return error;
        case ETIMEDOUT:  // From a peer that has answered before, silence means a full backlog.
            return answered_ ? 0 : error;
        default:  // Trouble at this end says nothing about the peer.
            return 0;
    }
}

}  // namespace methane::netmod::ofi
