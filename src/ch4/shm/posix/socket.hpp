// A local datagram socket, which hands the segment round at start-up, and is then the doorbell.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/platform/descriptor.hpp"
#include "base/platform/private_descriptor.hpp"

namespace methane::shm {

// In Linux's abstract namespace, so it leaves no file and goes with its process.
struct SocketName {
    uint32_t size;
    std::array<char, 12> path;
};

// One of these reaches every peer, so a rank's descriptors do not grow with the node.
class Socket {
public:
    void open();

    [[nodiscard]] const SocketName& name() const { return name_; }
    // Is readable while the socket is. Whoever slept on the socket itself would be woken on the
    // sender's core, since the kernel takes a datagram's sender to be about to sleep. That hint
    // does not pass through an epoll descriptor, just as an eventfd gives none.
    [[nodiscard]] int descriptor() const { return epoll_.get(); }

    // Both block. `attached` is a descriptor that travels with the bytes, or an invalid one.
    void send(const SocketName& to, ConstBytes bytes, const Descriptor& attached) const;
    // Skips datagrams of any other size, and returns what was attached.
    Descriptor receive(Bytes bytes) const;

    // Makes the other socket readable. Never blocks.
    void ring(const SocketName& to) const;
    // Returns whether it had been rung.
    bool drain() const;

    // The descriptor is also readable once that process has ended, if the kernel can tell. Zero
    // stands for none, and each call replaces the last.
    void watch(pid_t process);
    [[nodiscard]] bool watched_has_ended() const;

    // False only if the socket has certainly been closed. Its owner notices nothing.
    static bool exists(const SocketName& name);

private:
    PrivateDescriptor socket_;
    Descriptor epoll_;
    Descriptor watched_;
    SocketName name_{};
};

}  // namespace methane::shm
