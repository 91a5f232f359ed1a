#include "ch4/diag/network_in_use.h"

#include <array>
#include <cstdio>
#include <mutex>

namespace {

std::mutex noted_network_mutex;
std::array<char, METHANE_NETWORK_TEXT_SIZE> noted_network;

}  // namespace

void methane_note_network(const char* description) {
    const std::lock_guard lock(noted_network_mutex);
    (void)std::snprintf(noted_network.data(), noted_network.size(), "%s", description);
}

void methane_read_network(char* description) {
    const std::lock_guard lock(noted_network_mutex);
    (void)std::snprintf(description, noted_network.size(), "%s", noted_network.data());
}
