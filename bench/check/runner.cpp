#include "runner.hpp"

#include "base/text.hpp"
#include "collection.hpp"
#include "output.hpp"
#include "steps.hpp"
#include "variables.hpp"
#include "watchdog.hpp"

namespace methane::tools::check {
namespace {

using namespace std::chrono_literals;

struct Counter {
    Figure figure;
    const char* variable;
};
constexpr std::array message_counters{
    Counter{Figure::long_messages, "methane_net_rendezvous_messages"},
    Counter{Figure::fallbacks, "methane_net_streamed_messages"}};
constexpr std::array window_counters{
    Counter{Figure::native_operations, "methane_rma_native_operations"},
    Counter{Figure::packet_operations, "methane_rma_network_operations"}};

struct Step {
    const char* name;
    std::function<void(Cluster&)> run;
    std::span<const Counter> counters{};
};

// "short" counts no fallbacks, since packets are the best way for its sizes. "progress" comes
// before a window starts the progress thread, and "sleep" after that.
std::vector<Step> all_steps(const Options& options) {
    const auto huge = [size = options.huge_size](Cluster& all) { try_huge_buffers(all, size); };
    return {{"connect", try_connections},
            {"short", try_short_messages},
            {"long", try_long_messages, message_counters},
            {"read-only", try_read_only_buffers, message_counters},
            {"huge", huge, message_counters},
            {"progress", try_progress, message_counters},
            {"one-sided", try_one_sided, window_counters},
            {"sleep", try_sleep}};
}

// Only rank 0 reports. Another rank that cannot go on says so on standard error, and leaves rank 0
// the time to finish the report.
class Runner {
public:
    Runner(const Options& options, int rank) : options_(options), rank_(rank) {
        report_.own = {Host::detect(), {host_name()}};
        report_.steps.push_back({"start"});
        for (const Step& step : all_steps(options)) {
            if (steps_.empty() || options.steps.empty() || index_of(step.name, options.steps)) {
                steps_.push_back(step);
                report_.steps.push_back({step.name});
            }
        }
        report_.steps.push_back({"finish"});
        if (rank == 0) {
            output_.emplace(options.json, options.json_file);
        }
    }

    ExitStatus run() {
        StepWatchdog watchdog(options_.time_limit, [this] { time_out(); });
        try {
            begin(0, watchdog);
            start();
            for (size_t index = 0; index < steps_.size() && report_.nodes != 1; ++index) {
                begin(index + 1, watchdog);
                run(steps_[index]);
            }
            begin(report_.steps.size() - 1, watchdog);
            variables_.reset();
            can_abort_ = false;
            MPI_Finalize();
            end({});
        } catch (const std::exception& failure) {
            fail(failure.what());
        }
        const std::lock_guard lock(mutex_);
        if (!output_) {
            return all_passed;
        }
        output_->finish(report_);
        return report_.nodes == 1                     ? bad_launch
               : report_.verdict() == Verdict::passed ? all_passed
                                                      : step_failed;
    }

private:
    void begin(size_t step, StepWatchdog& watchdog) {
        watchdog.restart();
        findings_.clear();
        const std::lock_guard lock(mutex_);
        current_ = &report_.steps[step];
        current_->verdict = Verdict::unfinished;
        began_ = std::chrono::steady_clock::now();
        if (output_) {
            output_->update(report_);
        }
    }

    void end(StepResult result) {
        const std::lock_guard lock(mutex_);
        current_->faults = std::move(result.faults);
        current_->figures = std::move(result.figures);
        conclude(current_->faults.empty() ? Verdict::passed : Verdict::failed);
    }

    void conclude(Verdict verdict) {
        current_->verdict = verdict;
        current_->nanoseconds = (std::chrono::steady_clock::now() - began_) / 1ns;
    }

    void start() {
        int provided = 0;
        int rank = 0;
        int size = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        can_abort_ = true;
        catch_mpi_errors();
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        variables_.emplace();
        const std::string network = Variables::network();

        const std::lock_guard lock(mutex_);
        rank_ = rank;
        if (rank != 0) {
            output_.reset();
        } else if (!output_) {
            output_.emplace(options_.json, options_.json_file);
        }
        report_.ranks = size;
        report_.own.host.networks.assign(network.empty() ? 0 : 1, network);
        conclude(Verdict::passed);
    }

