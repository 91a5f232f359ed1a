// The receiver's side of bulk transfers: it reads an RTS's payload, or has it sent to a tag of
// its own choice, and replies to the sender. See sends.hpp.
#pragma once

#include "base/platform/random.hpp"
#include "ch4/net/batcher.hpp"
#include "ch4/net/bulk/preposted_sends.hpp"
#include "ch4/net/bulk/watch.hpp"

namespace methane::net {

class BulkReceives {
public:
    BulkReceives(Context& context, RetryQueue& queue, Batcher& batcher, PrepostedSends& preposted,
                 BulkWatch& watch)
        : context_(context),
          queue_(queue),
          batcher_(batcher),
          preposted_(preposted),
          watch_(watch) {}

    // As `Transport::bulk_pull`. It may leave a reply in the link's open batch.
    bool pull(PeerLink& link, const BulkSource& from, Bytes to, uint64_t token) noexcept;
    void decline(const PeerLink& link, const BulkSource& from);
    void cancel(const PeerLink& link);

    // Replies for the reads that have ended, and only then reports them, so that a rank which has
    // received a message owes its sender nothing. Without memory they stay for the next call.
    void end_reads() noexcept;

private:
    bool read(Posting& posting, const BulkSource& from);
    bool receive(Posting& posting, const BulkSource& from);

    Context& context_;
    RetryQueue& queue_;
    Batcher& batcher_;
    PrepostedSends& preposted_;
    BulkWatch& watch_;
    uint64_t next_tag_ = random_key();
};

}  // namespace methane::net
