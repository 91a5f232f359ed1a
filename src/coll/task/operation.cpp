#include "coll/task/operation.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace methane::coll {

using Cause = Failure::Cause;

static_assert((Context::lanes + 1) * Stream::count <= 1 << Label::lane_bits);

Operation::Operation(Context& context, const Call& call, const Plan& plan, bool persistent)
    : context_(context),
      call_(call),
      plan_(plan),
      persistent_id_(persistent ? static_cast<int>(context.persistent_made_++ & Envelope::tag_mask)
                                : -1),
      streams_{Stream(*this, executor().blocks_, 0), Stream(*this, executor().blocks_, 1),
               Stream(*this, executor().blocks_, 2), Stream(*this, executor().blocks_, 3)} {}

void Operation::start() {
    METHANE_ASSERT(state_ == State::idle, "the host refuses to start an active request");
    const uint64_t number = persistent() ? 0 : context_.started_++;
    lane_ = persistent() ? Context::lanes : static_cast<int>(number % Context::lanes);
    // With its number, a message that nobody has received is not taken for a later call's.
    signature_ = Signature(call_, mix(plan_.details, number));
    errflags_ = call_.errflags;
    if (failure_.cause != Cause::none) [[unlikely]] {
        failure_ = {};
    }
    state_ = State::queued;
    List<Operation>& queue = context_.queues_[lane_];
    const bool first = persistent() || queue.empty();
    queue.push_back(*this);
    ++context_.pending_;
    if (context_.culprit_) [[unlikely]] {
        abandon({.cause = Cause::broken, .rank = *context_.culprit_});
    } else if (first) {
        executor().ready_.push_back(streams_[0]);
    }
    executor().run();
}

void Operation::advance(Stream& stream) {
    try {
        if (state_ == State::queued) {
            state_ = State::running;
            task_ = plan_.run(stream, call_);
        } else if (stream.waiting_ && stream.may_go_on()) {
            std::exchange(stream.waiting_, {}).resume();
        }
    } catch (...) {
        abandon({.cause = Cause::exception, .thrown = std::current_exception()});
    }
    if (state_ == State::running ? task_.await_ready() : wind_up()) {
        finish();
    }
}

void Operation::abandon(Failure failure) {
    if (state_ != State::abandoned) {
        state_ = State::abandoned;
        failure_ = std::move(failure);
        errflags_ |= METHANE_OTHER_FAILURE;
        executor().wake(streams_[0]);
    }
}

// Returns whether nothing is pending any more. Cancelling one transfer can complete others.
bool Operation::wind_up() {
    context_.break_off(failure_.cause == Cause::exception ? plan_.place->rank() : failure_.rank);
    while (!transfers_.empty()) {
        Transfer& transfer = transfers_.front();
        List<Transfer, Transfer>::remove(transfer);
        cancelled_.push_back(transfer);
        executor().cancel(transfer);
    }
    return std::ranges::all_of(streams_, [](const Stream& one) { return one.pending_ == 0; });
}

void Operation::finish() {
    for (Stream& stream : std::span(streams_).first(streams_used_)) {
        stream.arena_.rewind(stream.blocks_, {});
        stream.waiting_ = {};
        if (stream.linked()) {
            stream.unlink();
        }
    }
    state_ = State::idle;
    unlink();
    --context_.pending_;
    if (List<Operation>& queue = context_.queues_[lane_]; !persistent() && !queue.empty()) {
        executor().wake(queue.front().streams_[0]);
    }
    executor().finished(*this);
}

// A receive in a lane takes any tag, so that it gets to see what the sender is in.
Label Operation::label(const Stream& stream, bool receiving) const {
    const int lane = lane_ * Stream::count + stream.index_;
    if (receiving) {
        return {lane, persistent() ? persistent_id_ : METHANE_ANY};
    }
    return {lane,
            (persistent() ? persistent_id_ : signature_.bits) | errflags_ << METHANE_TAG_BITS};
}

