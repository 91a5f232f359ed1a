#include "coll/task/executor.hpp"

#include "coll/task/operation.hpp"

namespace methane::coll {

Transfer::Transfer()
    : Request([](methane_request* request, const Outcome* /*outcome*/) {
          auto& transfer = static_cast<Transfer&>(Request::stored_in(request));
          transfer.stream->operation_.end(transfer);
      }) {}

void Executor::run() {
    if (std::exchange(running_, true)) {
        return;
    }
    while (!ready_.empty()) {
        Stream& stream = ready_.front();
        stream.unlink();
        stream.operation_.advance(stream);
    }
    running_ = false;
}

void Executor::wake(Stream& stream) {
    if (!stream.linked()) {
        ready_.push_back(stream);
        if (!running_) {
            schedule();
        }
    }
}

void Executor::combine(const Operator& reduction, std::byte* to, const std::byte* left,
                       const std::byte* right, size_t size) {
    const Reducer& reducer = reducer_of(reduction.element);
    const size_t count = reducer.elements_in(size);
    reducer.kernel_for(reduction.op, count)(to, left, right, count);
}

}  // namespace methane::coll
