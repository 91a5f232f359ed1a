#include "coll/comm_team.hpp"

#include "base/log.hpp"
#include "ch4/diag/stall_report.hpp"

namespace methane {
namespace {

// Creating a team costs about as much as this many short collectives by messages.
constexpr uint32_t collectives_before_team = 8;
// Bounds the memory of a program with thousands of busy communicators.
constexpr size_t max_teams_led = 64;

}  // namespace

bool CommTeam::due(Device& device, const Communicator& comm, bool urgent) {
    if (state_ != State::counting || (++collectives_ < collectives_before_team && !urgent)) {
        return false;
    }
    state_ = State::without_team;
    device_ = &device;
    comm_ = &comm;
    const auto size = static_cast<uint32_t>(comm.local->size());
    return comm.local == comm.remote && size > 1 && size <= shm::Team::max_members &&
           device.within_node(*comm.local);
}

shm::Heap::Place CommTeam::allocate(const Communicator& comm) {
    shm::Heap& heap = device_->heap();
    if (heap.blocks_on_loan() >= max_teams_led) {
        return {};
    }
    const size_t members = comm.local->size();
    const size_t size = members * sizeof(shm::CollectiveSegment);
    std::byte* block = heap.allocate(size, alignof(shm::CollectiveSegment));
    users_ = &shm::Team::prepare({reinterpret_cast<shm::CollectiveSegment*>(block), members});
    heap.lend(block, *users_);
    return heap.place_of({block, size});
}

void CommTeam::attach(const Communicator& comm, const shm::Heap::Place& place) {
    std::vector<uint32_t> node_ranks(comm.local->size());
    for (int member = 0; member < comm.local->size(); ++member) {
        node_ranks[member] = device_->node().rank_of((*comm.local)[member]).value();
    }
    Host& host = *this;
    team_ =
        std::make_unique<shm::Team>(device_->node(), host, device_->heap().map(place), node_ranks,
                                    comm.rank, device_->settings().single_copy != 0);
}

// After a failure, others may have a team or be about to join it, so its segments stay for good.
void CommTeam::commit(bool all_could, bool failed) {
    state_ = failed ? State::failed : all_could ? State::created : State::without_team;
    METHANE_LOG(coll, debug, "context %#x %s", comm_->in.context,
                failed      ? "has failed to create a team"
                : all_could ? "has a team"
                            : "has no room for a team");
    if (failed && team_ && !comm_->revoked()) {
        team_->give_up();
    }
    if (state_ != State::created) {
        team_.reset();
    }
    if (!failed && users_ != nullptr) {
        users_->fetch_sub(1);
    }
}

void CommTeam::wait(shm::Team::Condition& condition) {
    const auto explain = [&](StallReport& report) {
        const PeerId peer = device_->node().peers()[team_->node_rank(condition.member)];
        report.waits_for(report.process(peer) + " to take part in a collective on " +
                         report.name_of(comm_->in.context));
    };
    Vci* home = comm_->in.vci;
    device_->progress().wait(condition, home, true, [&] {
        return WaitInfo{.news = news::other,
                        .home = home,
                        .review = [this] { comm_->revocation.check(); },
                        .explain = std::cref(explain)};
    });
}

std::string CommTeam::describe_loss(PeerId peer) const {
    return device_->detector().describe(peer);
}

}  // namespace methane
