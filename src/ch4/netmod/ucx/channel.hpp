// A channel on one UCP worker. Frames are eager active messages, except for short ones over TCP,
// which are tagged. Long messages are read where the NIC can do that, and tagged elsewhere.
//
// Set-up and closing are in channel_setup.cpp, the data path is in channel_data.cpp, and reads,
// puts, gets and atomics are in channel_one_sided.cpp.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "base/list.hpp"
#include "base/platform/clock.hpp"
#include "base/pool.hpp"
#include "ch4/netmod/ucx/context.hpp"
#include "ch4/netmod/ucx/tagged_frames.hpp"

namespace methane::netmod::ucx {

inline constexpr unsigned frame_handler = 0;  // The id of the one kind of active message.
inline constexpr ucp_request_param_t no_parameters{};

class WorkerChannel final : public Channel, OneSided, RemoteReads {
public:
    explicit WorkerChannel(Context& context);
    ~WorkerChannel() override;

    [[nodiscard]] ConstBytes address() const noexcept override { return address_; }
    bool connect(ConstBytes address, Endpoint& endpoint) noexcept override;

    Post send(Endpoint endpoint, ConstBytes frame, Token token) noexcept override;
    Post bulk_receive(Bytes to, uint64_t tag, Token token) noexcept override;
    Post bulk_send(Endpoint endpoint, ConstBytes from, uint64_t tag, Token token) noexcept override;
    void decline(uint64_t tag) noexcept override;
    void cancel_receive(Token token) noexcept override;

    RemoteReads* remote_reads() noexcept override {
        return context_.purpose() == Purpose::messages && context_.has_reads() ? this : nullptr;
    }
    OneSided* one_sided() noexcept override {
        return context_.purpose() == Purpose::windows ? this : nullptr;
    }

    bool poll(Events& events) noexcept override;
    Wait arm() noexcept override;
    [[nodiscard]] int descriptor() const noexcept override { return descriptor_; }
    [[nodiscard]] const Text& last_error() const noexcept override { return error_; }

private:
    // An `Endpoint` is the address of one. It is linked from its failure until that is reported.
    struct Peer : Link<> {
        WorkerChannel* channel = nullptr;
        ucp_ep_h endpoint = nullptr;  // The worker's. Not to be used once `status` is an error.
        ucs_status_t status = UCS_OK;
        unsigned pending_sends = 0;         // With puts, gets, atomics and flushes.
        std::list<KeyHandle> retired_keys;  // Of regions that went while posts were pending.
        RequestHandle probe;                // The last empty frame that went ahead of an atomic.
        bool probe_left = false;            // One has left at once.
    };

    struct PeerRegion;
    // A head is the start of a pre-posted send, and fails if the rest could not be posted.
    enum class Role : uint8_t { transfer, head, failed_head, trailer, access };

    // What a read, put or get needs for as long as the NIC may work on it.
    struct Held {
        Mapping buffer;  // Empty if UCX copies.
        KeyHandle key;   // Of a read.
    };

    // A post, which is always in one of the lists below. UCX may call back from inside any of its
    // functions, so a callback only moves it to `finished_`, and `poll` does the rest.
    struct Operation : Link<> {
        WorkerChannel* channel;
        Peer* peer;  // Null for a receive.
        Token token;
        Role role;
        size_t size;         // Of a receive.
        ucp_dt_iov_t piece;  // Of a frame that goes as a list.
        std::unique_ptr<Held> held;
        RequestHandle request;
        ucs_status_t status;
        Clock::time_point deadline;  // Only once it is cancelled.
    };

    static Peer& peer_at(Endpoint endpoint) {
        auto* peer = reinterpret_cast<Peer*>(endpoint);
        METHANE_ASSERT(peer != nullptr, "an endpoint comes from connect");
        return *peer;
    }

