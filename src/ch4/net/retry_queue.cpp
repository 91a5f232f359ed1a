#include "ch4/net/retry_queue.hpp"

#include "base/assert.hpp"
#include "ch4/net/sharing/addressing.hpp"

namespace methane::net {

using Kind = Posting::Kind;

void RetryQueue::send_bulk(Posting& posting, ConstBytes from) {
    PeerLink& link = *posting.link;
    posting.bytes = {const_cast<std::byte*>(from.data()), from.size()};
    link.queued.push_back(posting);
    mark_busy(link);
    flush(link);
    if (link.Busy::linked()) {
        call_progress_thread();
    }
}

Bytes RetryQueue::next_part(const Posting& read) const {
    const Bytes rest = read.bytes.subspan(read.offset);
    return rest.first(std::min(rest.size(), context_.setup.limits.bulk));
}

Post RetryQueue::post(Posting& posting) {
    netmod::Channel& channel = context_.channel;
    const netmod::Endpoint peer = *posting.link->endpoint;
    if (posting.kind == Kind::frame) [[likely]] {
        return channel.send(peer, posting.bytes, &posting);
    }
    if (posting.kind != Kind::read) {
        const bool shares = shares_channel(*posting.link->business_card);
        const uint64_t tag = marked_tag(posting.tag, shares ? mark_of(context_.setup) : 0);
        return channel.bulk_send(peer, posting.bytes, tag, &posting);
    }
    const Post answer = channel.remote_reads()->read(peer, posting.key, posting.offset,
                                                     next_part(posting), &posting);
    posting.cannot_register = answer == Post::cannot_register;
    return answer;
}

[[gnu::flatten]] bool RetryQueue::flush(PeerLink& link) {
    if (!link.endpoint && !link.broken() && !link.queued.empty()) {
        if (!link.business_card) {
            return false;  // The address exchange will bring it.
        }
        connect(link);
    }
    bool moved = false;
    for (Posting& posting : link.queued) {
        const Post answer = link.broken() ? Post::failed : post(posting);
        if (answer == Post::retry) {
            break;
        }
        posting.unlink();
        if (answer == Post::pending) {
            pending_.push_back(posting);
        } else {
            finish(posting, answer == Post::done || posting.cannot_register);
        }
        moved = true;
    }
    if (link.Busy::linked() && link.queued.empty() && link.batch == nullptr) {
        link.Busy::unlink();
    }
    return moved;
}

[[gnu::noinline]] bool RetryQueue::connect(PeerLink& link) {
    if (netmod::Endpoint endpoint = 0; !link.endpoint && !link.broken()) {
        if (shares_channel(*link.business_card)) {
            link.endpoint = connect_to_shared(context_, link);
        } else if (context_.channel.connect(link.business_card->address, endpoint)) {
            link.endpoint = endpoint;
        }
        if (!link.endpoint) {
            links_.fail(link);
        }
    }
    return !link.broken();
}

[[gnu::noinline]] void RetryQueue::continue_read(Posting& read) {
    read.offset += next_part(read).size();
    if (read.cannot_register) {
        METHANE_LOG(net, debug, "%zu bytes from peer %u come in frames: %s", read.bytes.size(),
                    read.link->peer, context_.channel.last_error().data());
    }
    if (read.cannot_register || read.offset == read.bytes.size()) {
        ended_reads_.push_back(read);
    } else {
        read.link->queued.push_back(read);
        mark_busy(*read.link);
        call_progress_thread();
    }
}

// The two sides of a failed bulk transfer cannot know how much of it the other saw, so it breaks
// the link like any other failure.
void RetryQueue::finish(Posting& posting, bool succeeded) {
    METHANE_ASSERT(!posting.linked(), "it is recycled or delivered through the same link");
    PeerLink& link = *posting.link;
    if (!succeeded) {
        links_.fail(link);
    }
    if (posting.kind == Kind::frame) {
        --link.frames;
        --frames_;
        link.connecting.reset();
        context_.postings.recycle(posting);
        return;
    }
    if (posting.kind == Kind::read && succeeded) {
        return continue_read(posting);
    }
    const bool preposted = posting.kind == Kind::preposted_send;
    if (Posting* transfer = preposted ? std::exchange(posting.follower, nullptr) : &posting) {
        if (preposted ? !link.broken() : succeeded) {
            report(*transfer);
        } else {
            --link.transfers;
            context_.postings.recycle(*transfer);
        }
    }
}

}  // namespace methane::net
