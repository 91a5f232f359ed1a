#include "ch4/comm/comm_factory.hpp"

#include "base/assert.hpp"
#include "base/log.hpp"

namespace methane {
namespace {

// Each of its ranks is a peer that has no connection.
const Group nobody(std::vector(2, no_peer));

bool all_members(const Group& group, const auto& condition) {
    int rank = 0;
    while (rank < group.size() && condition(group[rank])) {
        ++rank;
    }
    return rank == group.size();
}

}  // namespace

Communicator CommFactory::make(std::shared_ptr<const Group> local,
                               std::shared_ptr<const Group> remote, int rank, Label out,
                               Label in) const {
    METHANE_ASSERT(space_of(out.context | in.context) == Space::host, "those bits are the core's");
    Vci& out_vci = choose_vci(out.vci_hint, *local, *remote);
    Vci& in_vci = choose_vci(in.vci_hint, *local, *remote);
    METHANE_LOG(comm, debug, "communicator %#x: rank %d of %d, %d remote ranks, VCI %u", in.context,
                rank, local->size(), local != remote ? remote->size() : 0, in_vci.index());
    return {{out.context, &out_vci}, {in.context, &in_vci}, rank, {},
            std::move(remote),       std::move(local)};
}

// Collectives end their own messages. A message whose sender waits stays until that withdraws it.
void CommFactory::revoke(Communicator& communicator) {
    METHANE_LOG(comm, info, "communicator %#x is revoked", communicator.in.context);
    communicator.revocation.record();
    __atomic_store_n(&communicator.short_targets, &nobody, __ATOMIC_RELAXED);
    const auto belongs = [](uint32_t context, const Communicator::Direction& direction) {
        return (context & ~(offset_of(Space::partitioned) | 1)) == direction.context;
    };
    for (Vci* vci : {communicator.in.vci, communicator.out.vci}) {
        const Vci::Access access(*vci);
        access->revoke([&](const Request& request) {
            return request.is_receive() ? belongs(request.envelope.context, communicator.in)
                                        : belongs(request.envelope.context, communicator.out) &&
                                              communicator.remote->contains(request.peer);
        });
        access->discard([&](const Message& message) {
            return message.send_id == 0 && belongs(message.envelope.context, communicator.in);
        });
        if (access.client()) {
            access.client()->do_housekeeping();
        }
    }
}

// Messages of earlier generations go too, so none lasts until the count comes round. No later one
// can exist yet, since this process still holds the id.
void CommFactory::retire(const Communicator& communicator) {
    METHANE_LOG(comm, debug, "communicator %#x is freed", communicator.in.context);
    const auto is_left_over = [&](const Message& message) {
        return space_of(message.envelope.context) != Space::device &&
               id_of(message.envelope.context | 1) == id_of(communicator.in.context | 1);
    };
    Vci::Access(*communicator.in.vci)->discard(is_left_over);
    if (Vci& other = communicator.collective_vci(); &other != communicator.in.vci) {
        Vci::Access(other)->discard(is_left_over);
    }
}

Communicator CommFactory::private_world() const {
    const auto everyone = std::make_shared<const Group>(job_.size);
    Vci& vci = vci_(0, false);
    return {{0, &vci}, {0, &vci}, job_.rank, {}, everyone, everyone};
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
