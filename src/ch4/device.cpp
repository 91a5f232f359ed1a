#include "ch4/device.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include "base/base64.hpp"
#include "base/random.hpp"
#include "ch4/netmod/loader.hpp"

namespace methane {

Status Device::start(const methane_host& host, const Settings& settings) {
    host_ = host;
    settings_ = settings;
    std::vector<PeerId> neighbours;
    for (int rank = 0; rank < host.size; ++rank) {
        if (host.node_of[rank] == host.node_of[host.rank]) {
            neighbours.push_back(rank);
        }
    }
    const bool one_node = static_cast<int>(neighbours.size()) == host.size;
    Directory::Job job{random_key(), random_key()};
    if (const Error error = one_node ? METHANE_OK : host.share(&job, sizeof job, true)) {
        return {error, ""};
    }
    if (Status status = join_node(std::move(neighbours), job); !status.ok()) {
        return status;
    }
    directory_.emplace(job, host.rank, host.size, [this](PeerId peer) { return look_up(peer); });
    progress_.emplace(node_, settings_, host_);
    ports_.emplace(*progress_, *directory_);
    progress_->set_housekeeping([this] { ports_->refuse_strays(); });
    tell(std::to_string(host.size) + " ranks, of which " + std::to_string(node_.peers().size()) +
         " share this node and its " + std::to_string(node_.cores()) + " usable cores");
    if (one_node) {
        return {};
    }
    if (Status status = open_network(); !status.ok()) {
        return status;
    }
    return {host.publish(to_base64(progress_->network()->card().encode()).c_str()), ""};
}

// The job's identity rides on the node's broadcast, which saves a one-node job a second one.
Status Device::join_node(std::vector<PeerId> neighbours, Directory::Job& job) {
    const auto ranks = static_cast<uint32_t>(neighbours.size());
    const auto self =
        static_cast<uint32_t>(std::ranges::find(neighbours, host_.rank) - neighbours.begin());
    if (settings_.single_copy != 0 && ranks > 1) {
        shm::SingleCopy::admit_siblings();
    }
    const shm::Geometry wanted{
        .ranks = ranks,
        .vcis = host_.threaded ? static_cast<uint32_t>(settings_.vcis) : 1,
        .rings = std::min(static_cast<uint32_t>(settings_.shm_rings), ranks)};
    return node_.join(
        std::move(neighbours), self, wanted,
        [&](Bytes bytes) {
            std::vector<std::byte> both(sizeof job + bytes.size());
            std::memcpy(both.data(), &job, sizeof job);
            std::memcpy(both.data() + sizeof job, bytes.data(), bytes.size());
            const Error error = host_.share(both.data(), static_cast<int>(both.size()), false);
            std::memcpy(&job, both.data(), sizeof job);
            std::memcpy(bytes.data(), both.data() + sizeof job, bytes.size());
            return Status(error, "");
        },
        settings_.shm_dir);
}

void Device::tell(const std::string& line) const {
    if (settings_.verbose != 0 && host_.rank == 0) {
        (void)std::fprintf(stderr, "Methane: %s\n", line.c_str());
    }
}

std::optional<Card> Device::look_up(PeerId peer) const {
    std::array<char, 8192> text{};
    const bool found =
        host_.look_up(static_cast<int>(peer), text.data(), text.size()) == METHANE_OK;
    const auto bytes = found ? from_base64(text.data()) : std::nullopt;
    return bytes ? Card::decode(*bytes) : std::nullopt;
}

Status Device::open_network() {
    const std::lock_guard lock(opening_);
    if (progress_->network() != nullptr) {
        return {};
    }
    if (netmod::built().empty()) {
        return {METHANE_UNSUPPORTED,
                "this build has no netmod, so a job must run on one node and cannot spawn or "
                "connect; configure with --with-netmod=ofi or ucx"};
    }
    const std::string name = netmod::built()[settings_.netmod];
    const netmod::Options options{
        directory_->world_size(), node_.self(),
        static_cast<Atomicity>(settings_.rma_atomicity) == Atomicity::network,
        netmod::distance_to_nic};
    std::unique_ptr<netmod::Channel> channel;
    if (Status status = netmod::load(name, options, netmod_, channel); !status.ok()) {
        return status;
    }
    tell(name + " netmod: " + netmod_->description().data());
    progress_->attach(std::make_unique<netmod::Network>(
        std::move(channel), *directory_,
        network_setup([this] { progress_->call_service(); }, netmod::Purpose::messages)));
    return {};
}

netmod::Network::Setup Device::network_setup(std::function<void()> call_service,
                                             netmod::Purpose purpose) const {
    return {netmod::built()[settings_.netmod],
            netmod_->description().data(),
            netmod_->limits(),
            std::chrono::seconds(settings_.connect_timeout),
            std::move(call_service),
            purpose};
}

Status Device::open_window_network(std::function<void()> call_service,
                                   std::unique_ptr<netmod::Network>& network) {
    std::unique_ptr<netmod::Channel> channel;
    Status status = open_network();
    if (status.ok()) {
        status = netmod::open_channel(*netmod_, netmod::Purpose::windows, channel);
    }
    if (status.ok()) {
        network = std::make_unique<netmod::Network>(
            std::move(channel), *directory_,
            network_setup(std::move(call_service), netmod::Purpose::windows));
    }
    return status;
}

SideChannel& Device::side_channel(const std::function<std::unique_ptr<SideChannel>()>& make) {
    const std::lock_guard lock(opening_);
    if (!side_channel_) {
        side_channel_ = make();
    }
    return *side_channel_;
}

SideChannel* Device::side_channel() {
    const std::lock_guard lock(opening_);
    return side_channel_.get();
}

Status Device::finish() {
    netmod::Network* network = progress_->network();
    if (network != nullptr) {
        // Other worlds take no part in the barrier, and may still be about to receive.
        const auto connected = [&](PeerId peer) {
            return directory_->foreign(peer) && !network->has_left(peer);
        };
        wait_while_finishing([&] {
            return !Vci::Access(progress_->vci(0))->sending_to(connected) && network->drained();
        });
    }
    barrier();
    if (network != nullptr) {
        // Sends to such a rank have completed and been lost, and it may wait for them for ever.
        wait_while_finishing([&] { return network->drained(); });
        if (const PeerId rank = network->unreachable_rank(); rank != no_peer) {
            return {METHANE_PEER_LOST, directory_->describe_loss(rank)};
        }
        // A peer that has gone without the netmod's noticing would never answer.
        const Clock::time_point limit = Clock::now() + std::chrono::seconds(10);
        network->say_goodbye();
        wait_while_finishing([&] {
            const bool side_left = !side_channel_ || side_channel_->leave();
            return (side_left && network->all_said_goodbye()) || Clock::now() > limit;
        });
    }
    node_.leave();
    return {};
}

void Device::wait_while_finishing(const std::function<bool()>& done) {
    if (progress_->wait(done) != METHANE_OK) {
        fatal("ran out of memory while finalizing");
    }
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
        wait_while_finishing([&] { return send.done() && receive.done(); });
    }
}

