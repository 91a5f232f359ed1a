// Asks the kernel whether single copy would be allowed, without copying anything.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstring>
#include <string>

namespace methane::shm {

// Empty if the kernel lets this process read that one's memory, or else the reason.
inline std::string why_no_single_copy(pid_t process) {
    // The kernel checks the permission before the address.
    char byte = 0;
    const iovec here{&byte, 1};
    const iovec nowhere{nullptr, 1};
    if (process_vm_readv(process, &here, 1, &nowhere, 1, 0) >= 0 || errno == EFAULT) {
        return {};
    }
    return std::string("the kernel refuses process_vm_readv: ") + std::strerror(errno);
}

}  // namespace methane::shm