void Operation::post(Stream& stream, int rank, const Buffer& buffer, bool receiving) {
    const Label own = label(stream, receiving);
    if (state_ != State::running || (!receiving && contiguous(buffer) &&
                                     executor().try_send(context_, rank, own, contents(buffer)))) {
        return;
    }
    Transfer& transfer = executor().transfers_.make();
    transfer.stream = &stream;
    transfer.rank = rank;
    transfer.receives = receiving;
    transfer.buffer = buffer;
    transfers_.push_back(transfer);
    ++stream.pending_;
    try {
        receiving ? executor().receive(context_, own, transfer)
                  : executor().send(context_, own, transfer);
    } catch (...) {
        transfer.outcome.cancelled = true;
        end(transfer);
        throw;
    }
}

void Operation::end(Transfer& transfer) {
    const Outcome& outcome = transfer.outcome;
    if (outcome.error != METHANE_OK && outcome.error != METHANE_TRUNCATED) [[unlikely]] {
        note({.cause = Cause::transfer, .error = outcome.error, .lost_peer = outcome.lost_peer});
    } else if (transfer.receives && !outcome.cancelled) {
        if (const Signature theirs(outcome.tag); !persistent() && theirs != signature_)
            [[unlikely]] {
            abandon({.cause = Cause::disagreement, .rank = transfer.rank, .theirs = theirs});
        } else if (outcome.size != transfer.buffer.size) [[unlikely]] {
            check_size(transfer.rank, outcome.size, transfer.buffer.size);
        }
        errflags_ |= outcome.tag >> METHANE_TAG_BITS;
    }
    Stream& stream = *transfer.stream;
    List<Transfer, Transfer>::remove(transfer);
    executor().transfers_.destroy(transfer);
    stream.end_one();
}

void Operation::check_size(int rank, uint64_t sent, uint64_t expected) {
    if (sent > expected || !plan_.takes_less) {
        note({.cause = Cause::size, .rank = rank, .sent = sent, .expected = expected});
    }
}

// Keeps the first failure, unless a later one names a lost rank, which may be the cause of it.
void Operation::note(Failure failure) {
    const bool loss = failure.error == METHANE_PEER_LOST;
    errflags_ |= loss ? METHANE_LOST_MEMBER : METHANE_OTHER_FAILURE;
    if (failure_.cause == Cause::none ||
        (loss && failure_.error != METHANE_PEER_LOST && state_ != State::abandoned)) {
        failure_ = std::move(failure);
    }
}

bool Operation::has_fold() const {
    return std::ranges::any_of(streams_, [](const Stream& one) { return one.fold_ != nullptr; });
}

Stream* Operation::take_fold(Stream::Fold& fold) {
    for (Stream& stream : streams_) {
        if (stream.fold_ != nullptr) {
            fold = *std::exchange(stream.fold_, nullptr);
            return &stream;
        }
    }
    return nullptr;
}

ErrorCode Operation::fold_by_host(const Stream::Fold& fold) const {
    ErrorCode error = METHANE_OK;
    fold.run([&](std::byte* sum, const std::byte* left, const std::byte* right) {
        const Operator& reduction = call_.reduction;
        error = error != METHANE_OK ? error
                                    : reduction.by_host(&reduction, sum, left, right, fold.size);
    });
    return error;
}

void Operation::end_fold(Stream& stream, ErrorCode error) {
    if (error != METHANE_OK) {
        note({.cause = Cause::operation, .error = error});
    }
    stream.end_one();
}

std::string Operation::describe() const {
    return (persistent() ? "a persistent " : "a nonblocking ") +
           coll::describe(call_.kind, plan_.size, call_.root);
}

void Operation::each_pending(const std::function<void(const Transfer&)>& visit) {
    for (const Transfer& transfer : transfers_) {
        visit(transfer);
    }
}

void Operation::check(const std::function<std::string(PeerId)>& describe_loss) const {
    if (failure_.cause != Cause::none || errflags_ != call_.errflags) [[unlikely]] {
        throw_failure(failure_, {call_, plan_.size, signature_, plan_.place->size(), errflags_},
                      describe_loss);
    }
}

}  // namespace methane::coll
