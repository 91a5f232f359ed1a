// Sends each operation down its target's path, and completes operations on all paths together.
#pragma once

#include "win/hints.hpp"
#include "win/path/messages.hpp"
#include "win/path/native.hpp"
#include "win/target/exposure.hpp"

namespace methane::win {

// Any thread may use it, for targets that the epoch has opened.
class Dispatcher {
public:
    Dispatcher(TargetTable& targets, const Hints& hints, const Exposure& exposure);

    void operate(const methane_operation& operation);

    // These wait until results are here, and if `remote` until the target has done all that it was
    // sent. A native operation asks for its key first, so a target without a stream has none.
    void flush(int rank, bool remote);
    void flush_all(bool remote);
    void flush_native(std::optional<int> rank, bool remote) {
        if (native != nullptr) {
            native->flush(rank, remote);
        }
    }

    // Orders this thread's loads before all that follows, and if `remote` its stores too. A get
    // that has completed locally may have fetched a flag, and the next must not read older data.
    //
    // A program may spin on calls that never wait, so now and then one of them lets other work and
    // other ranks go on.
    [[gnu::always_inline]] void sync_memory(bool remote) {
        constexpr uint32_t calls_per_poll = 64;
        if (remote) {
            std::atomic_thread_fence(std::memory_order_seq_cst);
        } else {
            std::atomic_thread_fence(std::memory_order_acquire);
        }
        if (++calls_since_poll % calls_per_poll == 0) [[unlikely]] {
            targets_.poll();
        }
    }

    // Whether the operations on `rank` are done with their buffers; and a request for that.
    [[nodiscard]] bool buffers_free(int rank);
    void add_request(int rank, Request& request);

    MessagePath messages;
    std::unique_ptr<NativePath> native;  // If the window's memory is to be registered.

private:
    void move(Transfer& transfer);
    void single_copy(Transfer& transfer);
    void update_by_netmod(Transfer& transfer);
    void update_by_cpu(Transfer& transfer);
    void update_each_element(Transfer& transfer);
    void transfer_directly(Transfer& transfer);

    static inline thread_local uint32_t calls_since_poll = 0;

    TargetTable& targets_;
    const Hints& hints_;
    const Exposure& exposure_;
};

}  // namespace methane::win
