#include "ch4/failure/tcp_connections.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>

#include "base/log.hpp"
#include "base/platform/descriptor.hpp"
#include "ch4/failure/ip_address.hpp"

namespace methane::failure {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// An accepted socket has these options from the listening one.
PrivateDescriptor new_socket(const IpAddress& address) {
    PrivateDescriptor opened(
        [&] { return socket(address.storage.ss_family, SOCK_STREAM | socket_flags, 0); });
    const auto set = [&](int level, int option, int value) {
        setsockopt(opened.get(), level, option, &value, sizeof value);
    };
    if (opened.valid()) {
        set(IPPROTO_TCP, TCP_NODELAY, 1);
        set(SOL_SOCKET, SO_KEEPALIVE, 1);
        set(IPPROTO_TCP, TCP_KEEPIDLE, Connections::silence_seconds / 2);
        set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
        set(IPPROTO_TCP, TCP_USER_TIMEOUT, Connections::silence_seconds * 1000);
    }
    return opened;
}

bool was_closed(int error) { return error == 0 || error == ECONNRESET || error == EPIPE; }

}  // namespace

TcpConnections::TcpConnections(const std::string& interface) {
    constexpr auto purpose = "open the failure detector's socket (see METHANE_DETECTOR_INTERFACE)";
    std::optional<IpAddress> address = IpAddress::of_interface(interface);
    if (!address) {
        throw_error(METHANE_SYSTEM,
                    "the failure detector finds no IP address on " +
                        (interface.empty() ? "any interface" : "the interface " + interface) +
                        " (see METHANE_DETECTOR_INTERFACE)");
    }
    listener_ = new_socket(*address);
    if (!listener_.valid()) {
        throw_errno(purpose, "socket");
    }
    if (bind(listener_.get(), address->generic(), address->size) != 0) {
        throw_errno(purpose, "bind");
    }
    // The kernel keeps all callers waiting while this process is stopped, up to its own limit.
    if (::listen(listener_.get(), INT32_MAX) != 0 ||
        getsockname(listener_.get(), address->generic(), &address->size) != 0) {
        throw_errno(purpose, "listen");
    }
    address_ = address->encode();
}

void TcpConnections::offer_card(uint64_t key, ConstBytes card) {
    std::vector<std::byte> answer;
    append(answer, bytes_of(static_cast<uint32_t>(card.size())));
    append(answer, card);
    card_key_ = key;
    card_answer_ = std::move(answer);
}

std::optional<ConnectionId> TcpConnections::connect(ConstBytes address) {
    std::optional<IpAddress> to = IpAddress::decode(address);
    Socket socket{to ? new_socket(*to) : PrivateDescriptor(), true};
    if (!socket.descriptor.valid()) {
        return std::nullopt;
    }
    if (::connect(socket.descriptor.get(), to->generic(), to->size) != 0 && errno != EINPROGRESS) {
        socket.error = errno;
    }
    if (socket.error == EADDRNOTAVAIL) {
        return std::nullopt;  // This host has no port left.
    }
    sockets_.emplace(next_id_, std::move(socket));
    return next_id_++;
}

void TcpConnections::send(ConnectionId id, const Packet& packet) {
    Socket& socket = sockets_.at(id);
    append(socket.unsent, bytes_of(packet).first(packet.size_on_wire()));
    flush(socket);
}

