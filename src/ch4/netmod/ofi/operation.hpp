// What is kept about a post until it completes.
#pragma once

#include <vector>

#include "base/assert.hpp"
#include "ch4/netmod/ofi/registrar.hpp"

namespace methane::netmod::ofi {

// Its address is libfabric's context for the post.
struct Operation {
    enum class Kind { send, frame_receive, bulk_receive };  // Reads, puts and atomics are sends.

    fi_context2 scratch{};  // The provider's, under FI_CONTEXT and FI_CONTEXT2. It must be first.
    Kind kind{};
    bool posted = false;
    bool abandoned = false;  // Still the provider's, but the core has been told that it failed.
    Token token = nullptr;
    Endpoint peer = 0;           // Of a send.
    size_t size = 0;             // Of a bulk receive.
    std::byte* frame = nullptr;  // Its own registered buffer, if it has one.
    Registrar::Result region;    // Of a buffer that is not staged in `frame`.
    Bytes result;  // Of a read or an atomic that is staged. It is copied from `staged_result`.
    const std::byte* staged_result = nullptr;
};

// A fixed number of operations. The one that finished last is used first, while it is in the cache.
class OperationPool {
public:
    OperationPool(Operation::Kind kind, size_t count) : operations_(count) {
        idle_.reserve(count);
        for (Operation& operation : operations_) {
            operation.kind = kind;
            idle_.push_back(&operation);
        }
    }

    [[nodiscard]] bool exhausted() const { return idle_.empty(); }
    [[nodiscard]] bool any_posted() const { return idle_.size() < operations_.size(); }
    [[nodiscard]] std::span<Operation> all() { return operations_; }

    // The operation to post. It stays idle unless the provider accepts it, and `take` follows.
    [[nodiscard]] Operation& next() const { return *idle_.back(); }

    Operation& take() {
        Operation& operation = next();
        idle_.pop_back();
        operation.posted = true;
        return operation;
    }

    void release(Operation& operation) {
        if (!operation.posted) [[unlikely]] {  // In every build, since the fault is the library's.
            assertion_failed(__FILE__, __LINE__, "posted",
                             "the provider has completed a post twice");
        }
        operation.posted = false;
        operation.result = {};
        operation.region.reset();
        idle_.push_back(&operation);
    }

    // Null if `context` is not a posted operation of this pool.
    [[nodiscard]] Operation* find_posted(const void* context) {
        const uintptr_t offset =
            reinterpret_cast<uintptr_t>(context) - reinterpret_cast<uintptr_t>(operations_.data());
        const size_t index = offset / sizeof(Operation);
        return index < operations_.size() && operations_[index].posted ? &operations_[index]
                                                                       : nullptr;
    }

    // What the posts will give back to the budget.
    [[nodiscard]] size_t registered_bytes() const {
        size_t bytes = 0;
        for (const Operation& operation : operations_) {
            bytes += operation.region == nullptr ? 0 : operation.region->size;
        }
        return bytes;
    }

    void close_regions() {
        for (Operation& operation : operations_) {
            operation.region.reset();
        }
    }

private:
    std::vector<Operation> operations_;
    std::vector<Operation*> idle_;
};

}  // namespace methane::netmod::ofi
