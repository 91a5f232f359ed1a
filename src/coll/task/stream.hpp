// All that an algorithm can do: send, receive, combine, copy, wait, and take scratch space.
#pragma once

#include <algorithm>
#include <coroutine>
#include <span>
#include <type_traits>

#include "base/list.hpp"
#include "coll/call/call.hpp"
#include "coll/task/arena.hpp"
#include "coll/topology/place.hpp"

namespace methane::coll {

class Operation;
class Task;
struct Transfer;

// One line of work within a collective. Its messages match only those of the stream with the same
// index on another rank, in the order in which both have posted them.
//
// A send may wait for its receive. A message that fails still ends, and the algorithm goes on with
// whatever its buffer holds, so that no other rank is left waiting.
class Stream : public Link<> {
public:
    static constexpr int count = 4;  // In each operation.

    // The packed operands of a reduction, from left to right.
    using Terms = std::span<const std::byte* const>;

    // Terms that are to be combined: see `fold`.
    struct Fold {
        // Calls `combine(to, left, right)` for each term but the first.
        void run(const auto& combine) const {
            const auto last_use = std::find(terms.begin() + 2, terms.end(), to);
            const std::byte* left = terms.front();
            for (auto term = terms.begin() + 1; term != terms.end(); ++term) {
                const bool needed = last_use != terms.end() && term < last_use;
                std::byte* sum = needed ? const_cast<std::byte*>(terms.front()) : to;
                combine(sum, left, *term);
                left = sum;
            }
        }

        std::byte* to;
        Terms terms;
        size_t size;
    };

    struct [[nodiscard]] Wait {
        [[nodiscard]] bool await_ready() const { return stream.may_go_on(); }
        void await_suspend(std::coroutine_handle<> task) const { stream.waiting_ = task; }
        void await_resume() const {}

        Stream& stream;
    };

    Stream(Operation& operation, BlockPool& blocks, int index)
        : operation_(operation), blocks_(blocks), index_(index) {}

    [[nodiscard]] const Place& place() const;
    // In an intercommunicator, the other group's ranks are numbered on from this group's last.
    [[nodiscard]] int remote_size() const;
    [[nodiscard]] bool has_failed() const;

    // These start a message, and leave its buffer in use until a wait. The rank may be this one.
    void send(int rank, const Buffer& data);
    void receive(int rank, const Buffer& room);
    // Until no more than `pending` of this stream's messages are.
    Wait wait(int pending = 0) {
        allowed_ = pending;
        return {*this};
    }

    // Combines two or more terms, with no message pending. `to` may be one of them. If it is the
    // third or a later one, the first is overwritten too.
    Wait fold(std::byte* to, Terms terms, size_t size);

    // Sizes that differ are a failure, as they would be in a message from `rank`.
    void copy(const Buffer& to, const Buffer& from, int rank);
    void copy(const Buffer& to, const Buffer& from) { copy(to, from, place().rank()); }

    // Memory that lasts until the task that asks for it has ended.
    std::byte* scratch(size_t size) { return arena_.allocate(blocks_, size); }
    template <class Item>
    std::span<Item> array(size_t size) {
        static_assert(std::is_trivially_destructible_v<Item> && std::is_trivially_copyable_v<Item>);
        return {reinterpret_cast<Item*>(scratch(size * sizeof(Item))), size};
    }
    // The buffer's own bytes if it is contiguous. Otherwise scratch space, which the first fills.
    const std::byte* packed(const Buffer& data);
    std::byte* room_for(const Buffer& data) {
        return contiguous(data) ? contents(data).data() : scratch(data.size);
    }

    // The operation's other streams. Only the first may start tasks on them.
    Stream& sibling(int index);

private:
    friend class Executor;
    friend class Operation;
    friend class Task;
    friend struct Transfer;

    [[nodiscard]] bool may_go_on() const;
    void end_one();

    Operation& operation_;
    BlockPool& blocks_;
    Arena arena_;
    Arena::Mark before_frame_;  // Of the task that is starting.
    std::coroutine_handle<> waiting_;
    Fold* fold_ = nullptr;  // That the host has yet to begin.
    int pending_ = 0;
    int allowed_ = 0;
    const int index_;
};

}  // namespace methane::coll
