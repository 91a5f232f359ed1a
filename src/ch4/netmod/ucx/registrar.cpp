#include "ch4/netmod/ucx/registrar.hpp"

#include <fstream>

#include "base/platform/clock.hpp"
#include "ch4/netmod/ucx/key.hpp"
#include "ch4/netmod/ucx/log_capture.hpp"

namespace methane::netmod::ucx {
namespace {

// UCX does not tell whether its cache had a registration. A new one never takes less than this.
constexpr std::chrono::microseconds min_registration_time{2};

std::string in_kib(size_t bytes) { return std::to_string(bytes / 1024) + " KiB"; }

// What the kernel counts against the lock limit. Zero if it does not say.
size_t pinned_bytes() noexcept try {
    constexpr std::string_view label = "VmPin:";
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(label)) {
            return std::stoul(line.substr(label.size())) * 1024;
        }
    }
    return 0;
} catch (const std::exception&) {
    return 0;
}

class LocalRegion final : public Region {
public:
    LocalRegion(Mapping mapping, const Key& key)
        : mapping_(std::move(mapping)), key_(encode(key)) {}

    [[nodiscard]] ConstBytes key() const noexcept override { return key_; }

private:
    Mapping mapping_;
    std::vector<std::byte> key_;
};

}  // namespace

Registrar::Registrar(ucp_context_h context, const PinPlan& plan)
    : context_(context), plan_(plan), budget_(plan.buffers) {
    if (plan_.limited()) {
        advice_ = ". The limit on pinned memory is " + in_kib(plan_.limit) +
                  ": raise ulimit -l on every node";
    }
}

ucs_status_t Registrar::map_directly(ConstBytes memory, MemoryHandle& handle) const {
    ucp_mem_map_params_t parameters{};
    parameters.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                            UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
    parameters.address = const_cast<std::byte*>(memory.data());
    parameters.length = memory.size();
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    ucp_mem_h mapped = nullptr;
    const ucs_status_t status = ucp_mem_map(context_, &parameters, &mapped);
    handle = MemoryHandle(status == UCS_OK ? mapped : nullptr, Unmapper{context_});
    return status;
}

Registrar::MapError Registrar::map(ConstBytes memory, Mapping& mapping, Text& why) noexcept {
    const auto refuse = [&](MapError error, const auto&... reason) {
        why = text_of("cannot register ", std::to_string(memory.size()), " bytes", reason...);
        mapping.claim.reset();
        return error;
    };
    constexpr auto no_room = ": there is no room to pin them";
    mapping.claim = budget_.claim(memory);
    if (!mapping.claim) {
        return refuse(MapError::no_room, no_room, advice_);
    }
    LogCapture::clear();
    const auto start = plan_.limited() ? Clock::now() : Clock::time_point();
    if (const ucs_status_t status = map_directly(memory, mapping.handle)) {
        return refuse(MapError::by_library, ", which may be read-only: ", ucs_status_string(status),
                      " (", LogCapture::first_message(), ")", advice_);
    }
    // The cache joins a buffer to those that it touches, and so may pin far more than was claimed.
    if (plan_.limited() && Clock::now() - start >= min_registration_time && exceeds_plan()) {
        mapping.handle.reset();
        trim_cache();
        return refuse(MapError::no_room, no_room, advice_);
    }
    return MapError::none;
}

bool Registrar::exceeds_plan() const noexcept {
    return pinned_bytes() > 2 * plan_.buffers + reserved_for_workers_;
}

// The cache evicts only when it registers something new.
void Registrar::trim_cache() const {
    void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED) {
        MemoryHandle handle;
        std::ignore = map_directly({static_cast<const std::byte*>(page), 1}, handle);
        handle.reset();
        munmap(page, 1);
    }
}

std::unique_ptr<Region> Registrar::expose(ConstBytes memory) {
    Text why;
    Mapping mapping;
    if (map(memory, mapping, why) != MapError::none) {
        throw module_error(why.data());
    }
    void* packed = nullptr;
    size_t size = 0;
    if (const ucs_status_t status = ucp_rkey_pack(context_, mapping.handle.get(), &packed, &size)) {
        throw module_error("cannot make a key: " + LogCapture::explain(status));
    }
    const std::unique_ptr<void, Releaser<ucp_rkey_buffer_release>> owner(packed);
    auto region = std::make_unique<LocalRegion>(std::move(mapping),
                                                Key{reinterpret_cast<uintptr_t>(memory.data()),
                                                    memory.size(),
                                                    {static_cast<const std::byte*>(packed), size}});
    if (region->key().size() > max_key) {
        throw module_error("cannot make a key for so many devices: name fewer in UCX_NET_DEVICES");
    }
    return region;
}

Registrar::Reservation Registrar::reserve_for_worker() {
    if (!plan_.limited()) {
        return {};
    }
    trim_cache();
    const size_t reserved = reserved_for_workers_ += plan_.worker;
    Reservation reservation;
    reservation.share.reset(&plan_);
    if (reserved > plan_.workers) {
        reservation = {nullptr, budget_.claim(plan_.worker)};
    }
    if ((!reservation.share && !reservation.loan) || pinned_bytes() + plan_.worker > plan_.limit) {
        throw module_error("there is no room to pin its " + in_kib(plan_.worker) + " of buffers" +
                           advice_);
    }
    return reservation;
}

}  // namespace methane::netmod::ucx
