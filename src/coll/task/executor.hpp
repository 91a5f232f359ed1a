// Runs the operations of one VCI, or of one simulated rank.
#pragma once

#include "base/pool.hpp"
#include "coll/task/stream.hpp"
#include "request/request.hpp"

namespace methane::coll {

class Context;

// A message of a collective. Its completion tells its stream, and calls nothing of the executor's
// but `schedule`.
struct Transfer : Request, Link<Transfer> {
    Transfer();

    Stream* stream;
    int rank;
    bool receives;
};

// A message matches a receive from its sender with the same lane and tag. The tag is as in an
// `Envelope`: it may be a wildcard, and its highest bits take no part.
struct Label {
    static constexpr int lane_bits = 7;

    int lane;
    int tag;
};

// It knows no threads. A subclass says what lock guards it, its contexts and their operations.
class Executor {
public:
    // Resumes the streams whose waits have ended, until none is left.
    void run();

    [[nodiscard]] const BlockPool& blocks() const { return blocks_; }

protected:
    ~Executor() = default;

    // The first sends a message now or not at all. The next two may throw before they have started
    // the transfer; otherwise they complete it, now or later. So does the last, sooner if it can.
    virtual bool try_send(Context& context, int rank, Label label, ConstBytes data) = 0;
    virtual void send(Context& context, Label label, Transfer& transfer) = 0;
    virtual void receive(Context& context, Label label, Transfer& transfer) = 0;
    virtual void cancel(Transfer& transfer) = 0;

    // The work on data. A simulation counts it.
    virtual void copy(const Buffer& to, const Buffer& from) { coll::copy(to, from); }
    virtual void combine(const Operator& reduction, std::byte* to, const std::byte* left,
                         const std::byte* right, size_t size);

    // Asks for a call of `run`, once the present call of any other function has returned.
    virtual void schedule() = 0;
    // Asks for one call of `Operation::take_fold`, and of what follows it.
    virtual void needs_host(Operation& operation) = 0;
    // Its owner may now reuse or destroy it.
    virtual void finished(Operation& operation) = 0;
    // The other ranks should be told, and then call `Context::break_off` too.
    virtual void broken(Context& context) = 0;

private:
    friend class Context;
    friend class Operation;
    friend class Stream;

    void wake(Stream& stream);

    BlockPool blocks_;
    Pool<Transfer> transfers_;
    List<Stream> ready_;
    bool running_ = false;
};

}  // namespace methane::coll
