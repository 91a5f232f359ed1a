// How the shim gets between a caller and the objects of the provider underneath.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace methane::ofi_shim {

// A layered provider opens its core through the same entry points, and is left alone.
inline thread_local bool inside_provider = false;

template <class Call>
auto pass_on(Call call) {
    const bool before = std::exchange(inside_provider, true);
    const auto result = call();
    inside_provider = before;
    return result;
}

// A copy of an object's table of operations, which takes the original's place.
template <class Table>
struct Patch {
    Table table{};  // First, so that the object's pointer leads here.
    Table* original = nullptr;
    const fid_domain* domain = nullptr;

    // The patch is never freed: a test opens few objects.
    static Table& apply(Table*& slot, const fid_domain* domain = nullptr) {
        auto* patch = new Patch{.original = slot, .domain = domain};
        std::memcpy(&patch->table, slot, std::min(slot->size, sizeof(Table)));
        slot = &patch->table;
        return *slot;
    }
};

template <class Table>
const Patch<Table>& patch_of(const Table* table) {
    return *reinterpret_cast<const Patch<Table>*>(table);
}

template <class Table>
const Table& original(const Table* table) {
    return *patch_of(table).original;
}

// These are in ofi_shim_posts.cpp. They have the ledger follow every post to its completion.
void patch_endpoint(const fid_domain* domain, uint64_t capabilities, fid_ep& endpoint);
void patch_completions(const fid_domain* domain, fid_cq& queue);

}  // namespace methane::ofi_shim
