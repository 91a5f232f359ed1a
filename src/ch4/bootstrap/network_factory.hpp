// Loads the netmod when it is first needed, opens a network on it for each VCI and for windows, and
// makes their addresses known.
#pragma once

#include "ch4/config/configuration.hpp"
#include "ch4/job.hpp"
#include "ch4/progress/progress.hpp"

namespace methane {

// It must outlive the networks that it has opened. Any thread may use it.
class NetworkFactory {
public:
    // It loads the netmod that the settings name, unless it is given one.
    NetworkFactory(const Job& job, const Configuration& configuration, Directory& directory,
                   failure::Detector& detector, Progress& progress,
                   std::unique_ptr<netmod::Netmod> netmod);

    // Gives that VCI its network, unless it has one. The first VCI comes before any other, and a
    // later one shares its channel if the netmod refuses another.
    net::Network& open(uint32_t vci = 0);
    // On a channel of its own. Null if the netmod refuses, and the settings can do without one.
    std::unique_ptr<net::Network> open_for_windows(std::function<void()> call_progress_thread);
    // On the first VCI's channel.
    std::unique_ptr<net::Network> share_for_windows(std::function<void()> call_progress_thread);

    // All ranks of a job on several nodes call it, while the job starts.
    void publish_address();
    // Only the first VCI's address is published. Peers ask for those of the others, up to `vcis`.
    void answer_address_requests(uint32_t vcis);

    // With the overrides for the netmod and its provider, once those are known.
    [[nodiscard]] Settings settings();

private:
    void load_netmod();
    void start_detector();
    [[nodiscard]] net::Setup setup(std::function<void()> call_progress_thread,
                                   netmod::Purpose purpose) const;

    const Job& job_;
    Directory& directory_;
    failure::Detector& detector_;
    Progress& progress_;
    std::mutex mutex_;  // Guards the rest.
    Configuration configuration_;
    std::string name_ = "given";
    std::unique_ptr<netmod::Netmod> netmod_;
};

}  // namespace methane
