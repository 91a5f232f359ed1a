// Brings pending messages to their end: at MPI_Comm_disconnect, at the end of a session, and when
// the process finalizes.
#pragma once

#include "ch4/am/lane.hpp"
#include "ch4/comm/communicator.hpp"

namespace methane {

class Finalizer {
public:
    // `world` is all ranks of the job.
    Finalizer(Progress& progress, const Directory& directory, failure::Detector& detector,
              Communicator world)
        : progress_(progress),
          directory_(directory),
          detector_(detector),
          world_(std::move(world)) {}

    // Waits until the program's transfers on it have ended, and what has been sent to its members
    // in other worlds has left this process.
    void disconnect(const Communicator& communicator);
    // Waits until none of the `wanted` sends needs its buffer any more.
    void finish_sends(const std::function<bool(const Request&)>& wanted);
    // All ranks call it. Afterwards no peer needs this process. A rank that could never be reached
    // is an error, or with `only_warn` a warning.
    void finalize(bool only_warn, am::Lane& lane);
    // The program deals with lost ranks itself, so that is neither.
    void expect_losses() { expects_losses_ = true; }

private:
    void barrier();
    void close_links(am::Lane& lane);
    void wait_for(const char* what, const std::function<bool()>& done);

    Progress& progress_;
    const Directory& directory_;
    failure::Detector& detector_;
    const Communicator world_;
    bool expects_losses_ = false;
};

}  // namespace methane
