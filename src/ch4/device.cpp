#include "ch4/device.hpp"

#include <algorithm>
#include <string>

#include "base/base64.hpp"
#include "base/random.hpp"
#include "ch4/agreement.hpp"
#include "ch4/netmod/loader.hpp"
#include "ch4/stall_report.hpp"
#include "ch4/summary.hpp"

namespace methane {
namespace {

bool is_the_devices(const Message& message) {
    return (message.envelope.context & offset_of(Space::device)) == offset_of(Space::device);
}

bool all_members(const Group& group, const auto& condition) {
    int rank = 0;
    while (rank < group.size() && condition(group[rank])) {
        ++rank;
    }
    return rank == group.size();
}

// Each has a connection to every peer that it talks to, and descriptors are scarce in a large job.
uint32_t network_vcis(const methane_host& host, const Settings& settings) {
    const uint64_t automatic = host.size <= 64 ? 4 : host.size <= 128 ? 2 : 1;
    const uint64_t wanted = settings.net_vcis != 0 ? settings.net_vcis : automatic;
    return host.threaded ? static_cast<uint32_t>(std::min(wanted, settings.vcis)) : 1;
}

}  // namespace

// What all ranks learn from rank 0.
struct Device::Charter {
    Directory::Job job;
    Agreement agreement;
    uint32_t network_vcis;
};

// The service thread's errand uses this device's members.
Device::~Device() {
    if (progress_) {
        progress_->stop_service();
    }
}

Status Device::start(const methane_host& host, Configuration configuration) {
    host_ = host;
    configuration_ = std::move(configuration);
    if (Settings& settings = configuration_.settings; settings.stall_seconds != 0) {
        settings.spin_us = std::min<uint64_t>(settings.spin_us, Watchdog::longest_spin.count());
        watchdog_.emplace(*this, host_);
    }
    std::vector<PeerId> neighbours;
    for (int rank = 0; rank < host.size; ++rank) {
        if (host.node_of[rank] == host.node_of[host.rank]) {
            neighbours.push_back(rank);
        }
    }
    const bool one_node = static_cast<int>(neighbours.size()) == host.size;
    Charter charter{{random_key(), random_key()},
                    Agreement(configuration_),
                    one_node ? 1 : network_vcis(host_, settings())};
    if (const Error error = one_node ? METHANE_OK : host.share(&charter, sizeof charter, true)) {
        return {error, ""};
    }
    if (Status status = join_node(std::move(neighbours), charter); !status.ok()) {
        return status;
    }
    if (Status status = charter.agreement.check(configuration_, host.rank, one_node);
        !status.ok()) {
        return status;
    }
    network_vcis_ = charter.network_vcis;
    directory_.emplace(charter.job, host.rank, host.size,
                       [this](PeerId peer) { return look_up(peer); });
    progress_.emplace(node_, settings(), host_, watchdog());
    ports_.emplace(*progress_, *directory_);
    progress_->set_housekeeping([this] { ports_->refuse_strays(); });
    if (network_vcis_ > 1) {
        progress_->set_errand([this] { answer_referrals(); });
    }
    summarize_job(host_, settings(), node_);
    if (one_node) {
        return {};
    }
    if (Status status = open_network(); !status.ok()) {
        return status;
    }
    return {host.publish(to_base64(progress_->network()->card().encode()).c_str()), ""};
}

// The charter rides on the node's broadcast, which saves a one-node job a second one.
Status Device::join_node(std::vector<PeerId> neighbours, Charter& charter) {
    const auto ranks = static_cast<uint32_t>(neighbours.size());
    const auto self =
        static_cast<uint32_t>(std::ranges::find(neighbours, host_.rank) - neighbours.begin());
    if (settings().single_copy != 0 && ranks > 1) {
        shm::SingleCopy::admit_siblings();
    }
    const shm::Geometry wanted{
        .ranks = ranks,
        .vcis = std::max(host_.threaded ? static_cast<uint32_t>(settings().vcis) : 1,
                         charter.network_vcis),
        .rings = std::min(static_cast<uint32_t>(settings().shm_rings), ranks)};
    return node_.join(
        std::move(neighbours), self, wanted,
        [&](Bytes bytes) {
            std::vector<std::byte> both(sizeof charter + bytes.size());
            std::memcpy(both.data(), &charter, sizeof charter);
            std::memcpy(both.data() + sizeof charter, bytes.data(), bytes.size());
            const Error error = host_.share(both.data(), static_cast<int>(both.size()), false);
            std::memcpy(static_cast<void*>(&charter), both.data(), sizeof charter);
            std::memcpy(bytes.data(), both.data() + sizeof charter, bytes.size());
            return Status(error, "");
        },
        settings().shm_dir);
}

Settings Device::settings_in_force() {
    const std::lock_guard lock(opening_);
    return progress_ && progress_->network() != nullptr ? network_settings_ : settings();
}

std::optional<Card> Device::look_up(PeerId peer) const {
    // A job on one node publishes no cards, and a neighbour's is only wanted for its host's name.
    if (node_.rank_of(peer)) {
        return Card{directory_->name_of(peer), 0, {}, {}, host_name()};
    }
    std::array<char, 8192> text{};
    const bool found =
        host_.look_up(static_cast<int>(peer), text.data(), text.size()) == METHANE_OK;
    const auto bytes = found ? from_base64(text.data()) : std::nullopt;
    return bytes ? Card::decode(*bytes) : std::nullopt;
}

Status Device::load_netmod() {
    if (netmod::built().empty()) {
        return {METHANE_UNSUPPORTED,
                "this build has no netmod, so a job must run on one node and cannot spawn or "
                "connect; configure with --with-netmod=ofi or ucx"};
    }
    netmod_name_ = netmod::built()[settings().netmod];
    return netmod::load(netmod_name_,
                        netmod::options_for(settings(), directory_->world_size(), node_.self()),
                        netmod_);
}

Status Device::open_network(uint32_t vci) {
    const std::lock_guard lock(opening_);
    Vci& owner = progress_->vci(vci);
    if (owner.network() != nullptr) {
        return {};
    }
    std::unique_ptr<netmod::Channel> channel;
    Status status = netmod_ ? Status() : load_netmod();
    if (status.ok()) {
        status = netmod::open_channel(*netmod_, netmod::Purpose::messages, channel);
        status = {status.code(), netmod_name_ + " netmod: " + status.message()};
    }
    if (!status.ok()) {
        return status;
    }
    if (vci == 0) {
        network_settings_ = configuration_.on_network(netmod_name_, netmod_->providers()).settings;
        summarize_network(host_, settings(),
                          netmod_name_ + " netmod: " + netmod_->description().data());
    }
    netmod::Network::Setup setup =
        network_setup([this] { progress_->call_service(); }, netmod::Purpose::messages);
    setup.vci = static_cast<netmod::VciIndex>(vci);
    setup.first = progress_->network();
    setup.wake_sleepers = [this] { progress_->announce(news::work); };
    setup.tell_loss = [this](PeerId peer) {
        if (!directory_->foreign(peer)) {
            progress_->networks().spread_loss(peer);
        }
    };
    progress_->attach(owner, std::make_unique<netmod::Network>(std::move(channel), *directory_,
                                                               std::move(setup)));
    return {};
}

// The sender's communicator may be ready long before this rank's program makes its own. A referral
// is kept until its network can be opened.
void Device::answer_referrals() try {
    netmod::Network& first = *progress_->network();
    for (netmod::Network::Referral& referral : first.take_referrals()) {
        if (referral.vci == 0 || referral.vci >= network_vcis_) {
            continue;
        }
        if (open_network(referral.vci).ok()) {
            progress_->vci(referral.vci).network()->answer_referral(referral.card);
        } else {
            first.keep_referral(std::move(referral));
        }
    }
} catch (const std::bad_alloc&) {
    fatal("ran out of memory for a connection from another node");
}

netmod::Network::Setup Device::network_setup(std::function<void()> call_service,
                                             netmod::Purpose purpose) const {
    // Whoever has raised the limit on first contacts, as for a debugger, needs as long later on.
    const bool unlimited =
        network_settings_.peer_timeout == 0 || network_settings_.connect_timeout == 0;
    const uint64_t peer_limit =
        std::max(network_settings_.peer_timeout, network_settings_.connect_timeout);
    return {netmod_name_,
            netmod_->description().data(),
            netmod::limits_of(*netmod_, network_settings_),
            std::chrono::seconds(network_settings_.connect_timeout),
            std::move(call_service),
            purpose,
            network_settings_.net_batch_limit,
            network_settings_.net_frames,
            std::chrono::seconds(unlimited ? 0 : peer_limit)};
}

Status Device::open_window_network(std::function<void()> call_service,
                                   std::unique_ptr<netmod::Network>& network) {
    std::unique_ptr<netmod::Channel> channel;
    Status status = open_network();
    if (status.ok()) {
        const std::lock_guard lock(opening_);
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
    const Networks& networks = progress_->networks();
    netmod::Network* network = networks.first();
    if (network != nullptr) {
        // Other worlds take no part in the barrier, and may still be about to receive.
        const auto connected = [&](PeerId peer) {
            return directory_->foreign(peer) && !network->has_left(peer);
        };
        wait_while_finishing("connected jobs to receive what it has sent", [&] {
            return !Vci::Access(progress_->vci(0))->sending_to(connected) && networks.drained();
        });
    }
    barrier();
    if (network != nullptr) {
        // Sends to such a rank have completed and been lost, and it may wait for them for ever.
        wait_while_finishing("its last frames to leave", [&] { return networks.drained(); });
        if (const PeerId rank = networks.unreachable_rank(); rank != no_peer) {
            return {METHANE_PEER_LOST, directory_->describe_loss(rank)};
        }
        // A peer that has gone without the netmod's noticing would never answer.
        const Clock::time_point limit = Clock::now() + std::chrono::seconds(10);
        networks.say_goodbye();
        wait_while_finishing("its peers to close their connections", [&] {
            const bool side_left = !side_channel_ || side_channel_->leave();
            return (side_left && networks.all_said_goodbye()) || Clock::now() > limit;
        });
    }
    node_.leave();
    return {};
}

void Device::wait_while_finishing(const char* what, const std::function<bool()>& done) {
    const auto explain = [&](StallReport& report) { report.waits_for(what); };
    // Another world's sender may be finalizing too, and waiting for this one in its turn. Or it
    // may be about to cancel, so its messages are kept for a while.
    const Clock::time_point kept_until = Clock::now() + std::chrono::seconds(1);
    const auto discard_and_check = [&] {
        if (progress_->network() != nullptr && Clock::now() > kept_until) {
            Vci::Access(progress_->vci(0))->discard([&](const Message& message) {
                return directory_->foreign(message.sender) && !is_the_devices(message);
            });
        }
        return done();
    };
    if (progress_->wait_explained(discard_and_check, explain) != METHANE_OK) {
        fatal("ran out of memory while finalizing");
    }
}

Communicator Device::private_world() {
    const auto everyone = std::make_shared<const Group>(0, host_.size);
    Vci& vci = progress_->vci(0);
    return {{0, &vci}, {0, &vci}, host_.rank, everyone, everyone};
}

// Until all ranks are here, another may still need this one to answer, or to copy from its memory.
// A lost peer ends only the steps that it was part of.
void Device::barrier() {
    const Communicator world = private_world();
    Vci& vci = *world.in.vci;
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
        wait_while_finishing("the other ranks to finalize",
                             [&] { return send.done() && receive.done(); });
    }
}

Communicator Device::make_communicator(std::shared_ptr<const Group> local,
                                       std::shared_ptr<const Group> remote, int rank, Label out,
                                       Label in, const Communicator* parent) {
    Vci& out_vci = vci_for(out.lane, *local, *remote);
    Vci& in_vci = vci_for(in.lane, *local, *remote);
    const uint64_t ours = directory_->hash(*local);
    const uint64_t theirs = local == remote ? ours : directory_->hash(*remote);
    // Only some members may make an inner communicator, so it cannot be counted.
    const uint32_t in_generation = parent != nullptr
                                       ? parent->in.context >> generation_shift
                                       : generations_.next(in.context_id, theirs, ours);
    const uint32_t out_generation =
        local == remote ? in_generation : generations_.next(out.context_id, ours, theirs);
    return {{out.context_id | out_generation << generation_shift, &out_vci},
            {in.context_id | in_generation << generation_shift, &in_vci},
            rank,
            std::move(remote),
            std::move(local)};
}

// All members choose alike. Other worlds may have other settings, so they share the first VCI.
Vci& Device::vci_for(uint32_t lane, const Group& local, const Group& remote) {
    if (within_node(local) && within_node(remote)) {
        return progress_->vci(lane);
    }
    const auto within_world = [&](const Group& group) {
        return all_members(group, [&](PeerId peer) { return !directory_->foreign(peer); });
    };
    const uint32_t index = lane % network_vcis_;
    if (index == 0 || !within_world(local) || !within_world(remote)) {
        return progress_->vci(0);
    }
    require(open_network(index));
    return progress_->vci(index);
}

bool Device::within_node(const Group& group) const {
    return all_members(group, [&](PeerId peer) { return node_of(peer) == node_of(host_.rank); });
}

void Device::retire(const Communicator& communicator) {
    const uint32_t context = communicator.in.context;
    Vci::Access(*communicator.in.vci)->discard([&](const Message& message) {
        const uint32_t other = message.envelope.context & ~offset_of(Space::device);
        return !is_the_devices(message) && (other | 1) == (context | 1);
    });
}

Error Device::see_out_messages(const Communicator& communicator) {
    netmod::Network* network = progress_->network();
    const auto parting = [&](PeerId peer) {
        return directory_->foreign(peer) && communicator.remote->rank_of(peer) >= 0;
    };
    const auto explain = [](StallReport& report) { report.waits_for("its messages to leave"); };
    return progress_->wait_explained(
        [&] { return network == nullptr || network->drained(parting); }, explain);
}

}  // namespace methane
