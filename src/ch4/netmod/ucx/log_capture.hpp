// Takes UCX's warnings and errors off the program's output, for our own log and error texts.
#pragma once

#include <ucs/debug/log_def.h>
#include <ucs/type/status.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "ch4/netmod/module.hpp"

namespace methane::netmod::ucx {

// UCX logs an error for events as routine as a peer that closes first. While one of these exists
// it prints only what is fatal, unless the user has set UCX_LOG_LEVEL.
class LogCapture {
public:
    LogCapture() {
        const std::lock_guard guard(lock_);
        if (captures_++ == 0) {
            user_wants_log_ = std::getenv("UCX_LOG_LEVEL") != nullptr;
            ucs_log_push_handler(intercept);
        }
    }
    LogCapture(const LogCapture&) = delete;
    LogCapture& operator=(const LogCapture&) = delete;
    ~LogCapture() {
        const std::lock_guard guard(lock_);
        if (--captures_ == 0) {
            ucs_log_pop_handler();
        }
    }

    // Call before a step that `explain` may be asked about.
    static void clear() { first_.front() = '\0'; }
    // The first that UCX has logged on this thread since.
    static const char* first_message() { return first_.data(); }
    // The status in words, with that message.
    static std::string explain(ucs_status_t status) {
        const std::string words = ucs_status_string(status);
        return first_.front() == '\0' ? words : words + " (" + first_.data() + ")";
    }

private:
    using Message = std::array<char, 160>;

    static ucs_log_func_rc_t intercept(const char*, unsigned, const char*, ucs_log_level_t level,
                                       const ucs_log_component_config_t*, const char* format,
                                       va_list arguments) {
        if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) {
            return UCS_LOG_FUNC_RC_CONTINUE;
        }
        Message message{};
        std::vsnprintf(message.data(), message.size(), format, arguments);
        log_line(log::Level::debug, "UCX says: ", message.data());
        first_ = first_.front() == '\0' ? message : first_;
        return user_wants_log_ ? UCS_LOG_FUNC_RC_CONTINUE : UCS_LOG_FUNC_RC_STOP;
    }

    static inline std::mutex lock_;
    static inline unsigned captures_ = 0;
    static inline bool user_wants_log_ = false;
    static inline thread_local Message first_;  // It names the cause, and later ones the effects.
};

}  // namespace methane::netmod::ucx
