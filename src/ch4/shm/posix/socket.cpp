#include "ch4/shm/posix/socket.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace methane::shm {
namespace {

constexpr socklen_t path_offset = offsetof(sockaddr_un, sun_path);

struct SocketAddress {
    SocketAddress() = default;
    explicit SocketAddress(const SocketName& name) : size(path_offset + name.size) {
        std::ranges::copy(name.path, local.sun_path);
    }
    sockaddr* generic() { return reinterpret_cast<sockaddr*>(&local); }

    sockaddr_un local{AF_UNIX, {}};
    socklen_t size = sizeof local;
};

// A datagram with room for one descriptor.
struct Datagram {
    Datagram(const std::byte* bytes, size_t size) : body{const_cast<std::byte*>(bytes), size} {
        header.msg_iov = &body;
        header.msg_iovlen = 1;
    }
    Datagram(const Datagram&) = delete;
    Datagram& operator=(const Datagram&) = delete;

    cmsghdr& add_control() {
        header.msg_control = control.data();
        header.msg_controllen = control.size();
        return *reinterpret_cast<cmsghdr*>(control.data());
    }

    iovec body;
    msghdr header{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

int new_socket() { return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0); }

bool knock(int from, const SocketName& to) {
    SocketAddress address(to);
    return sendto(from, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL, address.generic(), address.size) == 1;
}

}  // namespace

void Socket::open() {
    const auto require = [](bool succeeded, const char* call) {
        if (!succeeded) {
            throw_errno("open the local socket that wakes this rank", call);
        }
    };
    socket_ = PrivateDescriptor(new_socket);
    require(socket_.valid(), "socket");
    // Binding to no name makes the kernel choose one.
    SocketAddress address;
    require(bind(socket_.get(), address.generic(), path_offset) == 0, "bind");
    require(getsockname(socket_.get(), address.generic(), &address.size) == 0, "getsockname");
    name_.size = std::min<uint32_t>(address.size - path_offset, name_.path.size());
    std::copy_n(address.local.sun_path, name_.size, name_.path.begin());
    epoll_ = Descriptor(epoll_create1(EPOLL_CLOEXEC));
    require(epoll_.valid(), "epoll_create1");
    epoll_event readable{EPOLLIN, {}};
    require(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket_.get(), &readable) == 0, "epoll_ctl");
}

void Socket::send(const SocketName& to, ConstBytes bytes, const Descriptor& attached) const {
    SocketAddress address(to);
    Datagram datagram(bytes.data(), bytes.size());
    datagram.header.msg_name = address.generic();
    datagram.header.msg_namelen = address.size;
    if (attached.valid()) {
        cmsghdr& control = datagram.add_control();
        control.cmsg_len = CMSG_LEN(sizeof(int));
        control.cmsg_level = SOL_SOCKET;
        control.cmsg_type = SCM_RIGHTS;
        const int number = attached.get();
        std::memcpy(CMSG_DATA(&control), &number, sizeof number);
    }
    while (sendmsg(socket_.get(), &datagram.header, MSG_NOSIGNAL) < 0) {
        // Descriptors in flight count against the sender's limit until they are received.
        if (errno != EINTR && errno != ETOOMANYREFS) {
            throw_errno("reach another rank of this node (they must share a network namespace)",
                        "sendmsg");
        }
        std::this_thread::yield();
    }
}

Descriptor Socket::receive(Bytes bytes) const {
    for (;;) {
        Datagram datagram(bytes.data(), bytes.size());
        cmsghdr& control = datagram.add_control();
        const ssize_t size = recvmsg(socket_.get(), &datagram.header, MSG_CMSG_CLOEXEC | MSG_TRUNC);
        if (size < 0 && errno != EINTR) {
            throw_errno("hear from the other ranks of this node", "recvmsg");
        }
        int number = -1;
        if (size >= 0 && datagram.header.msg_controllen != 0 && control.cmsg_type == SCM_RIGHTS) {
            std::memcpy(&number, CMSG_DATA(&control), sizeof number);
        }
        Descriptor attached(number);
        if (size == static_cast<ssize_t>(bytes.size())) {
            return attached;
        }
    }
}

void Socket::ring(const SocketName& to) const {
    // Either the other's queue is full, which wakes it as well, or too many of this socket's
    // earlier rings are still unread.
    if (!knock(socket_.get(), to) && errno == EAGAIN) {
        knock(Descriptor(new_socket()).get(), to);
    }
}

bool Socket::drain() const {
    // Given no buffer, QEMU's emulation reports a datagram every time, and takes none.
    std::byte ignored{};
    iovec room{&ignored, sizeof ignored};
    std::array<mmsghdr, 4> rings{};
    for (mmsghdr& ring : rings) {
        ring.msg_hdr.msg_iov = &room;
        ring.msg_hdr.msg_iovlen = 1;
    }
    const auto take_some = [&] {
        return recvmmsg(socket_.get(), rings.data(), rings.size(), MSG_DONTWAIT, nullptr);
    };
    const int first = take_some();
    for (int taken = first; taken == static_cast<int>(rings.size());) {
        taken = take_some();
    }
    return first > 0;
}

// Closing alone would leave it watched while a forked child has a copy.
void Socket::watch(pid_t process) {
    if (watched_.valid()) {
        epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, watched_.get(), nullptr);
    }
    watched_ =
        Descriptor(process == 0 ? -1 : static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
    if (epoll_event readable{EPOLLIN, {}}; watched_.valid()) {
        epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, watched_.get(), &readable);
    }
}

bool Socket::watched_has_ended() const {
    pollfd process{watched_.get(), POLLIN, 0};
    return poll(&process, 1, 0) == 1;
}

bool Socket::exists(const SocketName& name) {
    SocketAddress address(name);
    const Descriptor probe(new_socket());
    return connect(probe.get(), address.generic(), address.size) == 0 || errno != ECONNREFUSED;
}

}  // namespace methane::shm
