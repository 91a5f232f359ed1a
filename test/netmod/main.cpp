// Runs the conformance suite on the fake netmod or on a module. A channel has either remote reads
// or bulk sends, so leave out the other's tests: --gtest_filter=-Bulk.* or -Reads.*
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "conformance.hpp"
#include "fake_netmod.hpp"

namespace methane::netmod {
namespace {

const Module* module = nullptr;  // Null for the fake.
bool fake_reads = false;
Netmod* shared = nullptr;
thread_local std::vector<std::string> logged;

const Module* load(const char* path) {
    // As in the device's loader, these keep the libraries away from signal handlers.
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("UCX_HANDLE_ERRORS", "none", 0);
    setenv("UCX_DEBUG_SIGNO", "0", 0);
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* symbol = library == nullptr ? nullptr : dlsym(library, "methane_netmod");
    if (symbol == nullptr) {
        throw std::runtime_error(dlerror());
    }
    const auto* found = static_cast<const Module*>(symbol);
    if (found->interface_version != interface_version) {
        throw std::runtime_error("the module was built for another version of the interface");
    }
    return found;
}

// NETMOD_JOB_SIZE has a module size its queues for a job that is too large to start.
uint32_t job_size() {
    const char* size = std::getenv("NETMOD_JOB_SIZE");
    return size == nullptr ? 8 : std::strtoul(size, nullptr, 0);
}

int run_suite(const char* subject) {
    fake_reads = std::string_view(subject) == "fake-rdma";
    if (std::string_view(subject) != "fake" && !fake_reads) {
        module = load(subject);
    }
    const std::unique_ptr<Netmod> netmod = open_netmod();
    shared = netmod.get();
    std::printf("Testing %s\n", netmod->description().data());
    return RUN_ALL_TESTS();
}

TEST(Log, AModuleTellsWhatItHasChosen) {
    logged.clear();
    const std::string choice = std::string("chose ") + open_netmod()->description().data();
    EXPECT_EQ(std::ranges::count(logged, choice), module == nullptr ? 0 : 1);
}

}  // namespace

std::unique_ptr<Netmod> open_netmod(bool needs_atomics) {
    if (module == nullptr) {
        static FakeFabric fabric({.seed = static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)),
                                  .remote_reads = fake_reads});
        return std::make_unique<FakeNetmod>(fabric);
    }
    const Options options{
        .job_size = job_size(),
        .node_rank = 0,
        .needs_atomics = needs_atomics,
        .distance_to = [](const char*) noexcept { return 0U; },
        .write_log = [](log::Level, const char* line) noexcept { logged.emplace_back(line); }};
    Text error{};
    std::unique_ptr<Netmod> netmod(module->open(options, error));
    if (netmod == nullptr) {
        throw std::runtime_error(error.data());
    }
    return netmod;
}

Netmod& shared_netmod() { return *shared; }

}  // namespace methane::netmod

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    if (argc != 2) {
        std::fprintf(stderr, "Usage: %s [GOOGLETEST-OPTION...] fake|fake-rdma|MODULE.so\n",
                     argv[0]);
        return 2;
    }
    try {
        return methane::netmod::run_suite(argv[1]);
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "%s: %s\n", argv[1], failure.what());
        return 1;
    }
}
