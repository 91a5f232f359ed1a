#include "simulator/simulation.hpp"

namespace methane::simulator {

using coll::Context;
using coll::Label;
using coll::Operation;
using coll::Transfer;

class Simulation::Rank final : public coll::Executor {
public:
    Rank(Simulation& simulation, int rank, coll::Place place)
        : simulation_(simulation),
          network_(simulation.network_),
          rank_(rank),
          group_(simulation.machine_.group_of(rank)),
          peers_(simulation.machine_.peers_of(rank)),
          context_(*this, std::move(place), peers_.has(rank) ? 0 : peers_.size) {
        network_.core(rank).executor = this;
    }

    [[nodiscard]] Context& context() { return context_; }

    void start(Part& part) {
        network_.spend(rank_, 0);
        part.start();
    }
    void disconnect(Network& network) { network.disconnect(rank_); }

private:
    // The machine's number for a rank of the context.
    [[nodiscard]] int global(int rank) const {
        return rank < group_.size ? group_.first + rank : peers_.first + rank - group_.size;
    }

    bool try_send(Context& /*context*/, int rank, Label label, ConstBytes data) override {
        return network_.send_eagerly(rank_, global(rank), label,
                                     coll::buffer_at(data.data(), data.size()));
    }
    void send(Context& /*context*/, Label label, Transfer& transfer) override {
        network_.send(rank_, global(transfer.rank), label, transfer);
    }
    void receive(Context& /*context*/, Label label, Transfer& transfer) override {
        network_.receive(global(transfer.rank), rank_, label, transfer);
    }
    void cancel(Transfer& transfer) override {
        transfer.receives ? network_.cancel(global(transfer.rank), rank_, transfer)
                          : network_.cancel(rank_, global(transfer.rank), transfer);
    }

    void copy(const Buffer& to, const Buffer& from) override {
        if (to.base == from.base && to.packer == from.packer && to.start == from.start) {
            return;
        }
        network_.spend(rank_, static_cast<double>(to.size) / simulation_.model_.copy_bandwidth);
        Trace* trace = simulation_.trace_;
        trace != nullptr ? trace->write(rank_, to, trace->read(rank_, from)) : coll::copy(to, from);
    }
    void combine(const coll::Operator& reduction, std::byte* to, const std::byte* left,
                 const std::byte* right, size_t size) override {
        spend_combining(size);
        Trace* trace = simulation_.trace_;
        trace != nullptr ? trace->combine(rank_, to, left, right, size)
                         : Executor::combine(reduction, to, left, right, size);
    }
    void spend_combining(size_t size) {
        network_.spend(rank_, static_cast<double>(size) / simulation_.model_.combine_bandwidth);
    }

    // Every event ends with a call of `run`.
    void schedule() override {}

    void needs_host(Operation& operation) override {
        simulation_.events_.at<&Rank::fold>(network_.core(rank_).clock, *this, operation);
    }
    void fold(Operation& operation) {
        coll::Stream::Fold terms{};
        if (coll::Stream* stream = operation.take_fold(terms)) {
            spend_combining(terms.size * (terms.terms.size() - 1));
            operation.end_fold(*stream, operation.fold_by_host(terms));
            run();
        }
    }

    void finished(Operation& operation) override {
        static_cast<Part&>(operation).end = network_.core(rank_).clock;
    }

    void broken(Context& /*context*/) override {
        if (!std::exchange(told_, true)) {
            for (const std::unique_ptr<Rank>& other : simulation_.ranks_) {
                simulation_.events_.at<&Rank::hear_of_break>(
                    simulation_.now() + simulation_.model_.latency, *other, *this);
            }
        }
    }
    void hear_of_break(Rank& teller) {
        told_ = true;
        const int culprit = teller.global(teller.context_.culprit().value_or(0));
        context_.break_off(group_.has(culprit) ? culprit - group_.first
                                               : culprit - peers_.first + group_.size);
        run();
    }

    Simulation& simulation_;
    Network& network_;
    const int rank_;
    const Group group_;
    const Group peers_;
    Context context_;
    bool told_ = false;  // All ranks will hear that the context is broken.
};

Simulation::Simulation(const Machine& machine, const Model& model, Trace* trace)
    : machine_(machine), model_(model), trace_(trace), network_(machine, model_, events_, trace) {
    for (int first = 0; first < machine.size(); first = machine.group_of(first).end()) {
        const Group group = machine.group_of(first);
        const auto topology =
            std::make_shared<coll::Topology>(std::span(machine.nodes).subspan(first, group.size));
        std::vector<std::vector<int>> domains(topology->nodes());
        for (int rank = 0; rank < group.size; ++rank) {
            domains[topology->node_of(rank)].push_back(machine.domains[first + rank]);
        }
        for (int rank = 0; rank < group.size; ++rank) {
            ranks_.push_back(std::make_unique<Rank>(
                *this, first + rank,
                coll::Place(topology, rank, domains[topology->node_of(rank)])));
        }
    }
}

Simulation::~Simulation() = default;

Part& Simulation::add(int rank, const coll::Call& call, const coll::Selection& selection,
                      bool persistent) {
    Context& context = ranks_[rank]->context();
    return parts_.emplace_back(context, call, selection.plan(context, call), persistent, rank);
}

void Simulation::start(Part& part, double delay) {
    part.end.reset();
    events_.at<&Rank::start>(now() + delay, *ranks_[part.rank], part);
}

void Simulation::disconnect(int rank, double delay) {
    events_.at<&Rank::disconnect>(now() + delay, *ranks_[rank], network_);
}

size_t Simulation::peak_scratch() const {
    size_t peak = 0;
    for (const std::unique_ptr<Rank>& rank : ranks_) {
        peak = std::max(peak, rank->blocks().peak());
    }
    return peak;
}

uint64_t Simulation::max_messages() {
    uint64_t most = 0;
    for (int rank = 0; rank < machine_.size(); ++rank) {
        most = std::max(most, network_.core(rank).messages);
    }
    return most;
}

}  // namespace methane::simulator
