#include "decode/transducer/utterance.h"

#include <climits>

namespace rnnt::decode::transducer {
namespace {

SearchSettings made_greedy(SearchSettings settings) {
  settings.limits = {1, 1, INT_MAX, kInfinity, kInfinity};
  return settings;
}

}  // namespace

Utterance::Guide::Guide(const Model& model, const TextScorer& scorer, const SearchSettings& settings,
                        Window& window)
    : no_bonuses{scorer.vocabulary, {}, {}, std::make_shared<Scorer>()},
      greedy(model, no_bonuses, made_greedy(settings), window, &speech) {}

Utterance::Utterance(const Model& model, const TextScorer& scorer, const SearchSettings& settings)
    : window_(model.joint_width()),
      guide_(settings.keeps_speech && settings.limits.beam_width > 1
                 ? std::make_unique<Guide>(model, scorer, settings, window_)
                 : nullptr),
      search_(model, scorer, settings, window_, guide_ ? &guide_->speech : nullptr) {}

// The guide is ahead of the beam, unless the beam has lost all its paths.
float* Utterance::add_frames(int count) {
  const int first_needed = search_.first_needed_frame();
  return window_.add(count, guide_ ? min(first_needed, guide_->greedy.first_needed_frame()) : first_needed);
}

bool Utterance::ask(int look_ahead, Requests& requests) {
  const bool guide_asks = guide_ && guide_->greedy.ask(look_ahead, requests);
  return search_.ask(look_ahead, requests) || guide_asks;
}

void Utterance::take(const float* logits, int64_t stride) {
  if (guide_) logits = guide_->greedy.take(logits, stride);
  search_.take(logits, stride);
}

}  // namespace rnnt::decode::transducer
