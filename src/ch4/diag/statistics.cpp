#include "ch4/diag/statistics.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "base/json/json.hpp"
#include "base/platform/descriptor.hpp"

namespace methane {
namespace {

using json::Value;

constexpr uint64_t statistics_version = 1;
constexpr int tag = 1;  // The final barrier's is 0.

// A row is a rank's number, and then its values.
Value document(const Job& job, std::span<const methane_statistic> statistics,
               std::span<const uint64_t> rows) {
    std::vector<uint64_t> sums(statistics.size());
    std::vector<Value> ranks;
    for (; !rows.empty(); rows = rows.subspan(1 + statistics.size())) {
        json::Members counters;
        for (size_t index = 0; index < statistics.size(); ++index) {
            counters.push_back({statistics[index].name, rows[1 + index]});
            sums[index] += rows[1 + index];
        }
        ranks.push_back(Value::object({{"rank", rows[0]},
                                       {"node", job.node(rows[0])},
                                       {"counters", Value::object(counters)}}));
    }
    json::Members totals;
    for (size_t index = 0; index < statistics.size(); ++index) {
        if (statistics[index].adds_up) {
            totals.push_back({statistics[index].name, sums[index]});
        }
    }
    return Value::object({{"version", statistics_version},
                          {"totals", Value::object(totals)},
                          {"ranks", Value::array(ranks)}});
}

// Zero if the file can be written, or else the `errno` that says why not. It leaves none behind.
int check_writable(const std::string& path) {
    if (struct stat facts{}; stat(path.c_str(), &facts) == 0) {
        return S_ISDIR(facts.st_mode) ? EISDIR : access(path.c_str(), W_OK) == 0 ? 0 : errno;
    }
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
    if (!file.valid()) {
        return errno == EEXIST ? 0 : errno;  // A link to a file that is yet to be made.
    }
    unlink(path.c_str());
    return 0;
}

// Several ranks may abort at once, and be killed at any step. So each covers the old text with
// blanks in the same write, and only then cuts those off. Returns as `check_writable` does.
int overwrite(const std::string& path, std::string text) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE));
    if (!file.valid()) {
        return errno;
    }
    flock(file.get(), LOCK_EX);
    struct stat facts {};
    const bool regular = fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode);
    const size_t size = text.size();
    text.resize(std::max<size_t>(size, regular ? facts.st_size : 0), ' ');
    for (std::string_view rest = text; !rest.empty();) {
        const ssize_t written = write(file.get(), rest.data(), rest.size());
        if (written < 0 && errno != EINTR) {
            return errno;
        }
        rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return regular && ftruncate(file.get(), static_cast<off_t>(size)) != 0 ? errno : 0;
}

std::string absolute(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> folder(getcwd(nullptr, 0), std::free);
    return path.starts_with('/') || !folder ? path : folder.get() + ("/" + path);
}

// Up a binomial tree, so that rank 0 needs no connection to each rank. The rows that a lost rank
// would have passed on are left out.
void gather(Progress& progress, const Communicator& world, std::vector<uint64_t>& rows) {
    const size_t row_size = rows.size();
    Vci& vci = *world.in.vci;
    const auto words = [&](size_t first) {
        return buffer_over(std::as_writable_bytes(std::span(rows).subspan(first)));
    };
    const int64_t size = world.local->size();
    for (int64_t distance = 1; distance < size; distance *= 2) {
        Request request;
        if ((world.rank & distance) != 0) {
            world.aim_send(request, words(0), static_cast<int>(world.rank - distance), tag,
                           offset_of(Space::device));
            Vci::Access(vci).send(request, false);
            return progress.await(vci, request);
        }
        if (world.rank + distance < size) {
            const size_t known = rows.size();
            rows.resize(known + distance * row_size);
            world.aim_receive(request, words(known), static_cast<int>(world.rank + distance), tag,
                              offset_of(Space::device));
            Vci::Access(vci)->receive(request);
            progress.await(vci, request);
            const size_t received = request.outcome.error == METHANE_OK ? request.outcome.size : 0;
            rows.resize(known + received / sizeof(uint64_t) / row_size * row_size);
        }
    }
}

}  // namespace

// A spawned job inherits the setting, and must not overwrite its parent's file.
StatisticsFile::StatisticsFile(const Job& job, std::string given, bool spawned,
                               methane_statistics_reader read, size_t count)
    : job_(job), read_(read), count_(count) {
    given += spawned ? "." + std::to_string(getpid()) : "";
    path_ = absolute(given);
    job.broadcast(path_);
    if (job.rank != 0) {
        return;
    }
    try {
        (void)Value::object({});  // Loads json-c.
    } catch (const Error& error) {
        throw_error(error.code(), std::string("METHANE_STATS is set, but ") + error.what());
    }
    if (const int cause = check_writable(path_)) {
        throw_error(METHANE_BAD_ARGUMENT, "METHANE_STATS=" + given + ": " + std::strerror(cause));
    }
}

std::vector<methane_statistic> StatisticsFile::read() const {
    std::vector<methane_statistic> statistics(count_);
    read_(statistics.data());
    return statistics;
}

std::vector<uint64_t> StatisticsFile::own_row() const {
    std::vector<uint64_t> row{static_cast<uint64_t>(job_.rank)};
    for (const methane_statistic& statistic : read()) {
        row.push_back(statistic.value);
    }
    return row;
}

void StatisticsFile::write_all(Progress& progress, const Communicator& world) const {
    std::vector<uint64_t> rows = own_row();
    gather(progress, world, rows);
    if (job_.rank == 0) {
        write(rows);
    }
}

// The program's work is done by now, so a full disk is worth a warning and no more.
void StatisticsFile::write(std::span<const uint64_t> rows) const {
    if (const int cause = overwrite(path_, document(job_, read(), rows).print())) {
        say("METHANE_STATS=" + path_ + ": " + std::strerror(cause));
    }
}

}  // namespace methane
