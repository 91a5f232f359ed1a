#include "ch4/bootstrap/card_request.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "ch4/failure/connections.hpp"
#include "ch4/failure/ip_address.hpp"

namespace methane {
namespace {

constexpr auto other_process = "it has ended, and another process listens at its address";

}  // namespace

bool CardRequest::advance() {
    while (!card_ && failure_.empty()) {
        if (!(!socket_.valid() ? connect() : !unsent_.empty() ? send() : receive())) {
            return false;
        }
    }
    return true;
}

const BusinessCard& CardRequest::card() const {
    if (!card_) {
        throw_error(METHANE_BAD_PORT, "cannot fetch the network address of the port's owner: " +
                                          (failure_.empty() ? "no answer in time" : failure_));
    }
    return *card_;
}

bool CardRequest::connect() {
    std::optional<failure::IpAddress> to = failure::IpAddress::decode(known_.detector);
    if (!to) {
        return fail("the name does not say where to ask");
    }
    ++attempts_;
    const failure::Packet request{.key = known_.key, .kind = failure::Packet::Kind::card};
    const ConstBytes bytes = bytes_of(request).first(request.size_on_wire());
    unsent_.assign(bytes.begin(), bytes.end());
    answer_.clear();
    socket_ = PrivateDescriptor([&] {
        return socket(to->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    });
    if (!socket_.valid()) {
        return fail(std::generic_category().message(errno));
    }
    // A spawned job waits without a limit. A stopped owner is waited for, but not a silent host.
    const auto set = [&](int level, int option, int value) {
        setsockopt(socket_.get(), level, option, &value, sizeof value);
    };
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
    return ::connect(socket_.get(), to->generic(), to->size) == 0 || errno == EINPROGRESS ||
           fail_or_retry(errno);
}

bool CardRequest::send() {
    const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0) {
        return errno != EAGAIN && fail_or_retry(errno);
    }
    unsent_.erase(unsent_.begin(), unsent_.begin() + sent);
    return true;
}

bool CardRequest::receive() {
    std::array<std::byte, 1024> room{};
    const ssize_t size = recv(socket_.get(), room.data(), room.size(), 0);
    if (size <= 0) {
        return size == 0 ? fail_or_retry(ECONNRESET) : errno != EAGAIN && fail_or_retry(errno);
    }
    append(answer_, ConstBytes(room).first(size));
    return take_answer();
}

bool CardRequest::take_answer() {
    ConstBytes rest = answer_;
    uint32_t size = 0;
    if (!take(rest, size) || (size <= UINT16_MAX && rest.size() < size)) {
        return true;
    }
    std::optional<BusinessCard> card = BusinessCard::decode(rest);
    if (!card || card->name != known_.name || card->key != known_.key || card->address.empty()) {
        return fail(other_process);
    }
    card_ = std::move(card);
    return true;
}

bool CardRequest::fail(std::string reason) {
    failure_ = std::move(reason);
    return true;
}

// A detector hangs up on a wrong key, but also on the slowest of many callers.
bool CardRequest::fail_or_retry(int error) {
    constexpr unsigned max_attempts = 8;
    if (error != ECONNRESET && error != EPIPE) {
        return fail(std::generic_category().message(error) +
                    ". It has ended, or TCP does not reach it (see METHANE_DETECTOR_INTERFACE)");
    }
    socket_ = {};
    return attempts_ < max_attempts || fail(other_process);
}

}  // namespace methane
