// Runs collectives over a VCI's messenger, in whichever thread polls it.
#pragma once

#include <cfenv>

#include "ch4/bootstrap/device.hpp"
#include "coll/task/operation.hpp"

namespace methane::coll {

// Linked among its executor's busy ones while any of its operations waits.
struct CommContext : Context, Link<> {
    CommContext(Executor& executor, Place place, const Communicator& of)
        : Context(executor, std::move(place), of.local != of.remote ? of.remote->size() : 0),
          comm(of) {}

    [[nodiscard]] PeerId peer_of(int rank) const {
        const int here = comm.local->size();
        return rank < here ? (*comm.local)[rank] : (*comm.remote)[rank - here];
    }

    const Communicator& comm;
};

struct FoldTag;

// An operation, and how its owner hears of its end.
struct Submission : Operation, Link<Submission>, Link<FoldTag> {
    using Operation::Operation;

    // As `Operation::check`.
    void check(const std::function<std::string(PeerId)>& describe_loss) const {
        if (broken()) [[unlikely]] {
            static_cast<const CommContext&>(context()).comm.revocation.check();
        }
        Operation::check(describe_loss);
    }

    // Runs as a `methane_completion` does. Without it, the owner waits in `VciExecutor::wait`.
    void (*report)(Submission& submission) = nullptr;
    std::atomic<bool> ended{false};
    std::atomic<bool> wants_host{false};
    bool in_background = false;
};

// The VCI's lock guards it. Its public functions take that themselves.
class VciExecutor final : public Executor, public Vci::Client {
public:
    VciExecutor(Device& device, Vci& vci, Messenger& messenger);

    static std::unique_ptr<CommContext> make_context(Device& device, const Communicator& comm);
    static VciExecutor& of(const Context& context) {
        return static_cast<VciExecutor&>(context.executor());
    }

    // One with a `report` goes on in the background, unless the host has to combine for it.
    void start(Submission& submission);
    void wait(Submission& submission);
    // For a rank that cannot take part in a collective.
    void break_off(CommContext& context);
    // Whether any submission still has a use for the context.
    bool is_needed(const CommContext& context);

    [[nodiscard]] std::string describe_loss(PeerId peer) const {
        return device_.detector().describe(peer);
    }

    // Has the host combine for all submissions that have a `report`. Returns whether any wanted it.
    static bool fold_for_host(Device& device);

private:
    struct Step final : Continuation {
        explicit Step(std::function<void()> own) : work(std::move(own)) {}
        void resume() override { work(); }

        std::function<void()> work;
    };

    bool try_send(Context& context, int rank, Label label, ConstBytes data) override;
    void send(Context& context, Label label, Transfer& transfer) override;
    void receive(Context& context, Label label, Transfer& transfer) override;
    void cancel(Transfer& transfer) override;
    void schedule() override;
    void needs_host(Operation& operation) override;
    void finished(Operation& operation) override;
    void broken(Context& context) override;
    void do_housekeeping() override;
    void each_pending(const std::function<void(const std::string&, uint32_t)>& visit) override;

    std::shared_ptr<const Topology> topology_of(const std::shared_ptr<const Group>& group);
    void run_in_any_thread();
    void run_and_report();
    bool fold_next(Submission* only);
    void give_up(Submission& submission);

    // Of all executors: how many submissions are in `folding_`.
    static inline std::atomic<int> folds_wanted{0};

    Device& device_;
    Vci& vci_;
    Messenger& messenger_;
    Step running_{[this] { run_in_any_thread(); }};
    Step reporting_{[this] { run_and_report(); }};
    List<CommContext> busy_;
    List<Submission, Submission> unreported_;
    List<Submission, FoldTag> folding_;
    std::optional<femode_t> program_modes_;  // Of floating point, at the last start that may round.
    // The duplicates of a communicator share these.
    std::weak_ptr<const Group> last_group_;
    std::shared_ptr<const Topology> last_topology_;
};

}  // namespace methane::coll
