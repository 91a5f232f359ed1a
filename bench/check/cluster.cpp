#include "cluster.hpp"

#include "host.hpp"

namespace methane::tools::check {
namespace {

constexpr int gather_tag = 3;
constexpr int name_size = 64;

// Only leaders take part between the nodes.
std::vector<std::string> share_host_names(MPI_Comm node, bool leads, size_t nodes) {
    std::vector<char> names(nodes * name_size);
    MPI_Comm leaders = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, leads ? 0 : MPI_UNDEFINED, 0, &leaders);
    if (leads) {
        std::string own = host_name();
        own.resize(name_size);
        MPI_Allgather(own.data(), name_size, MPI_CHAR, names.data(), name_size, MPI_CHAR, leaders);
        MPI_Comm_free(&leaders);
    }
    MPI_Bcast(names.data(), static_cast<int>(names.size()), MPI_CHAR, 0, node);
    std::vector<std::string> hosts;
    for (size_t start = 0; start < names.size(); start += name_size) {
        hosts.emplace_back(&names[start], strnlen(&names[start], name_size));
    }
    return hosts;
}

}  // namespace

Cluster::Cluster(Findings& findings) : findings_(findings) {
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int leader = rank_;
    MPI_Bcast(&leader, 1, MPI_INT, 0, node);
    std::vector<int> leader_of(size);
    MPI_Allgather(&leader, 1, MPI_INT, leader_of.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < size; ++rank) {
        if (leader_of[rank] == rank) {
            node_of_.push_back(members_.size());
            members_.emplace_back();
        } else {
            node_of_.push_back(node_of_.at(leader_of[rank]));
        }
        std::vector<int>& members = members_[node_of_.back()];
        place_ = rank == rank_ ? members.size() : place_;
        members.push_back(rank);
    }
    hosts_ = share_host_names(node, leads(), nodes());
    MPI_Comm_free(&node);
}

std::string Cluster::name_of(int rank) const {
    return "rank " + std::to_string(rank) + " on " + hosts_[node_of(rank)];
}

int Cluster::target(size_t distance) const {
    const std::vector<int>& ahead = members_[(node_of(rank_) + distance) % nodes()];
    return ahead[place_ % ahead.size()];
}

std::vector<int> Cluster::origins(size_t distance) const {
    const size_t node = node_of(rank_);
    const std::vector<int>& behind = members_[(node + nodes() - distance) % nodes()];
    std::vector<int> origins;
    for (size_t place = place_; place < behind.size(); place += members_[node].size()) {
        origins.push_back(behind[place]);
    }
    return origins;
}

Link& Cluster::link(int partner) {
    return links_.try_emplace(partner, rank_, partner, name_of(partner), findings_).first->second;
}

void Cluster::in_pairs(const Exchange& exchange) {
    if (!leads()) {
        return;
    }
    const size_t node = node_of(rank_);
    const size_t last = nodes() - 1;
    if ((node ^ 1) <= last) {
        exchange(link(members_[node ^ 1].front()), node % 2 == 0);
    }
    if (last % 2 == 0 && (node == 0 || node == last)) {
        exchange(link(members_[last - node].front()), node == 0);
    }
}

void Cluster::both_ways(const Exchange& exchange) {
    in_pairs([&](Link& link, bool first) {
        exchange(link, first);
        exchange(link, !first);
    });
}

void Cluster::note_pinned() {
    findings_.max_pinned = std::max(findings_.max_pinned, pinned_bytes());
}

// Along a binomial tree. MPI_Gatherv would connect rank 0 to every other.
std::string Cluster::gather(std::string part) const {
    const int size = static_cast<int>(node_of_.size());
    for (int bit = 1; bit < size; bit *= 2) {
        if ((rank_ & bit) != 0) {
            MPI_Send(part.data(), static_cast<int>(part.size()), MPI_CHAR, rank_ - bit, gather_tag,
                     MPI_COMM_WORLD);
            return {};
        }
        if (rank_ + bit < size) {
            MPI_Status status;
            int length = 0;
            MPI_Probe(rank_ + bit, gather_tag, MPI_COMM_WORLD, &status);
            MPI_Get_count(&status, MPI_CHAR, &length);
            part.resize(part.size() + length);
            MPI_Recv(part.data() + part.size() - length, length, MPI_CHAR, rank_ + bit, gather_tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return part;
}

}  // namespace methane::tools::check
