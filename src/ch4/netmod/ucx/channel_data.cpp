// The data path of a channel: posting, polling and arming.
#include "ch4/netmod/ucx/channel.hpp"

namespace methane::netmod::ucx {
namespace {

// The kernel copies a long message to the start of fresh pages, just behind UCX's header. Most long
// buffers begin near the start of a page too, and AMD's processors take up to twice as long over a
// copy whose two ends lie within a cache line of each other in their pages. So the head of a
// pre-posted send goes by itself.
size_t head_of(uint64_t tag, size_t size) {
    constexpr size_t head_size = 1600;
    return (tag & prepost_tags) != 0 && size > head_size ? head_size : 0;
}
constexpr ucp_tag_t head_mark = tag_mask + 1;
static_assert(TaggedFrames::tag > (head_mark | tag_mask));

// UCX would queue without bound. Past this many, frames are better off in the core's batches.
constexpr unsigned send_window = 64;

// Time for all that a vanished sender had already put on the wire to arrive.
constexpr std::chrono::seconds cancel_grace{1};

// UCX gives a socket a contiguous message by `sendmsg`, and a list by a copy and `send`. Up to this
// size the second is faster.
constexpr size_t max_listed_frame = 1024;

ucs_status_ptr_t start_frame(ucp_ep_h endpoint, const void* data, size_t count,
                             ucp_request_param_t& parameters) {
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    return ucp_am_send_nbx(endpoint, frame_handler, nullptr, 0, data, count, &parameters);
}

}  // namespace

// `start` makes the call to UCX, with parameters that it may add to.
[[gnu::always_inline]] inline Post WorkerChannel::post(Peer* peer, Token token, Role role,
                                                       const auto& start) {
    if (peer != nullptr && peer->status != UCS_OK) [[unlikely]] {
        set_error("has lost the peer", peer->status);
        return Post::failed;
    }
    try {
        operations_.reserve();
    } catch (const std::bad_alloc&) {
        set_error("cannot post", UCS_ERR_NO_MEMORY);
        return Post::failed;
    }
    Operation& operation = operations_.make();
    operation.channel = this;
    operation.peer = peer;
    operation.token = token;
    operation.role = role;
    (peer != nullptr ? sending_ : receiving_).push_back(operation);
    drained_ = false;

    ucp_request_param_t parameters;  // UCX reads only the fields in the mask.
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.cb.send = on_sent;
    parameters.user_data = &operation;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    ucs_status_ptr_t outcome = start(parameters);
    if (UCS_PTR_IS_PTR(outcome)) {
        operation.request.reset(outcome);
        if (peer != nullptr) {
            ++peer->pending_sends;
        }
        return Post::pending;
    }

    operation.unlink();
    operations_.destroy(operation);
    if (outcome == nullptr) [[likely]] {
        return Post::done;
    }
    set_error("cannot post", UCS_PTR_STATUS(outcome));
    return Post::failed;
}

[[gnu::always_inline]] inline Post WorkerChannel::post_send(Peer& peer, Token token,
                                                            const auto& start) {
    const Post answer = post(&peer, token, Role::transfer, start);
    return answer == Post::done && send_trailer(peer, token) ? Post::pending : answer;
}

// Whether UCX holds bytes, for any peer, that a TCP socket has had no room for.
bool WorkerChannel::sockets_are_behind() {
    if (finished(backlog_flush_)) [[likely]] {
        backlog_flush_ = request_of(ucp_worker_flush_nbx(worker_.get(), &no_parameters));
    }
    return backlog_flush_ != nullptr;
}

// Over TCP, UCX calls a send finished once it has a copy, of which it may keep a part until a later
// poll. It takes no further message until that part has left. So if in doubt an empty frame follows
// the send, and completes in its place. Returns whether one is pending.
bool WorkerChannel::send_trailer(Peer& peer, Token token) {
    if (!context_.only_tcp() || peer.status != UCS_OK || !sockets_are_behind()) [[likely]] {
        return false;
    }
    return Post::pending == post(&peer, token, Role::trailer, [&](ucp_request_param_t& parameters) {
               return start_frame(peer.endpoint, nullptr, 0, parameters);
           });
}

// Only at once, and so in one piece: a sender that dies cannot leave a receive half filled.
bool WorkerChannel::send_tagged(Peer& peer, ConstBytes frame) {
    static constexpr ucp_request_param_t at_once = [] {
        ucp_request_param_t parameters{};
        parameters.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
        return parameters;
    }();
    if (!tagged_frames_ || frame.size() > TaggedFrames::max_frame || peer.pending_sends != 0 ||
        peer.status != UCS_OK) {
        return false;
    }
    drained_ = false;
    return ucp_tag_send_nbx(peer.endpoint, frame.data(), frame.size(), TaggedFrames::tag,
                            &at_once) == nullptr;
}

Post WorkerChannel::send(Endpoint endpoint, ConstBytes frame, Token token) noexcept {
    Peer& peer = peer_at(endpoint);
    if (send_tagged(peer, frame)) {
        return send_trailer(peer, token) ? Post::pending : Post::done;
    }
    if (peer.pending_sends >= send_window) [[unlikely]] {
        return Post::retry;
    }
    return post_send(peer, token, [&](ucp_request_param_t& parameters) {
        if (!context_.only_tcp() || frame.size() > max_listed_frame) {
            return start_frame(peer.endpoint, frame.data(), frame.size(), parameters);
        }
        ucp_dt_iov_t& piece = static_cast<Operation*>(parameters.user_data)->piece;
        piece = {const_cast<std::byte*>(frame.data()), frame.size()};
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        parameters.datatype = ucp_dt_make_iov();
        return start_frame(peer.endpoint, &piece, 1, parameters);
    });
}

// The head goes first and eagerly, so it is over at both ends before the rest is.
Post WorkerChannel::bulk_send(Endpoint endpoint, ConstBytes from, uint64_t tag,
                              Token token) noexcept {
    Peer& peer = peer_at(endpoint);
    const auto sending = [&](ConstBytes part, ucp_tag_t mark) {
        return [=, &peer](const ucp_request_param_t& parameters) {
            return ucp_tag_send_nbx(peer.endpoint, part.data(), part.size(),
                                    (tag & tag_mask) | mark, &parameters);
        };
    };
    const size_t head = head_of(tag, from.size());
    if (head != 0 &&
        post(&peer, token, Role::head, sending(from.first(head), head_mark)) == Post::failed) {
        return Post::failed;
    }
    const Post rest = post_send(peer, token, sending(from.subspan(head), 0));
    return rest == Post::failed ? fail_after_head(token) : rest;
}

// The buffer is not free while UCX holds its head.
Post WorkerChannel::fail_after_head(Token token) {
    for (Operation& operation : sending_) {
        if (operation.token == token && operation.role == Role::head) {
            operation.role = Role::failed_head;
            return Post::pending;
        }
    }
    return Post::failed;
}

Post WorkerChannel::bulk_receive(Bytes to, uint64_t tag, Token token) noexcept {
    const auto receive = [&](Role role, Bytes part, ucp_tag_t mark) {
        return post(nullptr, token, role, [&](ucp_request_param_t& parameters) {
            parameters.cb.recv = on_received;
            static_cast<Operation*>(parameters.user_data)->size = part.size();
            // A full mask lets UCX find the receive by hashing.
            return ucp_tag_recv_nbx(worker_.get(), part.data(), part.size(),
                                    (tag & tag_mask) | mark, ~ucp_tag_t{0}, &parameters);
        });
    };
    const size_t head = head_of(tag, to.size());
    const Post rest = receive(Role::transfer, to.subspan(head), 0);
    if (head != 0 && rest == Post::pending &&
        receive(Role::head, to.first(head), head_mark) == Post::failed) {
        // Whatever comes, the receive will find it of the wrong size.
        for (Operation& operation : receiving_) {
            operation.size = operation.token == token ? 0 : operation.size;
        }
    }
    return rest;
}

bool WorkerChannel::is_full(const Peer& peer) {
    return peer.pending_sends >= send_window && peer.status == UCS_OK;
}

// None needs a trailer, since a put is not due at its target before a flush.
Post WorkerChannel::post_access(Peer& peer, Token token, const Start& start) {
    return is_full(peer) ? Post::retry : post(&peer, token, Role::access, start);
}

// UCX ends a rendezvous at once if its receive is too short.
void WorkerChannel::decline(uint64_t tag) noexcept {
    drained_ = false;
    for (const ucp_tag_t mark : {head_mark, ucp_tag_t{0}}) {
        request_of(ucp_tag_recv_nbx(worker_.get(), nullptr, 0, (tag & tag_mask) | mark,
                                    ~ucp_tag_t{0}, &no_parameters));
    }
}

void WorkerChannel::cancel_receive(Token token) noexcept {
    for (Operation& operation : receiving_) {
        if (operation.token == token) {
            start_grace(operation);
            ucp_request_cancel(worker_.get(), operation.request.get());
        }
    }
    if (remote_reads() == nullptr) {
        return;
    }
    for (Operation& operation : sending_) {
        if (operation.token == token && operation.role == Role::access) {
            start_grace(operation);
            return disconnect(*operation.peer);
        }
    }
}

void WorkerChannel::start_grace(Operation& operation) {
    operation.unlink();
    operation.deadline = Clock::now() + cancel_grace;
    cancelled_.push_back(operation);
    drained_ = false;
}

// The only way to stop a NIC's work. UCX then fails all that is pending to the peer.
void WorkerChannel::disconnect(Peer& peer) {
    if (peer.status == UCS_OK && error_mode_ == UCP_ERR_HANDLING_MODE_PEER) {
        peer.status = UCS_ERR_CANCELED;
        ucp_request_param_t parameters{};
        parameters.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
        parameters.flags = UCP_EP_CLOSE_FLAG_FORCE;
        request_of(ucp_ep_close_nbx(peer.endpoint, &parameters));
    }
}

bool WorkerChannel::poll(Events& events) noexcept {
    events_ = &events;
    if (tagged_frames_ && !tagged_frames_->is_open()) {
        tagged_frames_->reopen();
    }
    bool worked = ucp_worker_progress(worker_.get()) != 0;
    events_ = nullptr;
    if (!cancelled_.empty() && !worked) [[unlikely]] {
        abandon_overdue();
    }
    if (!lost_.empty()) [[unlikely]] {
        report_lost_peers(events);
        worked = true;
    }
    while (!finished_.empty()) {
        Operation& operation = finished_.front();
        report_completion(operation, events);
        operation.unlink();
        operations_.destroy(operation);
        worked = true;
    }
    drained_ = !worked;
    armed_ &= drained_;
    return worked;
}

Channel::Wait WorkerChannel::arm() noexcept {
    // UCX promises a wake-up only for what happens after a poll that found nothing.
    if (!drained_) {
        return Wait::busy;
    }
    if (descriptor_ < 0 || !cancelled_.empty() || (tagged_frames_ && !tagged_frames_->is_open())) {
        return Wait::timed;
    }
    const ucs_status_t status = ucp_worker_arm(worker_.get());
    // Not every NIC tells of a completion that came between the last poll and the arming, so
    // another poll has to follow.
    if (!std::exchange(armed_, status == UCS_OK) && armed_ && !context_.only_tcp()) {
        drained_ = false;
        return Wait::busy;
    }
    return status == UCS_OK ? Wait::armed : status == UCS_ERR_BUSY ? Wait::busy : Wait::timed;
}

// Drops trailers, frames that come while the channel closes, and rendezvous, which no channel
// sends.
ucs_status_t WorkerChannel::on_frame(void* channel, const void*, size_t, void* data, size_t size,
                                     const ucp_am_recv_param_t* details) {
    Events* events = static_cast<WorkerChannel*>(channel)->events_;
    if (events != nullptr && size != 0 && (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0)
        [[likely]] {
        events->received({static_cast<const std::byte*>(data), size});
    }
    return UCS_OK;
}

void WorkerChannel::on_sent(void*, ucs_status_t status, void* operation) {
    auto& sent = *static_cast<Operation*>(operation);
    sent.channel->finish(sent, status);
}

// To UCX, a message that is shorter than its receive is a success.
void WorkerChannel::on_received(void*, ucs_status_t status, const ucp_tag_recv_info_t* details,
                                void* operation) {
    auto& received = *static_cast<Operation*>(operation);
    const bool fell_short = status == UCS_OK && details->length != received.size;
    received.channel->finish(received, fell_short ? UCS_ERR_MESSAGE_TRUNCATED : status);
}

void WorkerChannel::on_failure(void* peer, ucp_ep_h, ucs_status_t status) {
    auto& lost = *static_cast<Peer*>(peer);
    if (lost.status == UCS_OK) {
        lost.status = status;
        lost.channel->lost_.push_back(lost);
    }
}

void WorkerChannel::finish(Operation& operation, ucs_status_t status) {
    operation.status = status;
    operation.unlink();
    finished_.push_back(operation);
}

void WorkerChannel::report_completion(const Operation& operation, Events& events) {
    Peer* peer = operation.peer;
    if (peer != nullptr) {
        --peer->pending_sends;
    }
    if (operation.role == Role::head) {
        return;
    }
    if (operation.role == Role::failed_head) [[unlikely]] {
        events.completed(operation.token, false);
        return;
    }
    // A trailer may fail because the peer had all that it wanted, and left.
    const bool succeeded = operation.status == UCS_OK || operation.role == Role::trailer;
    if (!succeeded) [[unlikely]] {
        const bool receives = peer == nullptr || (operation.held && operation.held->key);
        set_error(receives ? "cannot receive" : "cannot send", operation.status);
        cancel_receive(operation.token);  // Of its head.
    } else if (peer != nullptr && operation.role == Role::transfer &&
               send_trailer(*peer, operation.token)) {
        return;
    }
    events.completed(operation.token, succeeded);
}

void WorkerChannel::report_lost_peers(Events& events) {
    for (Peer& peer : lost_) {
        peer.unlink();
        set_error("has lost the peer", peer.status);
        log_line(log::Level::debug, error_.data());
        events.disconnected(reinterpret_cast<Endpoint>(&peer));
        abandon_accesses(peer);
    }
}

// UCX cancels only a receive that has not begun, and may wait for the rest of another for ever.
void WorkerChannel::abandon_overdue() {
    const auto now = Clock::now();
    for (Operation& operation : cancelled_) {
        if (operation.deadline <= now) {
            abandon(operation, UCS_ERR_CANCELED);
        }
    }
}

// UCX keeps the request, and so has to keep its key and its registration.
void WorkerChannel::abandon(Operation& operation, ucs_status_t status) {
    operation.request.reset();
    if (operation.held) {
        std::ignore = operation.held->buffer.handle.release();
        std::ignore = operation.held->buffer.claim.release();
        std::ignore = operation.held->key.release();
    }
    gave_up_request_ = true;
    finish(operation, status);
}

void WorkerChannel::set_error(const char* what, ucs_status_t status) {
    error_ = text_of(context_.description(), ", ", what, ": ", ucs_status_string(status));
}

}  // namespace methane::netmod::ucx
