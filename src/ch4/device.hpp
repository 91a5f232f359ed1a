// One process's device: what it sets up at the start, and how it leaves.
#pragma once

#include <optional>

#include "ch4/communicator.hpp"
#include "ch4/generations.hpp"
#include "ch4/progress.hpp"

namespace methane {

class Device {
public:
    // How the host names a communicator's traffic in one direction.
    struct Label {
        uint32_t context_id;
        uint32_t lane;  // Spreads communicators over VCIs.
    };

    // All ranks of the job call both.
    Status start(const methane_host& host, const Settings& settings);
    void finish();

    Progress& progress() { return *progress_; }
    [[nodiscard]] int node_of(PeerId peer) const { return host_.node_of[peer]; }

    // `parent` is set for a communicator that the host keeps inside another one.
    Communicator make_communicator(std::shared_ptr<const Group> local,
                                   std::shared_ptr<const Group> remote, int rank, Label out,
                                   Label in, const Communicator* parent);
    static void retire(const Communicator& communicator);

    // Waits for a request on the caller's stack, which is out of the messenger's hands afterwards.
    [[nodiscard]] [[gnu::always_inline]] Error await(Vci& vci, Request& request) {
        const Error error = progress_->wait([&] { return request.done(); });
        return error == METHANE_OK ? error : give_up(vci, request, error);
    }

private:
    static Error give_up(Vci& vci, Request& request, Error error);
    void barrier();

    methane_host host_{};
    Settings settings_;
    shm::Node node_;
    Generations generations_;
    std::optional<Progress> progress_;
};

}  // namespace methane