Communicator Device::make_communicator(std::shared_ptr<const Group> local,
                                       std::shared_ptr<const Group> remote, int rank, Label out,
                                       Label in, const Communicator* parent) {
    // The network belongs to the first VCI.
    if (!within_node(*local) || !within_node(*remote)) {
        out.lane = in.lane = 0;
    }
    const uint64_t ours = directory_->hash(*local);
    const uint64_t theirs = local == remote ? ours : directory_->hash(*remote);
    // Only some members may make an inner communicator, so it cannot be counted.
    const uint32_t in_generation = parent != nullptr
                                       ? parent->in.context >> generation_shift
                                       : generations_.next(in.context_id, theirs, ours);
    const uint32_t out_generation =
        local == remote ? in_generation : generations_.next(out.context_id, ours, theirs);
    return {{out.context_id | out_generation << generation_shift, &progress_->vci(out.lane)},
            {in.context_id | in_generation << generation_shift, &progress_->vci(in.lane)},
            rank,
            std::move(remote),
            std::move(local)};
}

bool Device::within_node(const Group& group) const {
    int rank = 0;
    while (rank < group.size() && node_of(group[rank]) == host_.node_of[host_.rank]) {
        ++rank;
    }
    return rank == group.size();
}

void Device::retire(const Communicator& communicator) {
    const uint32_t context = communicator.in.context;
    Vci::Access(*communicator.in.vci)->discard([&](uint32_t other) {
        const uint32_t space = other & offset_of(Space::device);
        return space != offset_of(Space::device) && ((other - space) | 1) == (context | 1);
    });
}

}  // namespace methane
