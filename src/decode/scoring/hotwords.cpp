#include "decode/scoring/hotwords.h"

#include <algorithm>
#include <numeric>

#include "threads/cancellation.h"

namespace rnnt::decode {

Hotwords::Hotwords(const int32_t* tokens, const int64_t* offsets, int64_t count,
                   const std::function<double(int64_t, int)>& bonus_for) {
  struct Arrival {
    int parent;
    int token;
    int depth;
  };
  std::vector<Arrival> arrivals{{kNone, kNone, 0}};
  threads::Cancellation cancellation;
  const auto heed_cancellation = [&](int64_t step) {
    if (step % 4096 == 0) cancellation.fail_if_requested();
  };
  for (int64_t word = 0; word < count; ++word) {
    int state = kStart;
    for (int64_t at = offsets[word]; at < offsets[word + 1]; ++at) {
      heed_cancellation(at);
      const int depth = arrivals[state].depth;
      states_[state].partial_bonus = std::max(states_[state].partial_bonus, bonus_for(word, depth));
      const int fresh = static_cast<int>(states_.size());
      const int child = edges_.find_or_add(state, tokens[at], fresh);
      if (child == fresh) {
        states_.emplace_back();
        arrivals.push_back({state, tokens[at], depth + 1});
      }
      state = child;
    }
    states_[state].reward += bonus_for(word, arrivals[state].depth);
  }

  // Shallow states first, because each inherits from the shallower state at its failure link.
  std::vector<int> places(states_.size() + 1);
  for (const Arrival& arrival : arrivals) ++places[arrival.depth + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<int> order(states_.size());
  for (int index = 0; index < static_cast<int>(order.size()); ++index)
    order[places[arrivals[index].depth]++] = index;
  for (int place = 1; place < static_cast<int>(order.size()); ++place) {
    heed_cancellation(place);
    const int index = order[place];
    State& state = states_[index];
    const Arrival& arrival = arrivals[index];
    const State& parent = states_[arrival.parent];
    if (arrival.parent != kStart) state.failure_link = next(parent.failure_link, arrival.token);
    state.reward += reward(state.failure_link);
    state.partial_bonus = std::max(state.partial_bonus, partial_bonus(state.failure_link));
    // Any state that leads here has `parent` as a suffix, and so a partial-match bonus at least as large.
    max_gain_ = std::max(max_gain_, state.reward + state.partial_bonus - parent.partial_bonus);
  }
}

}  // namespace rnnt::decode
