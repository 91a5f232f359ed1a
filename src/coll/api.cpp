// The C functions for collectives.
#include "coll/api.h"

#include "base/datatype/layout.hpp"
#include "ch4/api/api.hpp"
#include "coll/comm_collectives.hpp"

using namespace methane;
using namespace methane::coll;

namespace {

Selection selection;

CommCollectives& collectives_of(methane_comm* comm) { return comm->coll.fill<CommCollectives>(); }

// A call that needs nothing of its caller's but the buffers and the neighbours.
class KeptCall {
protected:
    explicit KeptCall(const Call& call) : kept_(call) {
        keep(kept_.in, lists_[0]);
        keep(kept_.out, lists_[1]);
    }

    Call kept_;

private:
    void keep(Blocks& blocks, std::vector<methane_block>& list) {
        hold(blocks.whole.packer);
        if (blocks.list != nullptr && blocks.count != 0) {
            list.assign(blocks.list, blocks.list + blocks.count);
            blocks.list = list.data();
            for (const methane_block& one : list) {
                hold(one.packer);
            }
        }
    }
    void hold(const methane_packer* packer) {
        if (packer != nullptr && (layouts_.empty() || layouts_.back().get() != packer)) {
            layouts_.push_back(static_cast<const Layout*>(packer)->shared_from_this());
        }
    }

    std::array<std::vector<methane_block>, 2> lists_;
    std::vector<std::shared_ptr<const Layout>> layouts_;
};

}  // namespace

struct methane_pending_collective final : KeptCall, Submission {
    using Done = void (*)(void* owner, methane_error error);

    methane_pending_collective(Context& context, const Call& call, bool persistent, Done done,
                               void* owner)
        : KeptCall(call),
          Submission(context, kept_, selection.plan(context, kept_), persistent),
          done_(done),
          owner_(owner) {
        report = [](Submission& submission) {
            const auto& self = static_cast<methane_pending_collective&>(submission);
            self.done_(self.owner_, guarded([&] { self.check(methane_describe_loss); }));
        };
    }

private:
    Done done_;
    void* owner_;
};

methane_error methane_open_collectives(void) {
    return guarded([] { selection = Selection(device->settings().coll_algorithm); });
}

bool methane_can_reduce(methane_op op, methane_element element) {
    return op > METHANE_NO_OP && reducer_of(element).valid(op) && reducer_of(element).hole == 0;
}

void methane_reduce_local(methane_op op, methane_element element, const void* in, void* inout,
                          uint64_t count) {
    auto* target = static_cast<std::byte*>(inout);
    reducer_of(element).kernel_for(op, count)(target, static_cast<const std::byte*>(in), target,
                                              count);
}

methane_error methane_run_collective(methane_comm* comm, const methane_collective* call) {
    return guarded([&] { collectives_of(comm).run(*device, *comm, selection, *call); });
}

void methane_abandon_collectives(methane_comm* comm) {
    (void)guarded([&] { collectives_of(comm).abandon(*device, *comm); });
}

bool methane_has_active_collectives(methane_comm* comm) {
    return comm != nullptr && device != nullptr && collectives_of(comm).any_active();
}

methane_error methane_collective_create(methane_comm* comm, const methane_collective* call,
                                        bool persistent, methane_pending_collective::Done done,
                                        void* owner, methane_pending_collective** operation) {
    return guarded([&] {
        Context& context = collectives_of(comm).context(*device, *comm);
        *operation = new methane_pending_collective(context, *call, persistent, done, owner);
    });
}

void methane_collective_start(methane_pending_collective* operation) {
    VciExecutor::of(operation->context()).start(*operation);
}

void methane_collective_free(methane_pending_collective* operation) { delete operation; }

bool methane_combine_for_operations(void) { return VciExecutor::fold_for_host(*device); }