    static ucs_status_t on_frame(void* channel, const void* header, size_t header_size, void* data,
                                 size_t size, const ucp_am_recv_param_t* details);
    static void on_sent(void* request, ucs_status_t status, void* operation);
    static void on_received(void* request, ucs_status_t status, const ucp_tag_recv_info_t* details,
                            void* operation);
    static void on_failure(void* peer, ucp_ep_h endpoint, ucs_status_t status);

    Post post(Peer* peer, Token token, Role role, const auto& start);
    Post post_send(Peer& peer, Token token, const auto& start);
    [[nodiscard]] bool send_tagged(Peer& peer, ConstBytes frame);
    [[gnu::cold]] Post fail_after_head(Token token);
    [[nodiscard]] bool sockets_are_behind();
    [[nodiscard]] bool send_trailer(Peer& peer, Token token);
    void finish(Operation& operation, ucs_status_t status);
    void report_completion(const Operation& operation, Events& events);
    void report_lost_peers(Events& events);
    void start_grace(Operation& operation);
    void abandon_overdue();
    void abandon(Operation& operation, ucs_status_t status);
    void disconnect(Peer& peer);
    [[gnu::cold]] void set_error(const char* what, ucs_status_t status);

    Region* expose_payload(ConstBytes payload) noexcept override;
    Post read(Endpoint endpoint, ConstBytes key, uint64_t offset, Bytes to,
              Token token) noexcept override;

    [[nodiscard]] Abilities abilities() const noexcept override;
    Region* expose(Bytes memory) noexcept override;
    RemoteRegion* reach(Endpoint endpoint, ConstBytes key) noexcept override;
    Post put(RemoteRegion& to, uint64_t offset, ConstBytes from, Token token) noexcept override;
    Post get(RemoteRegion& from, uint64_t offset, Bytes to, Token token) noexcept override;
    Post atomic(RemoteRegion& at, uint64_t offset, Atomic& update, Token token) noexcept override;
    Post flush(Endpoint endpoint, Token token) noexcept override;
    [[nodiscard]] bool can_send_at_once(Peer& peer);
    void abandon_accesses(const Peer& peer);
    using Start = std::function<ucs_status_ptr_t(ucp_request_param_t&)>;
    [[nodiscard]] static bool is_full(const Peer& peer);
    Post post_access(Peer& peer, Token token, const Start& start);
    Post post_copy(Peer& peer, ConstBytes buffer, KeyHandle key, Token token, const Start& start);
    [[nodiscard]] static bool pins_memory(List<Operation>& posts, const Peer* to = nullptr);
    [[nodiscard]] KeyHandle unpack(const Peer& peer, ConstBytes packed) const;

    void query_worker();
    void choose_error_mode();
    [[nodiscard]] Error cannot(const std::string& step, const std::string& why) const;
    void check(ucs_status_t status, const char* step) const;
    void progress_briefly(const std::function<bool()>& done);
    [[nodiscard]] bool settle();

    Context& context_;
    Registrar::Reservation reservation_;
    Events* events_ = nullptr;      // Set during `poll`.
    bool drained_ = false;          // Nothing has happened since a poll that found no work.
    bool armed_ = false;            // UCX has been armed since the last work.
    bool gave_up_request_ = false;  // UCX may still count it as under way.
    List<Operation> finished_;
    List<Operation> sending_;
    List<Operation> receiving_;
    List<Operation> cancelled_;
    List<Peer> lost_;
    Pool<Operation> operations_;
    std::deque<Peer> peers_;
    WorkerHandle worker_;          // Goes before all that its callbacks touch.
    RequestHandle backlog_flush_;  // A flush of the worker, while its sockets are behind.
    std::optional<TaggedFrames> tagged_frames_;  // For messages over TCP.
    int descriptor_ = -1;                        // The worker's, if it has wake-ups.
    ucp_err_handling_mode_t error_mode_ = UCP_ERR_HANDLING_MODE_PEER;
    bool has_atomics_ = true;
    std::vector<std::byte> address_;
    Text error_{};
};

}  // namespace methane::netmod::ucx
