// Opens, connects and closes a channel.
#include <algorithm>

#include "ch4/netmod/ofi/channel.hpp"
#include "ch4/netmod/ofi/failure.hpp"

namespace methane::netmod::ofi {
namespace {

// A provider that reports no size for a queue gets a small one.
size_t queue_size(size_t reported, size_t most) {
    return reported == 0 ? 64 : std::clamp<size_t>(reported, 2, most);
}

}  // namespace

FabricChannel::Sizes::Sizes(const Fabric& fabric) : frame(fabric.limits().frame) {
    constexpr size_t buffer_budget = 2 << 20;  // In each direction.
    const fi_info& offer = fabric.offer();
    inject = fabric.provider().hands_over_injections() ? offer.tx_attr->inject_size : 0;

    const bool staged = fabric.registers_buffers();
    sends = queue_size(offer.tx_attr->size, staged ? buffer_budget / frame : 1024);
    sends_per_peer = std::max<size_t>(sends / 4, 1);
    staged_frames = staged ? sends : 0;

    const size_t receives = queue_size(offer.rx_attr->size, 2048);
    frame_receives = std::min(receives / 2, buffer_budget / frame);
    bulk_receives = receives - frame_receives;
}

FabricChannel::FabricChannel(const Fabric& fabric)
    : fabric_(fabric),
      sizes_(fabric),
      sends_(Operation::Kind::send, sizes_.sends),
      frame_receives_(Operation::Kind::frame_receive, sizes_.frame_receives),
      bulk_receives_(Operation::Kind::bulk_receive, sizes_.bulk_receives),
      siblings_(fabric.provider().shares_mappings() ? Siblings::join() : nullptr),
      port_(fabric, sizes_.sends + sizes_.frame_receives + sizes_.bulk_receives) {
    // The extra cache line keeps short frames from all falling into one set of the cache.
    const size_t stride = sizes_.frame + 64;
    const size_t size = stride * (sizes_.frame_receives + sizes_.staged_frames);
    buffers_ = std::make_unique_for_overwrite<std::byte[]>(size);
    std::byte* next = buffers_.get();
    for (const auto group : {frame_receives_.all(), sends_.all().first(sizes_.staged_frames)}) {
        for (Operation& operation : group) {
            operation.frame = std::exchange(next, next + stride);
        }
    }
    require(port_.register_memory({buffers_.get(), size}, FI_SEND | FI_RECV, buffers_region_),
            "register its buffers (see ulimit -l)");
    buffers_descriptor_ = descriptor_of(buffers_region_);

    post_frame_receives();
    if (!frame_receives_.any_posted()) {
        throw Failure("cannot post a receive");
    }
}

FabricChannel::~FabricChannel() {
    // Nothing tells when an injected frame has left the NIC, and closing would drop it.
    if (injected_ && fabric_.provider().grade() == Provider::Grade::fabric) {
        const timespec linger = to_timespec(std::chrono::milliseconds(20));
        nanosleep(&linger, nullptr);
    }
    if (siblings_ == nullptr) {
        port_.stop();
    }
    sends_.close_regions();
    bulk_receives_.close_regions();
    buffers_region_.reset();
    if (siblings_ != nullptr) {
        siblings_->keep(std::move(port_));
    }
}

bool FabricChannel::connect(ConstBytes address, Endpoint& peer) noexcept try {
    peers_.push_back({.address = port_.insert(address), .probe = nullptr});
    peer = peers_.size() - 1;
    return true;
} catch (const std::exception& failure) {
    compose(error_, fabric_.description().data(), ": ", failure.what());
    return false;
}

}  // namespace methane::netmod::ofi
