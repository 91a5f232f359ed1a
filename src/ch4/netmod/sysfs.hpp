// What the kernel's files tell of a network device. Each module compiles its own copy.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace methane::netmod {

inline bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// Zero if it is unknown.
inline long number_in(const std::string& path) {
    long number = 0;
    std::ifstream(path) >> number;
    return std::max(number, 0L);
}

}  // namespace methane::netmod
