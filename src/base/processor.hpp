// The part of the `Machine` that decides the fastest way to copy. It is asked for or timed, and
// never inferred from the processor's make.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace methane {

// Caches cannot hold a copy of this many bytes.
inline constexpr size_t min_uncached = size_t{16} << 20;

struct Processor {
    static Processor detect();

    [[nodiscard]] bool favours_string_move(size_t size) const {
        return size >= 8192 && fast_string_move;
    }
    // From this size a receiver writes past the cache, which two cores' four buffers would fill.
    [[nodiscard]] size_t min_streamed() const { return std::min(shared_cache / 4, min_uncached); }

    // The string move is slow to start. But it need not fetch the lines that it overwrites, so it
    // can be five times as fast as vectors where another core has them.
    bool fast_string_move = false;
    bool cldemote = false;
    size_t shared_cache = SIZE_MAX;  // If the processor tells it.
};

// Of a few runs of `work`. A slow one may have been disturbed, but a fast one is no accident.
std::chrono::nanoseconds min_time(const auto& now, const auto& work) {
    auto least = std::chrono::nanoseconds::max();
    for (int run = 0; run < 6; ++run) {
        const auto start = now();
        work();
        least = std::min<std::chrono::nanoseconds>(least, now() - start);
    }
    return least;
}

#if defined(__x86_64__)
inline void move_string(std::byte* to, const std::byte* from, size_t size) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

// Some string moves are ten times slower if the target lies just after the source within a page.
inline bool string_move_is_steady() {
    constexpr size_t size = 8192;
    constexpr size_t page = 4096;
    alignas(page) std::array<std::byte, 2 * size + page> room{};
    const auto time_at = [&](size_t offset) {
        return min_time(std::chrono::steady_clock::now, [&] {
            for (int turn = 0; turn < 4; ++turn) {
                move_string(&room[size + offset], room.data(), size);
            }
        });
    };
    return time_at(16) < 3 * time_at(page / 2);
}
#endif

inline Processor Processor::detect() {
    Processor processor;
#if defined(__x86_64__)
    constexpr unsigned enhanced_string_move = 1U << 9;
    constexpr unsigned cache_leaf = 0x8000001d;
    constexpr unsigned level = 3;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __builtin_cpu_init();
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0) {
        processor.fast_string_move = (ebx & enhanced_string_move) != 0 && string_move_is_steady();
        processor.cldemote = (ecx & bit_CLDEMOTE) != 0;
    }
    if (__get_cpuid_count(cache_leaf, level, &eax, &ebx, &ecx, &edx) != 0 &&
        (eax >> 5 & 7) == level) {
        const size_t ways = (ebx >> 22) + 1;
        const size_t line = (ebx & 0xfff) + 1;
        processor.shared_cache = ways * line * (ecx + size_t{1});
    }
#endif
    return processor;
}

// For code that runs without a device, such as `copy_bytes`. All else asks its `Machine`.
inline const Processor this_processor = Processor::detect();

}  // namespace methane
