// Hints to the processor.
#pragma once

#include <cstddef>
#include <span>

namespace methane {

// This thread only spins, so a sibling on its core may run faster.
inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    // `yield` does nothing on a core with one thread, as nearly all are. Spins that count their
    // rounds would end far too soon, and keep taking a line from its writer. `isb` waits for the
    // pipeline to drain, which takes about as long as `pause`.
    asm volatile("isb" : : : "memory");
#endif
}

// Asks for a cache line as its only holder.
inline void prefetch_to_write(const void* address) {
#if defined(__x86_64__)
    // The builtin would only read, unless all code were compiled for newer processors.
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
    __builtin_prefetch(address, 1);
#endif
}

// With more, the reader catches up and is only hindered.
inline constexpr size_t max_demoted = 4096;

// Moves freshly written bytes to the cache that cores share, where a reader finds them sooner. It
// goes from the end, since the reader may have begun at the start.
inline void demote([[maybe_unused]] std::span<const std::byte> bytes) {
#if defined(__x86_64__)
    constexpr size_t line = 64;
    for (size_t end = bytes.size(); end > line; end -= line) {
        asm volatile("cldemote %0" : : "m"(bytes[end - 1]));
    }
#endif
}

}  // namespace methane
