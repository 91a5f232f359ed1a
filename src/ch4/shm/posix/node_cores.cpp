// Which ranks share a core, and keeping them apart while the node has one for each.
#include "base/cores.hpp"
#include "base/thread.hpp"
#include "ch4/shm/posix/node.hpp"

namespace methane::shm {
namespace {

// A move takes tens of microseconds, or milliseconds if the core is busy or, in a virtual machine,
// not running. Then sharing may be better, so the next move waits this many times as long.
constexpr int rest_after_move = 20;

// Where the calling thread last was. A rank notes the core of whichever of its threads came last.
thread_local int own_core = -1;

// Negative if unknown.
int core_of(const RankState& rank) {
    return static_cast<int>(rank.core.load(std::memory_order_relaxed)) - 1;
}

// Senders read this cache line for every packet, so it is written only for a change.
void set_core(RankState& rank, int core) {
    own_core = core;
    if (core != core_of(rank)) {
        rank.core.store(core + 1, std::memory_order_relaxed);
    }
}

}  // namespace

void Node::note_core() const {
    if (has_core_each() && !on_helper_thread()) {
        set_core(rank(self_), current_core());
    }
}

Turnout& Node::turnout() const {
    return state().turnouts[static_cast<size_t>(current_core()) % state().turnouts.size()];
}

void Node::leave_shared_core() const {
    thread_local Clock::time_point next_move;
    if (!has_core_each() || on_helper_thread()) {
        return;
    }
    RankState& own = rank(self_);
    const int before = own_core;
    const int core = current_core();
    set_core(own, core);
    CoreSet taken;
    bool shared = false;
    for (uint32_t index = 0; index < peers_.size(); ++index) {
        const RankState& other = rank(index);
        const int theirs = core_of(other);
        if (index != self_ && static_cast<size_t>(theirs) < taken.size() &&
            other.life.load() == Life::running) {
            taken.set(theirs);
            shared |= theirs == core && other.armed.load() == 0;
        }
    }
    if (const Clock::time_point start = Clock::now(); shared && start >= next_move) {
        move_to_free_core(before < 0 ? core : before, taken,
                          [&](int next) { set_core(own, next); });
        next_move = start + rest_after_move * (Clock::now() - start);
    }
}

}  // namespace methane::shm
