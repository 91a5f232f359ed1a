#include "ch4/comm/comm_factory.hpp"

#include "base/assert.hpp"
#include "base/log.hpp"

namespace methane {
namespace {

bool all_members(const Group& group, const auto& condition) {
    int rank = 0;
    while (rank < group.size() && condition(group[rank])) {
        ++rank;
    }
    return rank == group.size();
}

// Equal in every process for the same members in the same order.
uint64_t hash_of(const Directory& directory, const Group& group) {
    uint64_t hash = 0;
    for (int rank = 0; rank < group.size(); ++rank) {
        const Name name = directory.name_of(group[rank]);
        hash = mix(hash, name.world + name.rank);
    }
    return hash;
}

}  // namespace

Communicator CommFactory::make(std::shared_ptr<const Group> local,
                               std::shared_ptr<const Group> remote, int rank, Label out, Label in,
                               const Communicator* parent) {
    METHANE_ASSERT((out.context_id | in.context_id) >> space_shift == 0, "the space lies above");
    const bool inter = local != remote;
    const uint64_t ours = hash_of(directory_, *local);
    const uint64_t theirs = inter ? hash_of(directory_, *remote) : ours;
    Vci& out_vci = choose_vci(out.vci_hint, *local, *remote);
    Vci& in_vci = choose_vci(in.vci_hint, *local, *remote);
    // Only some members may make an inner communicator, so it cannot be counted.
    const uint32_t in_generation = parent != nullptr
                                       ? parent->in.context >> generation_shift
                                       : generations_.next(in.context_id, theirs, ours);
    const uint32_t out_generation =
        inter ? generations_.next(out.context_id, ours, theirs) : in_generation;
    const uint32_t context = in.context_id | in_generation << generation_shift;
    METHANE_LOG(comm, debug, "communicator %#x: rank %d of %d, %d remote ranks, VCI %u", context,
                rank, local->size(), inter ? remote->size() : 0, in_vci.index());
    return {{out.context_id | out_generation << generation_shift, &out_vci},
            {context, &in_vci},
            rank,
            std::move(remote),
            std::move(local)};
}

// Messages of earlier generations go too, so none lasts until the count comes round. No later one
// can exist yet, since this process still holds the id.
void CommFactory::retire(const Communicator& communicator) {
    METHANE_LOG(comm, debug, "communicator %#x is freed", communicator.in.context);
    const auto id_of = [](uint32_t context) { return context % (1U << space_shift) | 1; };
    const auto is_left_over = [&](const Message& message) {
        return space_of(message.envelope.context) != Space::device &&
               id_of(message.envelope.context) == id_of(communicator.in.context);
    };
    Vci::Access(*communicator.in.vci)->discard(is_left_over);
    if (Vci& other = communicator.collective_vci(); &other != communicator.in.vci) {
        Vci::Access(other)->discard(is_left_over);
    }
}

Communicator CommFactory::private_world() const {
    const auto everyone = std::make_shared<const Group>(job_.size);
    Vci& vci = vci_(0, false);
    return {{0, &vci}, {0, &vci}, job_.rank, everyone, everyone};
}

bool CommFactory::within_node(const Group& group) const {
    return all_members(group, [&](PeerId peer) { return job_.node(peer) == job_.node(job_.rank); });
}

// Other worlds may have other settings, so they share the first VCI.
Vci& CommFactory::choose_vci(uint32_t hint, const Group& local, const Group& remote) const {
    if (within_node(local) && within_node(remote)) {
        return vci_(hint, false);
    }
    const auto ours = [&](PeerId peer) { return !directory_.foreign(peer); };
    const uint32_t index = hint % network_vcis_;
    const bool spread = index != 0 && all_members(local, ours) && all_members(remote, ours);
    return vci_(spread ? index : 0, spread);
}

}  // namespace methane