// A failure shows when the socket is next read, after what has come on it.
void TcpConnections::flush(Socket& socket) {
    std::vector<std::byte>& unsent = socket.unsent;
    const ssize_t sent =
        ::send(socket.descriptor.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
    unsent.erase(unsent.begin(), unsent.begin() + std::max<ssize_t>(sent, 0));
}

void TcpConnections::wait(std::unique_lock<std::mutex>& lock, Clock::time_point until,
                          Events& events) {
    const Clock::time_point now = Clock::now();
    std::vector<pollfd> sources;
    std::vector<ConnectionId> ids;
    for (const auto& [id, socket] : sockets_) {
        const bool writes = socket.connecting || !socket.unsent.empty();
        sources.push_back(
            {socket.descriptor.get(), static_cast<short>(POLLIN | (writes ? POLLOUT : 0)), 0});
        ids.push_back(id);
    }
    sources.push_back({listener_.get(), static_cast<short>(now >= next_accept_ ? POLLIN : 0), 0});
    const timespec timeout = to_timespec(std::max<Duration>(until - now, {}));
    lock.unlock();
    ppoll(sources.data(), sources.size(), &timeout, nullptr);
    lock.lock();

    for (size_t index = 0; index < ids.size(); ++index) {
        const auto found = sockets_.find(ids[index]);
        if (found == sockets_.end() || sources[index].revents == 0) {
            continue;
        }
        if (found->second.connecting) {
            finish_connecting(ids[index], events);
        } else if (!found->second.unsent.empty()) {
            flush(found->second);
        }
        receive(ids[index], events);
    }
    if ((sources.back().revents & POLLIN) != 0 && !accept(events)) {
        next_accept_ = until;
    }
}

// One is not enough: UCX gives up its listening socket when it cannot accept a connection.
bool TcpConnections::has_free_descriptors() const {
    const Descriptor first(eventfd(0, EFD_CLOEXEC));
    return first.valid() && Descriptor(eventfd(0, EFD_CLOEXEC)).valid();
}

void TcpConnections::interrupt() { shutdown(listener_.get(), SHUT_RDWR); }

bool TcpConnections::accept(Events& events) {
    PrivateDescriptor accepted(
        [&] { return accept4(listener_.get(), nullptr, nullptr, socket_flags); });
    if (!accepted.valid()) {
        if (errno == EMFILE || errno == ENFILE) {
            events.cannot_accept();
        }
        return false;
    }
    sockets_.emplace(next_id_, Socket{std::move(accepted)});
    events.accepted(next_id_++);
    return true;
}

void TcpConnections::finish_connecting(ConnectionId id, Events& events) {
    Socket& socket = sockets_.at(id);
    if (socklen_t size = sizeof socket.error; socket.error == 0) {
        getsockopt(socket.descriptor.get(), SOL_SOCKET, SO_ERROR, &socket.error, &size);
    }
    // One that has been closed already was up for a moment.
    if (was_closed(socket.error)) {
        socket.connecting = false;
        events.connected(id);
    } else {
        end(id, socket.error, events);
    }
}

// Any event may close the connection.
void TcpConnections::receive(ConnectionId id, Events& events) {
    for (auto found = sockets_.find(id); found != sockets_.end(); found = sockets_.find(id)) {
        Socket& socket = found->second;
        Packet& packet = socket.incoming;
        const Bytes room =
            writable_bytes_of(packet).first(packet.size_on_wire()).subspan(socket.arrived);
        const ssize_t size = recv(socket.descriptor.get(), room.data(), room.size(), 0);
        if (size < 0 && errno == EAGAIN) {
            return;
        }
        if (size <= 0) {
            // On a connection that was up, a refusal is a firewall's word, not the kernel's.
            end(id, size == 0 ? 0 : errno == ECONNREFUSED ? EHOSTUNREACH : errno, events);
        } else if ((socket.arrived += size) == packet.size_on_wire()) {
            socket.arrived = 0;
            const Packet whole = std::exchange(packet, {});
            if (whole.kind == Packet::Kind::card && whole.key == card_key_ &&
                !card_answer_.empty() && socket.unsent.empty()) {
                socket.unsent = card_answer_;
                flush(socket);
            } else {
                events.received(id, whole);
            }
        }
    }
}

void TcpConnections::end(ConnectionId id, int error, Events& events) {
    METHANE_LOG(failure, debug, "connection %" PRIu64 " has ended, with errno %d", id, error);
    sockets_.erase(id);
    events.ended(id, error == ECONNREFUSED ? Ending::refused
                     : was_closed(error)   ? Ending::closed
                                           : Ending::silent);
}

}  // namespace methane::failure
