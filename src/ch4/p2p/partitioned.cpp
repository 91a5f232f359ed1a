#include "ch4/p2p/partitioned.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

namespace methane {
namespace {

// Tags come round again only after eight million partitioned sends.
int32_t take_tags(uint32_t count) {
    static std::atomic<uint32_t> next{0};
    return static_cast<int32_t>(next.fetch_add(count) & Envelope::tag_mask);
}

uint64_t divide_up(uint64_t number, uint64_t by) { return (number + by - 1) / by; }

}  // namespace

Partitioned::Partitioned(Messenger& messenger, const Plan& plan)
    : messenger_(messenger), plan_(plan) {
    if (plan.sending && plan.partitions > 0) {
        partitions_per_batch_ = static_cast<int>(divide_up(plan.partitions, max_batches));
        cut_ = {plan.buffer.size / plan.partitions * partitions_per_batch_,
                static_cast<uint32_t>(divide_up(plan.partitions, partitions_per_batch_)),
                take_tags(max_batches)};
        ready_.resize(plan.partitions);
    }
    batches_.resize(plan.sending ? cut_.batches : max_batches);
}

Partitioned& Partitioned::create(Messenger& messenger, const Plan& plan) {
    auto* self = new Partitioned(messenger, plan);
    self->launch(self->setup_, buffer_over(writable_bytes_of(self->cut_)), plan.first);
    return *self;
}

void Partitioned::release() {
    released_ = true;
    if (!linked()) {
        resume();
    }
}

void Partitioned::launch(Part& part, const Buffer& buffer, const Envelope& envelope) {
    Request& request = *std::construct_at(&part.request, completed);
    request.envelope = envelope;
    request.peer = plan_.peer;
    request.buffer = buffer;
    part.whole = this;
    part.pending = true;
    ++in_flight_;
    try {
        if (plan_.revocation->happened()) {
            request.note(METHANE_REVOKED);
            request.complete();
        } else if (plan_.sending) {
            messenger_.send(request, false);
        } else {
            messenger_.receive(request);
        }
    } catch (const std::bad_alloc&) {
        request.note(METHANE_NO_MEMORY);
        request.complete();
    }
}

// Past the end of a receive buffer that is too short, a batch gets no room and is truncated.
void Partitioned::launch_batch(uint32_t batch) {
    const uint64_t size = plan_.buffer.size;
    const uint64_t offset = std::min(batch * cut_.batch_size, size);
    launch(batches_[batch], slice(plan_.buffer, offset, std::min(cut_.batch_size, size - offset)),
           {plan_.batch_context, plan_.first.source, cut_.first_tag + static_cast<int32_t>(batch)});
}

void Partitioned::start() {
    outcome_ = {.size = 0,
                .source = plan_.rank,
                .tag = plan_.first.tag,
                .error = METHANE_OK,
                .lost_peer = plan_.peer,
                .cancelled = false};
    if (!plan_.sending) {
        awaits_cut_ = true;
        post_receives();
        return;
    }
    std::fill(ready_.begin(), ready_.end(), false);
    int rest = plan_.partitions;
    for (Part& batch : batches_) {
        batch.unready = std::min(rest, partitions_per_batch_);
        rest -= batch.unready;
    }
    outcome_.error = setup_.request.outcome.error;
    unfinished_ = cut_.batches;
    if (unfinished_ == 0) {
        finish_round();
    }
}

void Partitioned::post_receives() {
    if (!awaits_cut_ || setup_.pending) {
        return;
    }
    awaits_cut_ = false;
    outcome_.error = setup_.request.outcome.error;
    const uint32_t batches = outcome_.error == METHANE_OK ? std::min(cut_.batches, max_batches) : 0;
    unfinished_ = batches;
    for (uint32_t batch = 0; batch < batches; ++batch) {
        launch_batch(batch);
    }
    if (batches == 0) {
        finish_round();
    }
}

bool Partitioned::mark_ready(int partition) {
    if (ready_[partition]) {
        return false;
    }
    ready_[partition] = true;
    const auto batch = static_cast<uint32_t>(partition / partitions_per_batch_);
    if (--batches_[batch].unready == 0) {
        launch_batch(batch);
    }
    return true;
}

bool Partitioned::arrived(int partition) {
    const uint64_t size = plan_.buffer.size / plan_.partitions;
    if (awaits_cut_ || unfinished_ == 0 || size == 0 || cut_.batch_size == 0) {
        return !awaits_cut_ && unfinished_ == 0;
    }
    const uint64_t end =
        std::min<uint64_t>(divide_up((partition + 1) * size, cut_.batch_size), batches_.size());
    for (uint64_t batch = partition * size / cut_.batch_size; batch < end; ++batch) {
        if (batches_[batch].pending) {
            return false;
        }
    }
    return true;
}

void Partitioned::completed(methane_request* request, const Outcome* outcome) {
    Part& part = *reinterpret_cast<Part*>(request);
    Partitioned& self = *part.whole;
    part.pending = false;
    --self.in_flight_;
    if (&part != &self.setup_) {
        self.outcome_.size += outcome->size;
        self.outcome_.error =
            self.outcome_.error == METHANE_OK ? outcome->error : self.outcome_.error;
        if (--self.unfinished_ == 0) {
            self.finish_round();
        }
    }
    if ((self.awaits_cut_ || self.released_) && !self.linked()) {
        self.messenger_.defer(self);
    }
}

void Partitioned::finish_round() {
    if (!released_) {
        plan_.round_done(plan_.owner, &outcome_);
        messenger_.count_completion();
    }
}

void Partitioned::resume() {
    if (!released_) {
        post_receives();
    } else if (in_flight_ == 0) {
        delete this;
    }
}

}  // namespace methane
