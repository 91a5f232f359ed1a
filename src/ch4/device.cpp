#include "ch4/device.hpp"

#include <string>

namespace methane {

Status Device::start(const methane_host& host, const Settings& settings) {
    host_ = host;
    settings_ = settings;
    std::vector<PeerId> neighbours;
    uint32_t self = 0;
    for (int rank = 0; rank < host.size; ++rank) {
        if (host.node_of[rank] == host.node_of[host.rank]) {
            self = rank == host.rank ? neighbours.size() : self;
            neighbours.push_back(rank);
        }
    }
    const auto ranks = static_cast<uint32_t>(neighbours.size());
    if (static_cast<int>(ranks) != host.size) {
        return {METHANE_UNSUPPORTED, "all ranks of a job must run on one node, but only " +
                                         std::to_string(ranks) + " of " +
                                         std::to_string(host.size) + " are on this one"};
    }
    if (settings.single_copy != 0 && ranks > 1) {
        shm::SingleCopy::admit_siblings();
    }
    const shm::Geometry wanted{.ranks = ranks,
                               .vcis = host.threaded ? static_cast<uint32_t>(settings.vcis) : 1,
                               .rings = std::min(static_cast<uint32_t>(settings.shm_rings), ranks)};
    Status status = node_.join(std::move(neighbours), self, wanted, [&](Bytes bytes) {
        return Status(host.share_in_node(bytes.data(), static_cast<int>(bytes.size())), "");
    });
    if (status.ok()) {
        progress_.emplace(node_, settings_, host_);
    }
    return status;
}

void Device::finish() {
    barrier();
    node_.leave();
}

// Until all ranks are here, another may still need this one to answer, or to copy from its memory.
// A lost peer ends only the steps that it was part of.
void Device::barrier() {
    const auto everyone = std::make_shared<const Group>(0, host_.size);
    Vci& vci = progress_->vci(0);
    const Communicator world{{0, &vci}, {0, &vci}, host_.rank, everyone, everyone};
    const int64_t size = host_.size;
    for (int64_t distance = 1; distance < size; distance *= 2) {
        Request send;
        Request receive;
        world.aim_send(send, {}, static_cast<int>((host_.rank + distance) % size), 0,
                       offset_of(Space::device));
        world.aim_receive(receive, {}, static_cast<int>((host_.rank - distance + size) % size), 0,
                          offset_of(Space::device));
        Vci::Access(vci).send(send, false);
        Vci::Access(vci)->receive(receive);
        if (progress_->wait([&] { return send.done() && receive.done(); }) != METHANE_OK) {
            fatal("ran out of memory while finalizing");
        }
    }
}

Communicator Device::make_communicator(std::shared_ptr<const Group> local,
                                       std::shared_ptr<const Group> remote, int rank, Label out,
                                       Label in, const Communicator* parent) {
    // Only some members may make an inner communicator, so it cannot be counted.
    const uint32_t in_generation = parent != nullptr
                                       ? parent->in.context >> generation_shift
                                       : generations_.next(in.context_id, *remote, *local);
    const uint32_t out_generation =
        local == remote ? in_generation : generations_.next(out.context_id, *local, *remote);
    return {{out.context_id | out_generation << generation_shift, &progress_->vci(out.lane)},
            {in.context_id | in_generation << generation_shift, &progress_->vci(in.lane)},
            rank,
            std::move(remote),
            std::move(local)};
}

void Device::retire(const Communicator& communicator) {
    constexpr uint32_t all_spaces_and_offsets = offset_of(Space::device) | 1;
    Vci::Access(*communicator.in.vci)->discard(communicator.in.context, ~all_spaces_and_offsets);
}

Error Device::give_up(Vci& vci, Request& request, Error error) {
    const Vci::Access access(vci);
    if (request.done()) {
        return METHANE_OK;
    }
    if (!access->withdraw(request)) {
        fatal(error == METHANE_NO_MEMORY
                  ? "ran out of memory for incoming messages in the middle of a blocking transfer"
                  : "a nonblocking collective failed in the middle of a blocking transfer");
    }
    return error;
}

}  // namespace methane
