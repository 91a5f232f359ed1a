// Which algorithm does a call. The choice rests only on what MPI makes all ranks agree on.
#pragma once

#include <string_view>

#include "coll/task/operation.hpp"

namespace methane::coll {

// What a choice may look at.
struct Shape {
    Kind kind;
    uint64_t size;  // As `agreed_size` gives it.
    bool by_host;   // The host combines, and should be given short data whole.
    const Topology& topology;
};

struct Algorithm {
    // What happens when ranks give different sizes.
    enum class Sizes : uint8_t {
        may_be_less,  // As between two ranks: only a message that is too long is an error.
        checked,      // The receiver of any message of a wrong size gets an error.
        agreed,       // The messages depend on the size, so the communicator is of no more use.
    };

    const char* name;
    Kinds kinds;
    Run* run;
    Sizes sizes;
    const char* when;  // `preferred`, in words.
    bool (*preferred)(const Shape& shape);
    // False where it would need too much scratch space.
    bool (*able)(const Shape& shape) = [](const Shape&) { return true; };
};

// A call takes the first that is of its kind, able and preferred.
std::span<const Algorithm> algorithms();

// As the setting calls it, such as "allreduce".
std::string key_of(Kind kind);

class Selection {
public:
    Selection() = default;
    // Takes METHANE_COLL_ALGORITHM, and throws if that names something unknown.
    explicit Selection(std::string_view overrides);

    // Null unless the setting names one.
    [[nodiscard]] const Algorithm* forced(Kind kind) const { return forced_[kind]; }
    [[nodiscard]] const Algorithm& choose(const Shape& shape) const;
    // For any communicator.
    [[nodiscard]] Plan plan(Context& context, const Call& call) const;

private:
    std::array<const Algorithm*, METHANE_COLLECTIVE_KINDS> forced_{};
};

}  // namespace methane::coll
