// One process's device. It owns the parts of the core, and connects them to each other.
#pragma once

#include <optional>

#include "ch4/bootstrap/finalizer.hpp"
#include "ch4/bootstrap/network_factory.hpp"
#include "ch4/bootstrap/ports.hpp"
#include "ch4/comm/comm_factory.hpp"
#include "ch4/diag/watchdog.hpp"
#include "ch4/shm/posix/heap/heap.hpp"

namespace methane {

class Device {
public:
    Device();
    ~Device();

    // All ranks of the job call both. `netmod` takes the place of the one that the settings name,
    // and `only_warn` is as in `Finalizer::finalize`.
    void start(const methane_host& host, Configuration configuration,
               std::unique_ptr<netmod::Netmod> netmod = {},
               const Machine& machine = Machine::detect());
    void finish(bool only_warn = false);

    // As in `CommFactory`.
    Communicator make_communicator(std::shared_ptr<const Group> local,
                                   std::shared_ptr<const Group> remote, int rank,
                                   CommFactory::Label out, CommFactory::Label in) {
        detector_->resume();
        return comm_factory_->make(std::move(local), std::move(remote), rank, out, in);
    }
    [[nodiscard]] bool within_node(const Group& group) const {
        return comm_factory_->within_node(group);
    }

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Settings& settings() const { return configuration_.settings; }
    [[nodiscard]] bool threaded() const { return job_.threaded; }
    [[nodiscard]] const shm::Node& node() const { return node_; }
    shm::Heap& heap() { return heap_; }
    // For memory that the program takes to be its process's own, although neighbours map it.
    shm::Heap& program_heap() { return program_heap_; }
    Directory& directory() { return *directory_; }
    failure::Detector& detector() { return *detector_; }
    Names& names() { return watchdog_->names(); }
    NetworkFactory& network_factory() { return *network_factory_; }
    Progress& progress() { return *progress_; }
    am::Lane& lane() { return *lane_; }
    CommFactory& comm_factory() { return *comm_factory_; }
    Ports& ports() { return *ports_; }
    Finalizer& finalizer() { return *finalizer_; }

private:
    Job job_{};
    Configuration configuration_;
    shm::Node node_;
    shm::Heap heap_{node_};
    shm::Heap program_heap_{node_, shm::Heap::OnFork::copy};
    std::optional<Directory> directory_;
    std::optional<failure::Detector> detector_;
    std::unique_ptr<inquiry::Respondent> respondent_;
    std::optional<Watchdog> watchdog_;
    std::optional<NetworkFactory> network_factory_;  // Outlives the networks, which follow.
    std::optional<Progress> progress_;
    std::optional<CommFactory> comm_factory_;
    std::optional<Ports> ports_;
    std::optional<Finalizer> finalizer_;
    std::optional<am::Lane> lane_;
};

}  // namespace methane
