// A communicator's team: when it is worth creating, and where its segments come from.
#pragma once

#include "ch4/bootstrap/device.hpp"
#include "coll/node/team.hpp"

namespace methane {

class CommTeam final : shm::Team::Host {
public:
    // Once `ready`, it is null only if creating it has failed.
    [[nodiscard]] shm::Team* team() const { return team_.get(); }
    [[nodiscard]] bool ready() const { return state_ >= State::created; }

    // Counts a collective. Returns true once at most, and at once if it is `urgent`.
    bool due(Device& device, const Communicator& comm, bool urgent);

    // The first member's. The place does not exist if it leads too many teams already.
    shm::Heap::Place allocate(const Communicator& comm);
    // Throws if this member cannot take part.
    void attach(const Communicator& comm, const shm::Heap::Place& place);
    void commit(bool all_could, bool failed);

private:
    enum class State : uint8_t { counting, without_team, created, failed };

    void wait(shm::Team::Condition& condition) override;
    [[nodiscard]] std::string describe_loss(PeerId peer) const override;

    std::unique_ptr<shm::Team> team_;
    std::atomic<uint32_t>* users_ = nullptr;  // The first member is one of them until `commit`.
    Device* device_ = nullptr;
    const Communicator* comm_ = nullptr;
    uint32_t collectives_ = 0;
    State state_ = State::counting;
};

}  // namespace methane
