// The fake netmod's puts, gets and atomics. Each takes effect in some later poll of its target.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <new>
#include <vector>

#include "ch4/netmod/netmod.hpp"

namespace methane::netmod {

// Stops a caller that breaks its own side of the interface.
inline void require_of_caller(bool condition, const char* breach) {
    if (!condition) {
        std::fprintf(stderr, "fake netmod: %s\n", breach);
        std::abort();
    }
}

class FakeOneSided : public OneSided {
public:
    // As long as a real netmod's words.
    static constexpr auto refusal =
        "cannot register the memory, for a reason that takes many words to tell, since it names "
        "the provider, the device and the limit that is to blame, says how much is pinned already, "
        "and ends with the setting to change";

    [[nodiscard]] Abilities abilities() const noexcept override { return abilities_; }

    Region* expose(Bytes memory) noexcept override {
        require_of_caller(!memory.empty(), "an empty region");
        if (refuses_registration()) {
            set_error(refusal);
            return nullptr;
        }
        return new (std::nothrow) Exposed(memory);
    }

    RemoteRegion* reach(Endpoint peer, ConstBytes key) noexcept override {
        Bytes memory;
        if (!take(key, memory) || !key.empty()) {
            set_error("that is no region's key");
            return nullptr;
        }
        return new (std::nothrow) Reached(peer, memory);
    }

    Post put(RemoteRegion& to, uint64_t offset, ConstBytes from, Token token) noexcept override {
        std::byte* place = locate(to, offset, from.size());
        if (refuses_buffer()) {
            set_error(refusal);
            return Post::cannot_register;
        }
        const std::vector<std::byte> copy(from.begin(), from.end());
        return visit(peer_of(to), Visit::unanswered, token, [=] { copy_bytes(place, copy); });
    }

    Post get(RemoteRegion& from, uint64_t offset, Bytes to, Token token) noexcept override {
        const ConstBytes source(locate(from, offset, to.size()), to.size());
        if (refuses_buffer()) {
            set_error(refusal);
            return Post::cannot_register;
        }
        return visit(peer_of(from), Visit::answered, token, [=] { copy_bytes(to.data(), source); });
    }

    Post atomic(RemoteRegion& at, uint64_t offset, Atomic& update, Token token) noexcept override {
        std::byte* place = locate(at, offset, update.size);
        require_of_caller(abilities_.atomics, "an atomic on a channel that has none");
        require_of_caller((update.size == 4 || update.size == 8) &&
                              reinterpret_cast<uintptr_t>(place) % update.size == 0,
                          "an atomic on something other than an aligned integer");
        return visit(peer_of(at), Visit::answered, token, [place, &update] {
            update.size == 4 ? apply<uint32_t>(update, place) : apply<uint64_t>(update, place);
        });
    }

    Post flush(Endpoint peer, Token token) noexcept override {
        return visit(peer, Visit::answered_last, token, [] {});
    }

protected:
    enum class Visit {
        unanswered,     // May be over before it has taken effect.
        answered,       // Is over once it has.
        answered_last,  // Also overtakes nothing.
    };

    explicit FakeOneSided(const Abilities& abilities) : abilities_(abilities) {}
    ~FakeOneSided() = default;

    // Has the peer run `effect`.
    virtual Post visit(Endpoint peer, Visit kind, Token token, std::function<void()> effect) = 0;
    virtual void set_error(const char* reason) = 0;
    virtual bool refuses_registration() = 0;
    virtual bool refuses_buffer() = 0;

private:
    struct Exposed final : Region {
        explicit Exposed(Bytes exposed) : memory(exposed) {}
        [[nodiscard]] ConstBytes key() const noexcept override { return bytes_of(memory); }

        Bytes memory;
    };

    struct Reached final : RemoteRegion {
        Reached(Endpoint owner, Bytes exposed) : peer(owner), memory(exposed) {}

        Endpoint peer;
        Bytes memory;
    };

    static Endpoint peer_of(RemoteRegion& region) { return static_cast<Reached&>(region).peer; }

    std::byte* locate(RemoteRegion& region, uint64_t offset, size_t size) const {
        const Bytes memory = static_cast<Reached&>(region).memory;
        require_of_caller(offset <= memory.size() && size <= memory.size() - offset,
                          "an access outside its region");
        require_of_caller(size <= abilities_.max_size, "an access that is too long");
        return memory.data() + offset;
    }

    template <class Integer>
    static void apply(Atomic& update, std::byte* place) {
        const auto load = [](const std::byte* from) {
            Integer value = 0;
            std::memcpy(&value, from, sizeof value);
            return value;
        };
        const Integer old = load(place);
        const Integer operand = load(update.operand.data());
        const Integer compared = old == load(update.expected.data()) ? operand : old;
        const std::array<Integer, 6> by_kind{old + operand, old & operand, old | operand,
                                             old ^ operand, operand,       compared};
        copy_bytes(place, bytes_of(by_kind.at(static_cast<size_t>(update.kind))));
        copy_bytes(update.previous.data(), bytes_of(old));
    }

    const Abilities abilities_;
};

}  // namespace methane::netmod
