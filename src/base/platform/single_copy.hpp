// Has the kernel copy straight between two processes' memory.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "base/bytes.hpp"

namespace methane {

// Returns false if the kernel refuses any of it.
inline bool kernel_copy(pid_t process, Bytes here, std::byte* there, bool reading) {
    constexpr size_t max_per_call = size_t{1} << 30;
    const auto move = reading ? process_vm_readv : process_vm_writev;
    for (size_t done = 0; done < here.size(); done += max_per_call) {
        const size_t size = std::min(max_per_call, here.size() - done);
        const iovec local{here.data() + done, size};
        const iovec remote{there + done, size};
        if (move(process, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(size)) {
            return false;
        }
    }
    return true;
}

// Empty if the kernel lets this process read that one's memory, or else the reason.
inline std::string why_no_single_copy(pid_t process) {
    // The kernel checks the permission before the address.
    if (std::byte byte{}; kernel_copy(process, {&byte, 1}, nullptr, true) || errno == EFAULT) {
        return {};
    }
    return std::string("the kernel refuses process_vm_readv: ") + std::strerror(errno);
}

}  // namespace methane
