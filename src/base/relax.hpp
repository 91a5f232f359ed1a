// Tells the processor that this thread only spins, so that a sibling on its core runs faster.
#pragma once

namespace methane {

inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

}  // namespace methane