    // Communicators inherit the handler, and in Methane windows do too.
    void catch_mpi_errors() {
        only = this;
        MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
        MPI_Comm_create_errhandler(on_mpi_error, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        MPI_Errhandler_free(&handler);
    }

    static void on_mpi_error(MPI_Comm* /*communicator*/, int* code, ...) {
        std::array<char, MPI_MAX_ERROR_STRING> text{};
        int length = 0;
        MPI_Error_string(*code, text.data(), &length);
        only->fail(text.data());
    }

    void run(const Step& step) {
        if (!cluster_) {
            find_nodes();
        }
        if (cluster_->nodes() == 1) {
            end({.name = {}, .faults = {"the job has only one node, so it uses no network"}});
            return;
        }
        std::vector<uint64_t> counts;
        for (const Counter& counter : step.counters) {
            counts.push_back(variables_->counter(counter.variable));
        }
        step.run(*cluster_);
        findings_.set_activity({});
        for (size_t index = 0; const auto& [figure, variable] : step.counters) {
            cluster_->record(figure, variables_->counter(variable) - counts[index++]);
        }
        cluster_->note_pinned();
        cluster_->record(Figure::pinned, findings_.max_pinned);
        StepResult result = collect_findings(*cluster_);
        if (&step == &steps_.front()) {
            std::vector<NodeKind> kinds = collect_node_kinds(*cluster_, report_.own.host);
            const std::lock_guard lock(mutex_);
            report_.kinds = std::move(kinds);
        }
        MPI_Barrier(MPI_COMM_WORLD);  // So that all ranks' time limits begin together.
        end(std::move(result));
    }

    void find_nodes() {
        cluster_ = std::make_unique<Cluster>(findings_);
        const std::lock_guard lock(mutex_);
        report_.nodes = cluster_->nodes();
    }

    [[noreturn]] void fail(std::string reason) {
        std::ranges::replace(reason, '\n', ' ');
        std::unique_lock lock(mutex_);
        tell("had an error: " + reason);
        if (output_) {
            give_up(Verdict::failed);
        }
        lock.unlock();
        findings_.clear();
        findings_.set_activity({});
        for (;;) {
            pause();  // Until rank 0 or the watchdog ends the job.
        }
    }

    [[noreturn]] void time_out() {
        const std::lock_guard lock(mutex_);
        const std::string limit = std::to_string(options_.time_limit.count()) + " s";
        const std::string activity = findings_.activity();
        if (!activity.empty() || output_ || !findings_.fault().empty()) {
            tell((activity.empty() ? "is waiting for other ranks" : activity) + " after " + limit);
        }
        if (!output_) {
            std::this_thread::sleep_for(10s);
            tell("ends the job, since rank 0 has not");
        }
        give_up(Verdict::timed_out);
    }

    // With any fault that rank 0 has not yet collected.
    void tell(const std::string& news) {
        for (const std::string& text : {findings_.fault(), news}) {
            if (text.empty()) {
                continue;
            }
            std::string line = "rank " + std::to_string(rank_) + " on ";
            line.append(report_.own.names.front()).append(" ").append(text);
            if (output_) {
                current_->faults.push_back(line);
            } else {
                (void)std::fprintf(stderr, "methane-check: step %s: %s\n", current_->name.c_str(),
                                   line.c_str());
            }
        }
    }

    [[noreturn]] void give_up(Verdict verdict) {
        constexpr unsigned max_seconds = 10;
        const ExitStatus status = verdict == Verdict::failed ? step_failed : step_timed_out;
        alarm(max_seconds);  // In case the output or MPI_Abort hangs too.
        conclude(verdict);
        try {
            if (output_) {
                std::this_thread::sleep_for(500ms);  // For the other ranks' lines.
                output_->finish(report_);
            }
        } catch (const std::exception& failure) {
            (void)std::fprintf(stderr, "methane-check: %s\n", failure.what());
        }
        // Methane lets any thread call this, whatever the others are doing.
        if (can_abort_) {
            MPI_Abort(MPI_COMM_WORLD, status);
        }
        std::_Exit(status);
    }

    static inline Runner* only = nullptr;

    const Options& options_;
    std::vector<Step> steps_;
    Findings findings_;
    std::optional<Variables> variables_;
    std::unique_ptr<Cluster> cluster_;
    std::atomic<bool> can_abort_ = false;

    std::mutex mutex_;  // Guards the rest against the watchdog's thread.
    int rank_;
    Report report_;
    StepResult* current_ = nullptr;
    std::chrono::steady_clock::time_point began_;
    std::optional<Output> output_;
};

}  // namespace

std::vector<std::string> step_names() {
    std::vector<std::string> names;
    for (const Step& step : all_steps({})) {
        names.emplace_back(step.name);
    }
    return names;
}

ExitStatus run_check(const Options& options, int rank) { return Runner(options, rank).run(); }

}  // namespace methane::tools::check
