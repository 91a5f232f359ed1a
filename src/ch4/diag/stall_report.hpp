// The sentences in which a wait that has lasted too long says what it is for.
#pragma once

#include <string>

#include "ch4/diag/names.hpp"
#include "ch4/progress/progress.hpp"

namespace methane {

// Its functions take the VCIs' locks, so their caller holds none of those.
class StallReport {
public:
    StallReport(Progress& progress, const Directory& directory, const Names& names)
        : progress_(progress), directory_(directory), names_(names) {}

    // Each of these adds "It waits for ...". Only the first few are kept.
    void waits_for(const std::string& what);
    void waits_for(Vci& vci, const Request& request);
    void waits_for_message(const Envelope& envelope, PeerId sender);
    // Any other sentence, without its full stop.
    void note(const std::string& sentence);

    // Of the communicator or window that receives in this context.
    [[nodiscard]] std::string name_of(uint32_t context) const { return names_.find(context).name; }
    // As in "rank 3 of MPI_COMM_WORLD".
    [[nodiscard]] std::string process(PeerId peer) const { return directory_.describe(peer); }
    // As in "rank 1", followed by the process in brackets if that has another number.
    [[nodiscard]] std::string member(int rank, PeerId peer) const;

    // If nothing has been said of the wait, this lists every pending send and receive instead.
    std::string finish();

private:
    // What a request says of itself, copied under its VCI's lock.
    struct Pending {
        explicit Pending(const Request& from)
            : envelope(from.envelope), peer(from.peer), step(from.step), size(from.buffer.size) {}

        Envelope envelope;
        PeerId peer;
        Request::Step step;
        uint64_t size;
    };

    bool has_room();
    void add(const Pending& pending);
    void add_send(const Pending& send);
    void add_near_misses(const Envelope& wanted, PeerId sender);
    void add_unreceived();
    void note_background();
    void each_unreceived(const std::function<void(const Message&)>& visit);

    Progress& progress_;
    const Directory& directory_;
    const Names& names_;
    std::string text_;
    std::string notes_;
    size_t awaited_ = 0;
    size_t noted_ = 0;
    bool near_missed_ = false;
};

}  // namespace methane
