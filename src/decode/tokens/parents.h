// Which hypotheses of a beam are one token longer than another.
//
// If "ca" and "cat" are both in the beam, "ca" is the parent of "cat". Extending "ca" by "t" then makes no
// new hypothesis: those paths must be added to the paths of "cat". Hypotheses are named by their rank.
#pragma once

#include <utility>
#include <vector>

#include "decode/tokens/history.h"

namespace rnnt::decode::tokens {

class Parents {
 public:
  // A hypothesis has a `prefix` in `prefixes`, and a `last` token that is below `classes` or is kNone.
  template <class Hypothesis>
  void find(const std::vector<Hypothesis>& beam, const Prefixes& prefixes, int classes) {
    const int count = static_cast<int>(beam.size());
    links_.resize(count);
    first_with_token_.resize(classes, kNone);
    rank_of_prefix_.resize(prefixes.size(), kNone);
    for (int rank = 0; rank < count; ++rank) rank_of_prefix_[beam[rank].prefix] = rank;
    for (int rank = 0; rank < count; ++rank) {
      const int last = beam[rank].last;
      const int parent = last == kNone ? kNone : rank_of_prefix_[prefixes.parent(beam[rank].prefix)];
      links_[rank] = {parent, kNone, kNone};
      if (parent != kNone) links_[rank].next_with_token = std::exchange(first_with_token_[last], rank);
    }
    for (const Hypothesis& hypothesis : beam) rank_of_prefix_[hypothesis.prefix] = kNone;
  }

  // Undoes find(beam), in time that does not depend on the number of classes.
  template <class Hypothesis>
  void forget(const std::vector<Hypothesis>& beam) {
    for (const Hypothesis& hypothesis : beam) {
      if (hypothesis.last != kNone) first_with_token_[hypothesis.last] = kNone;
    }
  }

  // kNone if the parent is not in the beam.
  int parent(int rank) const { return links_[rank].parent; }

  // Marks the parents of the hypotheses that end in `token`, for has_child.
  void mark_parents(int token) {
    for (int child = first_with_token_[token]; child != kNone; child = links_[child].next_with_token) {
      links_[links_[child].parent].marked_token = token;
    }
  }

  bool has_child(int rank, int token) const { return links_[rank].marked_token == token; }

 private:
  struct Links {
    int parent;
    int next_with_token;  // the children that end in one token form a list
    int marked_token;
  };

  std::vector<Links> links_;           // by rank
  std::vector<int> first_with_token_;  // by token: the head of that list
  std::vector<int> rank_of_prefix_;    // all kNone between calls
};

}  // namespace rnnt::decode::tokens
