// Runs the real algorithms for all ranks of a communicator in one thread, over a modelled network.
#pragma once

#include <memory>

#include "coll/selection.hpp"
#include "simulator/network.hpp"

namespace methane::simulator {

// One rank's part in a collective.
struct Part : coll::Operation {
    Part(coll::Context& context, const coll::Call& call, const coll::Plan& plan, bool persistent,
         int of)
        : Operation(context, call, plan, persistent), rank(of) {}

    const int rank;
    std::optional<double> end;  // Once it has finished.
};

class Simulation {
public:
    // The machine outlives it, and so does the trace, if there is one.
    Simulation(const Machine& machine, const Model& model, Trace* trace = nullptr);
    ~Simulation();

    // The call outlives its runs.
    Part& add(int rank, const coll::Call& call, const coll::Selection& selection,
              bool persistent = false);
    // These happen in the next `run`, so long after its beginning.
    void start(Part& part, double delay = 0);
    void disconnect(int rank, double delay);
    // Until nothing more can happen. A part that has not ended by then never will.
    void run() { events_.run(); }

    [[nodiscard]] double now() const { return events_.now(); }
    [[nodiscard]] Network& network() { return network_; }
    // Of the rank that has had most.
    [[nodiscard]] size_t peak_scratch() const;
    [[nodiscard]] uint64_t max_messages();

private:
    class Rank;

    const Machine& machine_;
    const Model model_;
    Trace* trace_;
    Events events_;
    Network network_;
    std::vector<std::unique_ptr<Rank>> ranks_;
    std::deque<Part> parts_;
};

}  // namespace methane::simulator
