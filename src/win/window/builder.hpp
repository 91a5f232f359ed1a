// Makes a window together with its other members.
#pragma once

#include "win/path/select_path.hpp"
#include "win/window/window.hpp"

namespace methane::win {

// Each step that can fail at one rank is followed by a vote, so that all give up together.
class Builder {
public:
    explicit Builder(Device& device, const Communicator& comm, const methane_win_plan& plan)
        : device_(device), comm_(comm), plan_(plan), size_(comm.local->size()) {}

    std::unique_ptr<methane_win> build();

private:
    // What each member tells the others.
    struct Member {
        uint64_t address;
        uint64_t size;
        uint64_t unit;
        uint64_t window;
        shm::Heap::Place memory;
        shm::Heap::Place control;
        uint32_t card_size;
        RmaPath path;
        Atomicity atomicity;
        bool operations_apart;
        bool contiguous;
        bool leader;  // The first member on its node.
        bool lacks_cards;
        bool registered;
        uint8_t error;  // Of its last step.
    };
    using Reason = std::array<char, sizeof(netmod::Text) + 100>;  // It may quote the netmod.

    // A step and its vote. In the second, the votes come with all that the members have to tell.
    void collectively(const std::function<void()>& step);
    void exchange_after(const std::function<void()>& step);
    void attempt(const std::function<void()>& step);
    void throw_if_any(std::span<const uint8_t> errors) const;
    void gather(ConstBytes mine, void* all) const;

    [[nodiscard]] bool spans_nodes() const { return std::ssize(local_ranks_) != size_; }
    void read_hints();
    [[nodiscard]] int holder() const;
    void prepare();
    void open_network();
    void expose(std::byte* base);
    void exchange_cards();
    void check_agreement() const;
    void connect();
    std::byte* map(int rank, const shm::Heap::Place& place);
    void add_target(int rank);

    Device& device_;
    const Communicator& comm_;
    const methane_win_plan& plan_;
    const int size_;
    std::unique_ptr<methane_win> window_;
    std::vector<int> local_ranks_;
    std::vector<std::byte> card_;
    Member mine_{};
    Reason reason_{"out of memory"};
    PathFacts facts_;  // Those that hold for all targets.
    std::vector<Member> members_;
    std::byte* next_contiguous_ = nullptr;
};

}  // namespace methane::win
