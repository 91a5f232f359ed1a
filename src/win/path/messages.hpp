// The origin's side of the message paths: a stream of packets to each target that it has used.
//
// An operation has left the origin's buffer when its call returns. If there is no room, or too many
// answers are outstanding, the call waits, so memory is bounded however long the epoch is.
#pragma once

#include <deque>

#include "win/target/exposure.hpp"
#include "win/target_table.hpp"

namespace methane::win {

// Any thread may use it. Its functions take the lane's lock unless they say otherwise.
class MessagePath {
public:
    explicit MessagePath(TargetTable& targets) : targets_(targets) {}

    void transfer(Transfer& transfer);
    // Returns false, having sent nothing, unless the operation is short and finds room at once.
    bool try_short(const Short& operation, int64_t offset);
    // Throws unless all of the transfer's blocks are attached at the target.
    void check(Transfer transfer);
    RegionKey locate(int rank, int64_t offset);

    // For a packet without a body. A lock and an unlock are batched; `flush` finishes the unlock.
    void notify(int rank, Kind kind, uint8_t detail = 0);

    // Waits until results are here, and if `remote` until the target has done all that it was sent.
    void flush(int rank, bool remote);
    void flush_all(bool remote);
    // Waits until the target's memory may be reached past this stream.
    void await_access(int rank);
    [[nodiscard]] bool any() const { return any_.load(std::memory_order_relaxed); }

    // Throws if a target has refused an access since the last call.
    void throw_if_refused() {
        if (refused_by_.load(std::memory_order_relaxed) >= 0) [[unlikely]] {
            throw_target_error();
        }
    }

    // These three need the lock.
    bool take_answer(const Header& header, ConstBytes body);
    void add_request(int rank, Request& request);
    void complete_requests();

    // Gets each request whose answers are in.
    std::function<void(Request&)> on_answered;

private:
    struct Piece;

    Stream& open(int rank);
    Stream& create(int rank);
    void limit_held_bytes(Stream& stream, size_t size);
    bool try_send(Stream& stream, const Header& header, size_t size,
                  const Stream::Expected& expected, auto&& fill);
    void send(Stream& stream, const Header& header, size_t size, const Stream::Expected& expected,
              auto&& fill);
    void send_bare(Stream& stream, const Header& header, const Stream::Expected& expected = {});
    uint64_t start_flush(Stream& stream, bool remote);
    void await(const Stream& stream, uint64_t answer);
    void complete_requests(Stream& stream);
    void throw_target_error();

    TargetTable& targets_;
    std::deque<Stream> streams_;
    std::vector<Stream*> unflushed_;
    std::atomic<bool> any_{false};
    std::atomic<int> refused_by_{-1};
};

}  // namespace methane::win
