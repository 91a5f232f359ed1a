#include "ft/ballot.hpp"

#include <algorithm>

namespace methane::ft {

void Ballot::combine(const Ballot& other) {
    if (words.size() != other.words.size()) {
        words.clear();
    }
    for (size_t index = 0; index < words.size(); ++index) {
        words[index] &= other.words[index];
    }
    failed.insert(other.failed.begin(), other.failed.end());
    std::erase_if(acknowledged, [&](int member) { return !other.acknowledged.contains(member); });
    oldest_call = std::min(oldest_call, other.oldest_call);
}

}  // namespace methane::ft
