// Messages between this rank and one partner, of which every byte is verified.
#pragma once

#define MPICH_SKIP_MPICXX 1  // MPICH's C++ bindings are another library.
#include <mpi.h>

#include <string>

#include "base/bytes.hpp"
#include "findings.hpp"

namespace methane::tools::check {

// No two payloads have the same contents, so old or misdirected data is wrong data. Each side must
// verify payloads in the order in which the other has filled them.
class Link {
public:
    Link(int rank, int partner, std::string partner_name, Findings& findings)
        : rank_(rank), partner_(partner), name_(std::move(partner_name)), findings_(findings) {}

    [[nodiscard]] int partner() const { return partner_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    // Says what is being exchanged, in case it hangs or is wrong.
    void begin(const std::string& subject);
    void record(Figure figure, double value);

    void fill(Bytes payload);
    void verify(ConstBytes payload);
    void verify(ConstBytes payload, const MPI_Status& status);

    // These neither fill nor verify.
    [[nodiscard]] MPI_Request start_send(ConstBytes payload) const;
    [[nodiscard]] MPI_Request start_receive(Bytes payload) const;
    void send_filled(ConstBytes payload) const;

    void send(Bytes payload);
    void receive(Bytes payload);
    void transfer(bool sending, Bytes payload) { sending ? send(payload) : receive(payload); }

    // Both sides wait for each other here, and learn whether both wish it.
    [[nodiscard]] bool agree(bool wish) const;
    void synchronize() const { (void)agree(true); }

private:
    int rank_;
    int partner_;
    std::string name_;
    Findings& findings_;
    std::string subject_;
    uint64_t filled_ = 0;
    uint64_t verified_ = 0;
};

}  // namespace methane::tools::check
