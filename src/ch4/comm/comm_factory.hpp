// Gives each new communicator its contexts and VCIs. All members choose alike, without a message.
#pragma once

#include <functional>

#include "ch4/comm/communicator.hpp"
#include "ch4/job.hpp"

namespace methane {

// Any thread may use it.
class CommFactory {
public:
    // How the host names a communicator's traffic in one direction.
    struct Label {
        uint32_t context;   // With its generation.
        uint32_t vci_hint;  // Any number. It spreads communicators over the VCIs.
    };
    // Takes the index modulo the number of VCIs. If `networked`, it opens that VCI's network.
    using VciSource = std::function<Vci&(uint32_t index, bool networked)>;

    CommFactory(const Job& job, const Directory& directory, uint32_t network_vcis, VciSource vci)
        : job_(job), directory_(directory), network_vcis_(network_vcis), vci_(std::move(vci)) {}

    [[nodiscard]] Communicator make(std::shared_ptr<const Group> local,
                                    std::shared_ptr<const Group> remote, int rank, Label out,
                                    Label in) const;
    // Ends the communicator's messages with an error, now and from now on.
    static void revoke(Communicator& communicator);
    // Drops the messages that are left over on a communicator that is being freed.
    static void retire(const Communicator& communicator);
    // All ranks of the job, for messages in the device's own space.
    [[nodiscard]] Communicator private_world() const;

    [[nodiscard]] bool within_node(const Group& group) const;

private:
    [[nodiscard]] Vci& choose_vci(uint32_t hint, const Group& local, const Group& remote) const;

    const Job& job_;
    const Directory& directory_;
    const uint32_t network_vcis_;
    const VciSource vci_;
};

}  // namespace methane
