// What the unit tests need and lack when they are cross-built and emulated.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "base/platform/descriptor.hpp"
#include "ch4/netmod/loader.hpp"

namespace {

// It goes through a file, so that the kernel refuses bad memory just as in the real call.
ssize_t copy_within(pid_t process, const iovec* to, size_t to_count, const iovec* from,
                    size_t from_count) {
    if (process != getpid()) {
        errno = EPERM;
        return -1;
    }
    const methane::Descriptor file(memfd_create("copy", MFD_CLOEXEC));
    return pwritev(file.get(), from, static_cast<int>(from_count), 0) < 0
               ? -1
               : preadv(file.get(), to, static_cast<int>(to_count), 0);
}

}  // namespace

// QEMU has neither call. The ranks of a unit test are all in one process.

ssize_t process_vm_readv(pid_t process, const iovec* local, size_t local_count, const iovec* remote,
                         size_t remote_count, unsigned long /*flags*/) noexcept {
    return copy_within(process, local, local_count, remote, remote_count);
}

ssize_t process_vm_writev(pid_t process, const iovec* local, size_t local_count,
                          const iovec* remote, size_t remote_count,
                          unsigned long /*flags*/) noexcept {
    return copy_within(process, remote, remote_count, local, local_count);
}

// Debian has no hwloc for its cross compilers, so no NIC's place is known.
unsigned methane::netmod::distance_to_nic(const char* /*name*/) noexcept { return UINT_MAX; }
