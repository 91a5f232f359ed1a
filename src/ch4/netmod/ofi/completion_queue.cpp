#include "ch4/netmod/ofi/completion_queue.hpp"

// Wait sets are deprecated in 2.0, and used here only with older libraries.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace methane::netmod::ofi {

CompletionQueue::CompletionQueue(const Fabric& fabric, fid_domain* domain, size_t capacity)
    : fabric_(fabric.get()) {
    fi_cq_attr attributes{};
    attributes.size = fabric.provider().sizes_own_queues() ? 0 : capacity;
    attributes.format = FI_CQ_FORMAT_MSG;
    if (!fabric.provider().wakes_sleepers() ||
        !open_to_sleep_on(fabric.provider(), domain, attributes)) {
        log_line(log::Level::warn,
                 "the provider has no descriptor to sleep on, so sleeps are timed");
        descriptor_ = -1;
        queue_.reset();
        wait_set_.reset();
        attributes.wait_obj = FI_WAIT_NONE;
        check(open_into(queue_, fi_cq_open, domain, &attributes), "open a completion queue");
    }
}

bool CompletionQueue::open_to_sleep_on(const Provider& provider, fid_domain* domain,
                                       fi_cq_attr attributes) {
    attributes.wait_obj = FI_WAIT_FD;
    // There `fi_trywait` does nothing, so the descriptor stays readable after the first completion.
    // Waiting on a wait set for no time does what it should have done.
    if (provider.is_tcp() && !provider.layered() && FI_MAJOR(fi_version()) < 2) {
        fi_wait_attr wait{.wait_obj = FI_WAIT_FD, .flags = 0};
        if (fi_wait_open(fabric_, &wait, &attributes.wait_set) != 0) {
            return false;
        }
        wait_set_.reset(attributes.wait_set);
        attributes.wait_obj = FI_WAIT_SET;
    }
    return open_into(queue_, fi_cq_open, domain, &attributes) == 0 &&
           fi_control(wait_set_ ? &wait_set_->fid : &queue_->fid, FI_GETWAIT, &descriptor_) == 0;
}

// A read that finds nothing may still have taken messages in, if no receive is posted for them.
void CompletionQueue::drain() const {
    constexpr int reads = 512;
    std::array<Entry, 32> entries;
    for (int count = 0; count < reads; ++count) {
        if (fi_cq_read(get(), entries.data(), entries.size()) == -FI_EAVAIL) {
            fi_cq_err_entry failure{};
            fi_cq_readerr(get(), &failure, 0);
        }
    }
}

// Answers as `fi_trywait` should.
int CompletionQueue::try_wait() const {
    if (wait_set_ != nullptr) {
        const int result = fi_wait(wait_set_.get(), 0);
        return result == -FI_ETIMEDOUT ? 0 : result == 0 ? -FI_EAGAIN : result;
    }
    fid* queue = &queue_->fid;
    return fi_trywait(fabric_, &queue, 1);
}

Channel::Wait CompletionQueue::arm() const {
    using enum Channel::Wait;
    const int result = descriptor_ < 0 ? -FI_ENOSYS : try_wait();
    return result == 0 ? armed : result == -FI_EAGAIN ? busy : timed;
}

}  // namespace methane::netmod::ofi
