// What a higher part gives the engine and the progress thread to drive, beside the VCIs.
#pragma once

#include "ch4/net/sleep.hpp"

namespace methane {

class StallReport;

// It has its own lock. Unless a call is `thorough`, it may leave the work for later or for a thread
// that holds that lock.
class ProgressSource {
public:
    // For the program's threads. Returns whether anything moved.
    virtual bool poll(bool thorough) = 0;
    // The steps of their sleep: one before their last look, one just before the wait.
    virtual void wake_on_room() = 0;
    virtual net::Watch arm() = 0;
    // Adds whatever may be holding other processes up.
    virtual void explain(StallReport& report) = 0;

    struct Activity {
        uint64_t traffic;  // These two are counts that only grow.
        uint64_t program_polls;
        bool moved;
        bool unfinished;  // There is work that no packet will announce.
    };
    // `poll` and `arm` for the progress thread. They never call the host. Whoever has other work
    // for it than the watch shows calls `Node::wake_progress_thread`.
    virtual Activity serve(bool thorough) = 0;
    virtual net::Watch arm_for_service() = 0;

protected:
    ~ProgressSource() = default;
};

}  // namespace methane
