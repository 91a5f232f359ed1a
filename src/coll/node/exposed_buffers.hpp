// Lets a team's members copy straight from each other's input and into each other's output.
#pragma once

#include <exception>

#include "coll/node/team.hpp"

namespace methane::shm {

// It takes a step, and another to `end`. Once a copy has failed, this member tries no more, now or
// later.
class ExposedBuffers {
public:
    ExposedBuffers(Team& team, const std::byte* in, std::byte* out) : team_(team), own_{in, out} {
        copy_bytes(team.open(sizeof(Addresses)), bytes_of(own_));
        team.publish();
        step_ = team.step();
        std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with `Team::withdraw_from`.
    }
    ExposedBuffers(const ExposedBuffers&) = delete;
    ExposedBuffers& operator=(const ExposedBuffers&) = delete;
    // A member that fails returns to its program, whose buffer the other of a pair may be writing
    // to. The members of larger teams only read each other's.
    ~ExposedBuffers() {
        if (std::uncaught_exceptions() > exceptions_before_ && team_.size() == 2) {
            team_.withdraw_from(1 - team_.self(), step_);
        }
    }

    // The same for all members, even if the program is wrong and passes MPI_IN_PLACE on only some.
    // If so, there is no need to `end`.
    bool any_in_place() {
        return any([](const Addresses& buffers) { return buffers.in == buffers.out; });
    }
    // The same for a member that has given two null pointers, which also counts as in place.
    bool any_hidden() {
        return any([](const Addresses& buffers) { return buffers.in == nullptr; });
    }

    bool fetch(uint32_t member, uint64_t offset, Bytes to) {
        return copy(member, to, addresses_of(member).in + offset, true);
    }
    bool store(uint32_t member, uint64_t offset, Bytes from) {
        return copy(member, from, addresses_of(member).out + offset, false);
    }

    // Waits until no member uses the buffers. Returns whether the copies of all have succeeded.
    bool end() {
        bool succeeded = team_.copies_singly();
        *team_.open(1) = std::byte{succeeded};
        team_.publish();
        for_others(team_,
                   [&](uint32_t other) { succeeded &= *team_.read(other, 1) != std::byte{}; });
        if (!succeeded) {
            team_.stop_copying_singly();
        }
        return succeeded;
    }

private:
    struct Addresses {
        const std::byte* in;
        std::byte* out;
    };

    bool any(const auto& condition) {
        bool found = condition(own_);
        for_others(team_, [&](uint32_t other) { found |= condition(addresses_of(other)); });
        if (found) {
            team_.cancel_sample();
        }
        return found;
    }

    Addresses addresses_of(uint32_t member) {
        return load<Addresses>(team_.read(member, sizeof(Addresses)));
    }

    bool copy(uint32_t member, Bytes here, const std::byte* there, bool reading) {
        const uint32_t rank = team_.node_rank(member);
        if (team_.copies_singly() &&
            (team_.has_given_up(member) || !team_.node().can_copy_with(rank) ||
             !team_.node().copy_with(rank, here, reinterpret_cast<uint64_t>(there), reading))) {
            team_.stop_copying_singly();
        }
        return team_.copies_singly();
    }

    Team& team_;
    Addresses own_;
    uint64_t step_ = 0;
    const int exceptions_before_ = std::uncaught_exceptions();
};

}  // namespace methane::shm
