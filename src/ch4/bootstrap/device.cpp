#include "ch4/bootstrap/device.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "ch4/bootstrap/startup.hpp"
#include "ch4/diag/inquiry/respondent.hpp"
#include "ch4/diag/summary.hpp"

namespace methane {

Device::Device() = default;

// The helper threads use this device's members.
Device::~Device() {
    if (progress_) {
        detector_->stop();
        progress_->thread().stop();
    }
}

void Device::start(const methane_host& host, Configuration configuration,
                   std::unique_ptr<netmod::Netmod> netmod, const Machine& machine) {
    job_ = Job(host);
    configuration_ = std::move(configuration);
    if (Settings& settings = configuration_.settings; settings.stall_seconds != 0) {
        settings.spin_us = std::min<uint64_t>(settings.spin_us, Engine::max_spin.count());
    }
    summarize_process(job_, configuration_);
    const JobParameters parameters = join_job(job_, machine, configuration_, node_);
    summarize_job(job_, settings(), node_);

    directory_.emplace(parameters.id, job_.rank, job_.size,
                       [this](PeerId peer) { return job_.card_of(peer); });
    detector_.emplace(*directory_, &node_, [this] { progress_->call_recovery(); });
    progress_.emplace(node_, *detector_, settings(), job_);
    respondent_ = std::make_unique<inquiry::Respondent>(job_, node_, parameters.id.world,
                                                        parameters.inquiry_secret);
    detector_->set_question_handler(std::bind_front(&inquiry::Respondent::take, respondent_.get()));
    watchdog_.emplace(settings(), job_, *progress_, *directory_, *respondent_);
    progress_->set_observer(*watchdog_);
    progress_->set_test_observer(std::bind_front(&Watchdog::check_test, &*watchdog_));
    network_factory_.emplace(job_, configuration_, *directory_, *detector_, *progress_,
                             std::move(netmod));
    const auto open_for_lane = [this](bool shared, std::function<void()> wake) {
        return shared ? network_factory_->share_for_windows(std::move(wake))
                      : network_factory_->open_for_windows(std::move(wake));
    };
    lane_.emplace(*progress_, *detector_, settings().single_copy != 0, open_for_lane);
    const uint32_t vcis = parameters.network_vcis;
    comm_factory_.emplace(job_, *directory_, vcis, [this](uint32_t index, bool networked) -> Vci& {
        if (networked) {
            network_factory_->open(index);
        }
        return progress_->vci(index);
    });
    ports_.emplace(*progress_, *directory_, *detector_);
    finalizer_.emplace(*progress_, *directory_, *detector_, comm_factory_->private_world());
    progress_->set_housekeeping([this] { ports_->reject_requests_to_closed(); });
    if (vcis > 1) {
        progress_->set_background_work(
            [this, vcis] { network_factory_->answer_address_requests(vcis); });
    }
    if (!job_.on_one_node()) {
        network_factory_->publish_address();
        respondent_->set_detector(detector_->address());
    }
}

void Device::finish(bool only_warn) {
    detector_->resume();
    finalizer_->finalize(only_warn, *lane_);
    node_.leave();
    detector_->leave();
    METHANE_LOG(bootstrap, debug, "finalize is done");
}

}  // namespace methane
