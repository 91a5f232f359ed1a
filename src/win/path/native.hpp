// The path through the netmod's own put, get and atomics.
#pragma once

#include <map>
#include <set>

#include "win/path/messages.hpp"

namespace methane::win {

// Any thread may use it, one at a time. An origin awaits access to the target before it comes here,
// so that no thread holds the others up while it waits for a lock.
class NativePath {
public:
    // Atomics that are in flight together.
    static constexpr size_t batch_size = 256;

    NativePath(TargetTable& targets, MessagePath& messages);

    [[nodiscard]] bool emulated() const { return abilities_.emulated; }

    // Whether the update is one atomic for each element, and no loop.
    static bool has_operation(Op op, const Reducer& reducer);

    // A put or a get whose buffer here is contiguous. It ends in `flush`. If the netmod cannot
    // register a part of the buffer, that part and the rest stay in the transfer.
    void move(Transfer& transfer);
    // An update of aligned elements of 4 or 8 bytes. It has been applied when this returns.
    void update(Transfer& transfer);

    // As `MessagePath::flush`, for one rank or for all.
    void flush(std::optional<int> rank, bool remote);
    [[nodiscard]] bool idle() const { return pending_.load(std::memory_order_acquire) == 0; }

    // These need the lane's lock.
    void post_finished();
    // Completes the request once no post is pending, or the window has failed.
    void add_request(Request& request);
    void complete_requests();
    void drop_regions();

private:
    struct Region {
        int64_t offset;
        uint64_t size;
        std::unique_ptr<netmod::RemoteRegion> region;
    };
    struct Peer {
        Address address;
        netmod::Endpoint endpoint;
        std::map<int64_t, Region> regions;  // By their ends.
    };
    struct Slot {
        netmod::Atomic atomic;
        int64_t offset;
        bool finished;
    };

    Peer& peer(int rank);
    const Region& region_at(int rank, int64_t offset);
    void await_idle() {
        targets_.wait([&] { return idle(); });
    }
    void begin(const Transfer& transfer);
    void flush_locked(std::optional<int> rank, bool remote);
    // Returns false if the netmod cannot register the buffer.
    [[nodiscard]] bool try_post(const Peer& to, const net::OneSidedPosts::Start& start);
    void post(const Peer& to, const net::OneSidedPosts::Start& start);
    // Returns how many bytes it has posted.
    uint64_t post_blocks(Transfer transfer);
    void run_atomics(int rank, std::span<Slot> slots);
    void update_batch(Transfer& transfer, const std::byte* operand, std::byte* result,
                      size_t count);

    TargetTable& targets_;
    MessagePath& messages_;
    net::Network& network_;
    netmod::OneSided& channel_;
    const netmod::OneSided::Abilities abilities_;

    std::mutex mutex_;
    std::map<int, Peer> peers_;
    std::set<int> unflushed_;
    std::vector<std::unique_ptr<netmod::RemoteRegion>> retired_;  // Posts may still use them.
    std::unique_ptr<std::array<Slot, batch_size>> slots_;

    std::atomic<uint32_t> pending_{0};  // Written under the lane's lock, as is the list.
    List<Request> requests_;
    uint32_t posts_since_request_ = 0;
};

}  // namespace methane::win
