#include "ch4/shm/posix/payload_path.hpp"

#include <vector>

#include "base/log.hpp"

namespace methane::shm {

// Both copies here stay within one core's caches. Those of a pipeline take two to seven times as
// long, since they pass between cores, so the kernel has to be slower by that much.
BulkPreference weigh_copies(const Machine& machine) {
    constexpr size_t size = size_t{128} << 10;
    constexpr int min_ratio = 5;
    std::vector<std::byte> room(2 * size);
    const Bytes here = Bytes(room).first(size);
    bool allowed = true;
    const Duration own = min_time(machine.now, [&] { copy_bytes(&room[size], here); });
    const Duration kernel = min_time(
        machine.now, [&] { allowed &= machine.single_copy(getpid(), here, &room[size], true); });
    METHANE_LOG(shm, info, "128 KiB are copied in %ld ns, and by the kernel in %ld", own.count(),
                kernel.count());
    return allowed && kernel < min_ratio * own ? BulkPreference::kernel : BulkPreference::pipeline;
}

}  // namespace methane::shm
