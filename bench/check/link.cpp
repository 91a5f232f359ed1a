#include "link.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"

namespace methane::tools::check {
namespace {

constexpr int payload_tag = 1;
constexpr int agreement_tag = 2;

uint64_t seed_of(int from, int to, uint64_t serial) { return mix(mix(mix(0, from), to), serial); }

void write_pattern(Bytes to, uint64_t seed, size_t first_word) {
    const size_t words = to.size() / sizeof(uint64_t);
    for (size_t index = 0; index < words; ++index) {
        const uint64_t word = mix(seed, first_word + index);
        std::memcpy(&to[index * sizeof word], &word, sizeof word);
    }
    if (const Bytes rest = to.subspan(words * sizeof(uint64_t)); !rest.empty()) {
        const uint64_t word = mix(seed, first_word + words);
        std::memcpy(rest.data(), &word, rest.size());
    }
}

}  // namespace

void Link::begin(const std::string& subject) {
    subject_ = subject;
    findings_.set_activity("is exchanging " + subject + " with " + name_);
}

void Link::record(Figure figure, double value) {
    const auto whole = static_cast<uint64_t>(std::max(value, 0.0));
    findings_.samples.push_back({figure, whole, rank_, partner_});
}

void Link::fill(Bytes payload) { write_pattern(payload, seed_of(rank_, partner_, filled_++), 0); }

void Link::verify(ConstBytes payload) {
    const uint64_t seed = seed_of(partner_, rank_, verified_++);
    size_t wrong = 0;
    size_t first = 0;
    std::array<std::byte, 4096> expected;
    for (size_t start = 0; start < payload.size(); start += expected.size()) {
        const size_t size = std::min(expected.size(), payload.size() - start);
        write_pattern({expected.data(), size}, seed, start / sizeof(uint64_t));
        if (std::memcmp(&payload[start], expected.data(), size) == 0) {
            continue;
        }
        for (size_t index = 0; index < size; ++index) {
            if (payload[start + index] != expected[index] && wrong++ == 0) {
                first = start + index;
            }
        }
    }
    if (wrong != 0) {
        findings_.fail("got " + count_of(wrong, "wrong byte") + " among " +
                       std::to_string(payload.size()) + ", the first at offset " +
                       std::to_string(first) + ", in " + subject_ + " from " + name_);
    }
}

void Link::verify(ConstBytes payload, const MPI_Status& status) {
    MPI_Count size = 0;
    MPI_Get_count_c(&status, MPI_BYTE, &size);
    if (static_cast<size_t>(size) != payload.size()) {
        findings_.fail("got " + count_of(size, "byte") + " instead of " +
                       std::to_string(payload.size()) + " in " + subject_ + " from " + name_);
    }
    verify(payload);
}

MPI_Request Link::start_send(ConstBytes payload) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend_c(payload.data(), std::ssize(payload), MPI_BYTE, partner_, payload_tag,
                MPI_COMM_WORLD, &request);
    return request;
}

MPI_Request Link::start_receive(Bytes payload) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv_c(payload.data(), std::ssize(payload), MPI_BYTE, partner_, payload_tag,
                MPI_COMM_WORLD, &request);
    return request;
}

void Link::send_filled(ConstBytes payload) const {
    MPI_Send_c(payload.data(), std::ssize(payload), MPI_BYTE, partner_, payload_tag,
               MPI_COMM_WORLD);
}

void Link::send(Bytes payload) {
    fill(payload);
    send_filled(payload);
}

void Link::receive(Bytes payload) {
    MPI_Status status;
    MPI_Recv_c(payload.data(), std::ssize(payload), MPI_BYTE, partner_, payload_tag, MPI_COMM_WORLD,
               &status);
    verify(payload, status);
}

bool Link::agree(bool wish) const {
    bool theirs = false;
    MPI_Sendrecv(&wish, 1, MPI_C_BOOL, partner_, agreement_tag, &theirs, 1, MPI_C_BOOL, partner_,
                 agreement_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return wish && theirs;
}

}  // namespace methane::tools::check
