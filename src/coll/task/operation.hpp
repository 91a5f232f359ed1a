// One collective on one rank, from its start to its end. A persistent one has many of each.
#pragma once

#include <functional>

#include "coll/task/context.hpp"
#include "coll/task/failure.hpp"
#include "coll/task/task.hpp"

namespace methane::coll {

// How a call is to be done: see coll/selection.hpp.
struct Plan {
    Run* run;
    const Place* place;
    uint64_t size;     // As `agreed_size` gives it.
    uint64_t details;  // Ranks that differ in these would not understand each other's messages.
    bool takes_less;   // A message may be shorter than its receive, as between two ranks.
};

class Operation : public Link<> {
public:
    // The call and the context outlive it. Ranks make their persistent operations in one order.
    Operation(Context& context, const Call& call, const Plan& plan, bool persistent);

    // Goes as far as it can, and may even finish. Ranks start those that are not persistent in one
    // order.
    void start();
    // Ends it as soon as no message needs its buffers, and breaks its context.
    void abandon(Failure failure);

    // The steps of having the host combine: `take_fold` gives a stream that waits for that, if any,
    // and `fold_by_host` needs no lock. The operation cannot finish before `end_fold`.
    [[nodiscard]] bool has_fold() const;
    Stream* take_fold(Stream::Fold& fold);
    [[nodiscard]] ErrorCode fold_by_host(const Stream::Fold& fold) const;
    void end_fold(Stream& stream, ErrorCode error);

    [[nodiscard]] Context& context() const { return context_; }
    [[nodiscard]] const Call& call() const { return call_; }
    // As in "a persistent MPI_Bcast of 8 bytes with root 0", of one that does not block.
    [[nodiscard]] std::string describe() const;
    void each_pending(const std::function<void(const Transfer&)>& visit);

    [[nodiscard]] bool broken() const { return failure_.cause == Failure::Cause::broken; }
    // Once it has finished: throws if it has failed, here or on a rank that its result comes from,
    // in a way that the call's `errflags` did not tell already.
    void check(const std::function<std::string(PeerId)>& describe_loss) const;

private:
    friend class Context;
    friend class Executor;
    friend class Stream;
    friend struct Transfer;

    enum class State : uint8_t { idle, queued, running, abandoned };

    [[nodiscard]] Executor& executor() const { return context_.executor(); }
    [[nodiscard]] bool persistent() const { return persistent_id_ >= 0; }
    [[nodiscard]] Label label(const Stream& stream, bool receiving) const;
    void post(Stream& stream, int rank, const Buffer& buffer, bool receiving);
    void end(Transfer& transfer);
    void check_size(int rank, uint64_t sent, uint64_t expected);
    void note(Failure failure);
    void advance(Stream& stream);
    bool wind_up();
    void finish();

    Context& context_;
    const Call& call_;
    const Plan plan_;
    const int persistent_id_;  // Negative unless it is one.
    int lane_ = 0;
    Signature signature_;
    int streams_used_ = 1;
    State state_ = State::idle;
    uint8_t errflags_ = 0;
    Task task_;
    List<Transfer, Transfer> transfers_;
    List<Transfer, Transfer> cancelled_;
    Failure failure_;
    std::array<Stream, Stream::count> streams_;
};

}  // namespace methane::coll
