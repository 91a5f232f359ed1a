// Opens, connects and closes a channel.
#include <unistd.h>

#include <algorithm>

#include "ch4/netmod/ofi/atomics.hpp"
#include "ch4/netmod/ofi/channel.hpp"
#include "ch4/netmod/ofi/settings.hpp"

namespace methane::netmod::ofi {
namespace {

// A provider that reports no size for a queue gets a small one.
size_t queue_size(size_t reported, size_t max) {
    return reported == 0 ? 64 : std::clamp<size_t>(reported, 2, max);
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

// Of the others, shm writes straight into its peer, and the rest may have a NIC or a thread do so.
bool is_emulated(const Provider& provider, const fi_info& offer) {
    return provider.is_tcp() && offer.domain_attr->data_progress == FI_PROGRESS_MANUAL &&
           !(provider.layered() && rxm_may_have_thread());
}

}  // namespace

FabricChannel::Sizes::Sizes(const Fabric& fabric, const fi_info& offer, Purpose purpose)
    : frame(fabric.limits().frame),
      // The extra cache line keeps short frames from all falling into one set of the cache.
      stride(round_up(frame, 64) + 64) {
    const Provider& provider = fabric.provider();
    inject = provider.hands_over_injections() ? offer.tx_attr->inject_size : 0;
    tracked_inject = provider.uses_sockets() ? 0 : offer.tx_attr->inject_size;

    // In each direction. Buffers that are staged are pinned, so there are fewer of them.
    const size_t max_frames = (2 << 20) / frame;
    const bool staged = registers_buffers(offer);
    sends = queue_size(offer.tx_attr->size, staged ? std::min<size_t>(max_frames, 128) : 1024);
    sends_per_peer = std::max<size_t>(sends / 4, 1);
    staged_frames = staged ? sends : 0;

    const size_t receives = queue_size(offer.rx_attr->size, staged ? 128 : 2048);
    frame_receives = std::min(receives / 2, max_frames);
    const bool tagged = fabric.long_messages() == LongMessages::tagged;
    bulk_receives = purpose == Purpose::messages && tagged ? receives - frame_receives : 0;

    buffers = round_up(stride * (frame_receives + staged_frames), page_size());
}

FabricChannel::FabricChannel(const Fabric& fabric, std::shared_ptr<fi_info> offer, Purpose purpose)
    : fabric_(fabric),
      offer_(std::move(offer)),
      sizes_(fabric, *offer_, purpose),
      reads_(purpose == Purpose::messages && fabric.reads()),
      pinned_(fabric.claim_channel(registers_buffers(*offer_) ? sizes_.buffers : 0)),
      sends_(Operation::Kind::send, sizes_.sends),
      frame_receives_(Operation::Kind::frame_receive, sizes_.frame_receives),
      bulk_receives_(Operation::Kind::bulk_receive, sizes_.bulk_receives),
      keeper_(fabric.provider().shares_mappings() ? PortKeeper::join() : nullptr),
      port_(fabric, offer_, sizes_.sends + sizes_.frame_receives + sizes_.bulk_receives),
      registrar_(fabric, *offer_, port_) {
    uint64_t access = FI_SEND | FI_RECV | (reads_ ? FI_READ : 0);
    if (purpose == Purpose::windows && (offer_->caps & FI_RMA) != 0) {
        access |= FI_READ | FI_WRITE;
        abilities_ = {.max_size = std::min(offer_->ep_attr->max_msg_size, max_bulk),
                      .atomics = has_atomics(*offer_, port_.domain()),
                      .emulated = is_emulated(fabric.provider(), *offer_)};
    } else if (purpose == Purpose::windows) {
        log_line(log::Level::warn, "the provider has no put and get, so windows use messages");
    }

    // A forked child may lack the pages that are registered, so they hold nothing else.
    buffers_.reset(static_cast<std::byte*>(std::aligned_alloc(page_size(), sizes_.buffers)));
    if (buffers_ == nullptr) {
        throw std::bad_alloc();
    }
    std::byte* next = buffers_.get();
    for (const auto group : {frame_receives_.all(), sends_.all().first(sizes_.staged_frames)}) {
        for (Operation& operation : group) {
            operation.frame = std::exchange(next, next + sizes_.stride);
        }
    }
    registrar_.register_frames({buffers_.get(), sizes_.buffers}, access);

    post_frame_receives();
    if (!frame_receives_.any_posted()) {
        throw module_error("cannot post a receive");
    }
}

FabricChannel::~FabricChannel() {
    // Without a shared receive queue, rxm crashes if it closes a connection with a message unread.
    if (fabric_.provider().is_verbs()) {
        port_.queue().drain();
    }
    if (keeper_ == nullptr) {
        port_.stop();
    }
    sends_.close_regions();
    bulk_receives_.close_regions();
    if (keeper_ != nullptr) {
        keeper_->keep(std::move(port_));
    }
}

bool FabricChannel::connect(ConstBytes address, Endpoint& peer) noexcept {
    return guarded(error_, fabric_.description().data(), [&] {
        const fi_addr_t inserted =
            keeper_ == nullptr ? port_.insert(address) : port_.insert(PortKeeper::respell(address));
        const bool needs_handshake = fabric_.provider().drops_new_connections();
        peer = peers_.size();
        peers_.push_back({inserted, needs_handshake ? Handshake::due : Handshake::over});
        return true;
    });
}

}  // namespace methane::netmod::ofi
