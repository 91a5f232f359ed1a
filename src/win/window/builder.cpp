#include "win/window/builder.hpp"

#include <algorithm>

#include "ch4/net/sharing/addressing.hpp"

namespace methane::win {

void Builder::gather(ConstBytes mine, void* all) const {
    check_host(plan_.allgather(plan_.host_comm, mine.data(), all, static_cast<int>(mine.size())));
}

void Builder::attempt(const std::function<void()>& step) {
    try {
        step();
    } catch (const Error& error) {
        mine_.error = static_cast<uint8_t>(error.code());
        (void)std::snprintf(reason_.data(), reason_.size(), "%s", error.what());
    } catch (const std::bad_alloc&) {
        mine_.error = METHANE_NO_MEMORY;
    }
}

// Every rank reports the failure of the lowest one that had any.
void Builder::throw_if_any(std::span<const uint8_t> errors) const {
    const auto failed = std::ranges::find_if(errors, [](uint8_t error) { return error != 0; });
    if (failed != errors.end()) {
        std::vector<Reason> reasons(size_);
        gather(bytes_of(reason_), reasons.data());
        const auto rank = failed - errors.begin();
        throw_error(
            static_cast<ErrorCode>(*failed),
            "rank " + std::to_string(rank) + " cannot make the window: " + reasons[rank].data());
    }
}

void Builder::collectively(const std::function<void()>& step) {
    std::vector<uint8_t> errors(size_);
    attempt(step);
    gather(bytes_of(mine_.error), errors.data());
    throw_if_any(errors);
}

void Builder::exchange_after(const std::function<void()>& step) {
    std::vector<uint8_t> errors(size_);
    members_.resize(size_);
    attempt(step);
    gather(bytes_of(mine_), members_.data());
    std::ranges::transform(members_, errors.begin(), &Member::error);
    throw_if_any(errors);
}

std::unique_ptr<methane_win> Builder::build() {
    exchange_after([&] { read_hints(); });
    check_agreement();
    mine_.contiguous = std::ranges::any_of(members_, &Member::contiguous);
    window_->hints.alloc_shared_noncontig &= !mine_.contiguous;
    window_->hints.operations_apart = std::ranges::all_of(members_, &Member::operations_apart);
    exchange_after([&] { prepare(); });
    if (std::ranges::any_of(members_, &Member::lacks_cards)) {
        exchange_cards();
    }
    collectively([&] { connect(); });
    METHANE_LOG(win, debug, "window %u has the paths %s", window_->targets.context,
                window_->count_paths().c_str());
    return std::move(window_);
}

void Builder::read_hints() {
    window_ = std::make_unique<methane_win>(device_, comm_, plan_.flavor);
    Hints& hints = window_->hints;
    hints.read(plan_.hints, device_.settings());
    for (int rank = 0; rank < size_; ++rank) {
        if (device_.node().rank_of(window_->targets.peer(rank))) {
            local_ranks_.push_back(rank);
        }
    }
    const bool shared = plan_.flavor == METHANE_SHARED;
    if (shared && spans_nodes()) {
        throw_error(METHANE_RMA_SHARED,
                    "the ranks of a shared window must share a node and a launch");
    }
    mine_.size = plan_.part.size;
    mine_.unit = plan_.part.unit;
    mine_.path = hints.path;
    mine_.atomicity = hints.atomicity;
    mine_.operations_apart = hints.operations_apart;
    mine_.contiguous = shared && !hints.alloc_shared_noncontig;
    facts_ = {.wanted = hints.path, .dynamic = window_->targets.dynamic};
    mine_.leader = local_ranks_.front() == comm_.rank;
}

int Builder::holder() const {
    const auto first =
        std::ranges::find_if(members_, [](const Member& member) { return member.size != 0; });
    return first == members_.end() ? 0 : static_cast<int>(first - members_.begin());
}

void Builder::prepare() {
    const Sharing sharing = local_ranks_.size() > 1 ? Sharing::required : Sharing::if_possible;
    window_->control_ =
        allocate(device_, device_.heap(), sizeof(Control), alignof(Control), sharing);
    window_->targets[comm_.rank].control = new (window_->control_.get()) Control{};
    mine_.control = device_.heap().place_of({window_->control_.get(), sizeof(Control)});
    if (spans_nodes()) {
        window_->locks.permit.emplace(window_->targets);
        if (comm_.rank == arbiter_rank) {
            window_->arbiter_.emplace(window_->targets);
        }
    }
    mine_.window = window_->targets[comm_.rank].window =
        am::Lane::Access(window_->targets.lane)->add(*window_);

    if (spans_nodes() || mine_.atomicity == Atomicity::network) {
        open_network();
    }
    // The first member with any memory in a contiguous window holds all of it, aligned for itself.
    uint64_t size = mine_.size;
    for (int rank = comm_.rank + 1; rank < size_ && mine_.contiguous; ++rank) {
        size = __builtin_add_overflow(size, members_[rank].size, &size) ? UINT64_MAX : size;
    }
    const bool shared = plan_.flavor == METHANE_SHARED;
    if (plan_.flavor == METHANE_ALLOCATED ||
        (shared && (mine_.contiguous ? comm_.rank == holder() : size != 0))) {
        window_->memory_ =
            allocate(device_, shared ? device_.heap() : device_.program_heap(), size,
                     window_->hints.alignment, shared ? sharing : Sharing::if_possible);
    }
    auto* base =
        window_->memory_ ? window_->memory_.get() : static_cast<std::byte*>(plan_.part.base);
    mine_.memory = device_.program_heap().place_of({base, size});
    if (!mine_.memory.exists()) {
        mine_.memory = device_.heap().place_of({base, size});
    }
    if (!mine_.contiguous) {
        expose(base);
    }
}

void Builder::open_network() {
    am::Lane& lane = window_->targets.lane;
    lane.open_network();
    const am::Lane::Access access(lane);
    net::Network& network = *lane.network();
    card_ = network.business_card().encode();
    mine_.card_size = static_cast<uint32_t>(card_.size());
    for (int rank = 0; rank < size_; ++rank) {
        mine_.lacks_cards |= !lane.knows_card(window_->targets.peer(rank));
    }

    const netmod::OneSided* channel = network.one_sided();
    const bool needs_atomics = mine_.atomicity == Atomicity::network;
    if ((needs_atomics || mine_.path == RmaPath::native) &&
        net::shares_channel(network.business_card())) {
        throw_error(METHANE_UNSUPPORTED,
                    "the native path and the network domain need a channel for windows, which the "
                    "netmod has refused (METHANE_LOG=net says why)");
    }
    if (needs_atomics && (channel == nullptr || !channel->abilities().atomics)) {
        throw_error(METHANE_UNSUPPORTED,
                    "the network domain needs atomics, which the netmod's provider lacks; "
                    "METHANE_RMA_ATOMICITY=network picks one that has them");
    }
    if (mine_.path == RmaPath::native && channel == nullptr) {
        throw_error(METHANE_UNSUPPORTED,
                    "the native path needs put and get, which the netmod lacks");
    }
    facts_.hardware_rma = channel != nullptr && !channel->abilities().emulated;
    if (needs_registration(facts_, mine_.atomicity)) {
        window_->dispatcher.native =
            std::make_unique<NativePath>(window_->targets, window_->dispatcher.messages);
    }
}

void Builder::expose(std::byte* base) {
    const am::Lane::Access access(window_->targets.lane);
    mine_.address = reinterpret_cast<uint64_t>(base);
    mine_.registered = window_->dispatcher.native != nullptr;
    window_->exposure.set_base(base);
    if (mine_.size == 0) {
        return;
    }
    try {
        window_->exposure.attach(0, mine_.size, mine_.registered ? access->network() : nullptr);
    } catch (const Error& error) {
        // Packets still reach memory that cannot be registered, unless the program rules that out.
        if (mine_.path != RmaPath::automatic || mine_.atomicity != Atomicity::cpu) {
            throw;
        }
        METHANE_LOG(win, warn, "window %u takes packets: %s", window_->targets.context,
                    error.what());
        mine_.registered = false;
        window_->exposure.attach(0, mine_.size, nullptr);
    }
}

void Builder::check_agreement() const {
    const auto agreed = [&](auto Member::*field, const char* key) {
        if (!std::ranges::all_of(
                members_, [&](const Member& member) { return member.*field == mine_.*field; })) {
            throw_error(METHANE_BAD_HINT, std::string("the window's ranks disagree on ") + key);
        }
    };
    agreed(&Member::path, path_key);
    agreed(&Member::atomicity, atomicity_key);
}

void Builder::exchange_cards() {
    const size_t room = std::ranges::max(members_, {}, &Member::card_size).card_size;
    std::vector<std::byte> cards;
    collectively([&] {
        card_.resize(room);
        cards.resize(room * size_);
    });
    gather(card_, cards.data());
    collectively([&] {
        const am::Lane::Access access(window_->targets.lane);
        for (int rank = 0; rank < size_; ++rank) {
            access->add_card(window_->targets.peer(rank),
                             std::span(cards).subspan(rank * room, members_[rank].card_size));
        }
    });
}

std::byte* Builder::map(int rank, const shm::Heap::Place& place) {
    try {
        return window_->mappings_.emplace_back(device_.heap().map(place)).get();
    } catch (const Error& error) {
        throw_error(error.code(), "for rank " + std::to_string(rank) + ", " + error.what());
    }
}

void Builder::add_target(int rank) {
    Target& target = window_->targets[rank];
    const Member& member = members_[rank];
    target.size = member.size;
    target.unit = member.unit;
    target.address = member.address;
    target.window = member.window;
    const auto node_rank = device_.node().rank_of(window_->targets.peer(rank));
    PathFacts facts = facts_;
    facts.self = rank == comm_.rank;
    facts.same_node = node_rank.has_value();
    if (node_rank) {
        target.node_rank = static_cast<uint16_t>(*node_rank);
        if (!facts.self) {
            target.control = reinterpret_cast<Control*>(map(rank, member.control));
        }
        if (mine_.contiguous) {
            target.base = std::exchange(next_contiguous_, next_contiguous_ + member.size);
            // It serves only to tell alignment, which is the same in every mapping.
            target.address = reinterpret_cast<uint64_t>(target.base);
        } else if (facts.self) {
            target.base = window_->exposure.base();
        } else if (member.memory.exists() && !facts.dynamic) {
            target.base = map(rank, member.memory);
        }
    }
    facts.mapped = target.base != nullptr || member.size == 0;
    facts.registered = window_->dispatcher.native != nullptr && member.registered;
    target.path = select_path(facts);
}

void Builder::connect() {
    if (mine_.contiguous) {
        next_contiguous_ =
            window_->memory_ ? window_->memory_.get() : map(holder(), members_[holder()].memory);
    }
    std::vector<int> leaders;
    for (int rank = 0; rank < size_; ++rank) {
        add_target(rank);
        if (members_[rank].leader) {
            leaders.push_back(rank);
        }
        if (mine_.path == RmaPath::direct && window_->targets[rank].path != Path::direct) {
            throw_error(METHANE_UNSUPPORTED,
                        "the direct path needs memory on this node from MPI_Alloc_mem, "
                        "MPI_Win_allocate or MPI_Win_allocate_shared, which rank " +
                            std::to_string(rank) + " has not");
        }
    }
    if (mine_.contiguous) {
        expose(window_->targets[comm_.rank].base);
    }
    const bool mapped = (mine_.memory.exists() || mine_.size == 0 || mine_.contiguous) &&
                        plan_.flavor != METHANE_DYNAMIC && mine_.path != RmaPath::messages;
    window_->gets_packets_ = !mapped && local_ranks_.size() > 1;
    window_->fence.arrange(std::move(local_ranks_), std::move(leaders),
                           std::ranges::any_of(members_, &Member::registered));
    // Without locks, a local rank waits for nothing that this rank's next call would not do.
    if (!card_.empty() || (window_->gets_packets_ && !window_->hints.no_locks)) {
        window_->targets.lane.serve_in_background();
    }
}

}  // namespace methane::win
