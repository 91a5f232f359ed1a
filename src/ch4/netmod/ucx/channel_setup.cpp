// Opening a channel, connecting it to peers, and closing it.
#include <thread>

#include "ch4/netmod/ucx/address.hpp"
#include "ch4/netmod/ucx/channel.hpp"
#include "ch4/netmod/ucx/config.hpp"

namespace methane::netmod::ucx {
namespace {

// Only a peer that has stopped polling makes the last flush take this long.
constexpr std::chrono::milliseconds flush_limit{500};
constexpr std::chrono::microseconds flush_pause{50};

uint8_t frame_kib(const Limits& limits) { return static_cast<uint8_t>(limits.frame / 1024); }

// UCX prints a line like "#  atomics: 0:rc_mlx5/mlx5_0:1", with no transport if none has them all.
bool nic_has_atomics(ucp_worker_h worker) {
    const auto lines = lines_from([&](FILE* to) { ucp_worker_print_info(worker, to); });
    return std::ranges::any_of(lines, [](const std::string& line) {
        return line.find(" atomics:") != std::string::npos && line.find('/') != std::string::npos;
    });
}

}  // namespace

WorkerChannel::WorkerChannel(Context& context) : context_(context) {
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    parameters.flags = UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK;
    try {
        reservation_ = context_.registrar().reserve_for_worker();
    } catch (const Error& refusal) {
        throw cannot("create a worker", refusal.what());
    }
    LogCapture::clear();
    ucp_worker_h worker = nullptr;
    if (const ucs_status_t status = ucp_worker_create(context_.get(), &parameters, &worker)) {
        throw cannot("create a worker",
                     LogCapture::explain(status) + context_.registrar().advice());
    }
    worker_.reset(worker);
    query_worker();
    choose_error_mode();

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                         UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = frame_handler;
    handler.flags = UCP_AM_FLAG_WHOLE_MSG;
    handler.cb = on_frame;
    handler.arg = this;
    check(ucp_worker_set_am_recv_handler(worker_.get(), &handler), "receive active messages");
    if (context_.has_wakeups()) {
        check(ucp_worker_get_efd(worker_.get(), &descriptor_), "make a descriptor to sleep on");
    }
    if (context_.only_tcp() && context_.purpose() == Purpose::messages) {
        tagged_frames_.emplace(worker_.get(), events_);
    }
}

void WorkerChannel::query_worker() {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_ADDRESS |
                            UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
    attributes.address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY;
    check(ucp_worker_query(worker_.get(), &attributes), "make an address");
    const auto release = [&](ucp_address_t* own) {
        ucp_worker_release_address(worker_.get(), own);
    };
    const std::unique_ptr<ucp_address_t, decltype(release)> owner(attributes.address, release);

    if (attributes.thread_mode == UCS_THREAD_MODE_SINGLE) {
        check(UCS_ERR_UNSUPPORTED, "pass a worker between threads (configure it with --enable-mt)");
    }
    const auto* start = reinterpret_cast<const std::byte*>(attributes.address);
    address_ = encode(Address{
        {start, attributes.address_length}, frame_kib(context_.limits()), context_.has_reads()});
}

// A broken connection reaches the handler in either mode, but only in peer mode is UCX certain to
// survive it.
void WorkerChannel::choose_error_mode() {
    if (context_.only_tcp()) {
        // Peer mode would send bulk through UCX's own buffers, in nearly twice the time.
        error_mode_ = UCP_ERR_HANDLING_MODE_NONE;
    } else if (one_sided() != nullptr && version_is_at_least(1, 16) &&
               !nic_has_atomics(worker_.get())) {
        // These versions do not emulate atomics in peer mode, and break the connection instead.
        has_atomics_ = context_.needs_atomics();
        error_mode_ = has_atomics_ ? UCP_ERR_HANDLING_MODE_NONE : UCP_ERR_HANDLING_MODE_PEER;
    }
}

Error WorkerChannel::cannot(const std::string& step, const std::string& why) const {
    return module_error(context_.description() + ", cannot " + step + ": " + why);
}

void WorkerChannel::check(ucs_status_t status, const char* step) const {
    if (status != UCS_OK) {
        throw cannot(step, LogCapture::explain(status));
    }
}

bool WorkerChannel::connect(ConstBytes address, Endpoint& endpoint) noexcept {
    return guarded(error_, "", [&] {
        const std::optional<Address> remote = decode(address);
        if (!remote) {
            throw cannot("connect", "the address is damaged, or from another netmod or release");
        }
        if (remote->frame_kib != frame_kib(context_.limits())) {
            throw cannot("connect",
                         "only one side uses RDMA. Give both the same UCX_TLS and UCX_NET_DEVICES");
        }
        if (remote->reads != context_.has_reads()) {
            throw cannot("connect",
                         "only one side has a transport with remote reads. Give both the same "
                         "UCX_TLS and UCX_NET_DEVICES");
        }
        Peer& peer = peers_.emplace_back();
        peer.channel = this;
        ucp_ep_params_t parameters{};
        parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                UCP_EP_PARAM_FIELD_ERR_HANDLER;
        parameters.address = reinterpret_cast<const ucp_address_t*>(remote->worker.data());
        parameters.err_mode = error_mode_;
        parameters.err_handler = {on_failure, &peer};
        drained_ = armed_ = false;
        LogCapture::clear();
        if (const ucs_status_t status = ucp_ep_create(worker_.get(), &parameters, &peer.endpoint)) {
            peers_.pop_back();
            throw cannot("connect (UCX_TLS and UCX_NET_DEVICES choose the path)",
                         LogCapture::explain(status));
        }
        endpoint = reinterpret_cast<Endpoint>(&peer);
        return true;
    });
}

void WorkerChannel::progress_briefly(const std::function<bool()>& done) {
    const auto deadline = Clock::now() + flush_limit;
    while (!done() && Clock::now() < deadline) {
        if (ucp_worker_progress(worker_.get()) == 0) {
            std::this_thread::sleep_for(flush_pause);
        }
    }
}

// A frame that is done may still be in the NIC's queue, where closing would destroy it. Over TCP
// the kernel has it, and sees it through. And the NIC must not go on with the buffers of posts that
// are dropped. Returns whether the worker may be destroyed: UCX 1.13 aborts if an unfinished flush
// then holds an endpoint that has been closed.
bool WorkerChannel::settle() {
    const RequestHandle flush = request_of(ucp_worker_flush_nbx(worker_.get(), &no_parameters));
    progress_briefly([&] { return finished(flush); });
    bool stuck = false;
    for (Peer& peer : peers_) {
        if (peer.pending_sends != 0 && pins_memory(sending_, &peer)) {
            disconnect(peer);
            stuck = true;
        }
    }
    if (!stuck) {
        return true;
    }
    progress_briefly([&] { return finished(flush) && sending_.empty(); });
    return finished(flush);
}

// The endpoints go with the worker, which asks no peer for leave.
WorkerChannel::~WorkerChannel() {
    tagged_frames_.reset();
    for (Operation& operation : receiving_) {
        ucp_request_cancel(worker_.get(), operation.request.get());
    }
    bool under_way = !context_.only_tcp() && !settle();
    under_way |=
        gave_up_request_ || !sending_.empty() || !receiving_.empty() || !cancelled_.empty();
    for (List<Operation>* list : {&sending_, &receiving_, &cancelled_, &finished_}) {
        for (Operation& operation : *list) {
            operation.unlink();
            operations_.destroy(operation);
        }
    }
    for (Peer& peer : peers_) {
        under_way |= !finished(peer.probe);
        peer.probe.reset();
        peer.retired_keys.clear();
    }
    // UCX 1.13 also aborts if a worker is destroyed halfway through a rendezvous, or through its
    // answer to a get.
    under_way |= one_sided() != nullptr && context_.only_tcp() && sockets_are_behind();
    if (under_way) {
        context_.abandon(std::move(worker_));
    }
}

}  // namespace methane::netmod::ucx
