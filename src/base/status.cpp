#include "base/status.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace methane {

Status Status::from_errno(std::string_view purpose, std::string_view call) {
    const int cause = errno;
    const bool exhausted = cause == ENOMEM || cause == ENOSPC || cause == EFBIG;
    return {exhausted ? METHANE_NO_MEMORY : METHANE_SYSTEM,
            "cannot " + std::string(purpose) + ": " + std::string(call) + ": " +
                std::generic_category().message(cause)};
}

void refuse(Error code, std::string message) { throw Refusal{{code, std::move(message)}}; }

void say(std::string_view message) {
    (void)std::fprintf(stderr, "Methane: %.*s\n", static_cast<int>(message.size()), message.data());
}

void fatal(std::string_view message) {
    say(message);
    (void)std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
}

}  // namespace methane
