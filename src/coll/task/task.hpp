// The type of a coroutine that is an algorithm, or a part of one.
#pragma once

#include "coll/task/stream.hpp"

namespace methane::coll {

// A task's first parameter is its stream. It starts at once, and is awaited once; that frees its
// frame and its scratch space, so it must end with no message pending.
//
// A task that has to be abandoned is never resumed or destroyed, so it owns nothing that needs a
// destructor.
class [[nodiscard]] Task {
    // Takes any further parameter. GCC warns wrongly of an `operator new` that is a template.
    struct Any {
        Any() = default;
        Any(const auto& /*parameter*/) {}
    };

public:
    struct promise_type {
        explicit promise_type(Stream& own, const auto&... /*parameters*/)
            : stream(own), before(own.before_frame_) {}

        // NOLINTNEXTLINE(misc-new-delete-overloads): coroutines call the usual `operator delete`.
        static void* operator new (size_t size, Stream& stream, Any = {}, Any = {}, Any = {},
                                   Any = {}, Any = {}, Any = {}) {
            stream.before_frame_ = stream.arena_.mark();
            return stream.scratch(size);
        }
        static void operator delete(void* /*frame*/) {}

        struct End : std::suspend_always {
            std::coroutine_handle<> await_suspend(
                std::coroutine_handle<promise_type> task) const noexcept {
                return task.promise().parent;
            }
        };

        Task get_return_object() { return Task(Handle::from_promise(*this)); }
        std::suspend_never initial_suspend() { return {}; }
        End final_suspend() noexcept { return {}; }
        void return_void() {
            METHANE_ASSERT(stream.pending_ == 0, "its messages may be in its scratch space");
        }
        void unhandled_exception() { throw; }

        Stream& stream;
        Arena::Mark before;
        std::coroutine_handle<> parent = std::noop_coroutine();
    };

    // One that has nothing to do.
    Task() = default;

    [[nodiscard]] bool await_ready() const { return !handle_ || handle_.done(); }
    void await_suspend(std::coroutine_handle<> parent) const { handle_.promise().parent = parent; }
    void await_resume() const {
        if (handle_) {
            Stream& stream = handle_.promise().stream;
            stream.arena_.rewind(stream.blocks_, Arena::Mark(handle_.promise().before));
        }
    }

private:
    using Handle = std::coroutine_handle<promise_type>;

    explicit Task(Handle handle) : handle_(handle) {}

    Handle handle_;
};

// What a file of coll/algorithm defines. The call outlives the task.
using Run = Task(Stream& stream, const Call& call);

}  // namespace methane::coll
