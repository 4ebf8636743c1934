#include "decode/transducer/trial.h"

#include <cmath>

namespace rnnt::decode::transducer {
namespace {

// Chosen on Parakeet TDT; docs/performance-decoding.md has the recordings.
constexpr int kFramesForOwnSound = 2;
constexpr int kFramesForNextSound = 8;
// Each sound adds its probability, less a half, to the credit.
constexpr double kUpholdingCredit = 0.2;
constexpr double kRefusingCredit = -0.55;
// The predictor alone can spell the rest of a word, so a sure later piece proves less.
constexpr double kShareOfLaterPiece = 0.25;
// A trial that is still open after so many tokens is refused, which bounds its work and a stream's lag.
constexpr int kMostTokens = 16;

double credit_of(const ScoredToken& label) { return std::exp(label.score) - 0.5; }

}  // namespace

Trial::Trial(LivePrefixes& prefixes, const Prefix& own, int blank_end, const Prefix& opinion, int frame)
    : prefixes_(prefixes),
      own_{prefixes.borrow(own), blank_end},
      opinion_{prefixes.borrow(opinion), frame},
      last_sound_(frame),
      credit_(credit_of(opinion.cell_at(frame)->labels[0])) {
  follow_label(opinion_, *opinion.cell_at(frame));
}

void Trial::follow_label(Reader& reader, const Cell& cell) {
  reader.frame += cell.label_moves[0].frames;
  reader.state = prefixes_.extend_state(reader.state, cell.labels[0].token);
  ++tokens_;
}

Trial::Verdict Trial::read_on(int end) {
  while (tokens_ <= kMostTokens) {
    waits_for_own_ = waits_for_own_ && own_.frame <= last_sound_ + kFramesForOwnSound && own_.frame < end;
    if (!waits_for_own_) {
      if (credit_ >= kUpholdingCredit) return Verdict::kUpheld;
      if (credit_ < kRefusingCredit || frame() > last_sound_ + kFramesForNextSound || frame() >= end) break;
    }
    Reader& reading = waits_for_own_ ? own_ : opinion_;
    const Cell* cell = reading.state->cell_at(reading.frame);
    if (cell == nullptr) return Verdict::kOpen;
    if (!cell->is_finite) break;
    if (cell->prefers_blank) {
      reading.frame += cell->blank_moves[0].frames;
      continue;
    }
    if (const ScoredToken& label = cell->labels[0]; !vocabulary().is_mark(label.token)) {
      if (waits_for_own_) break;
      const double share = reading.frame == last_sound_               ? 0
                           : vocabulary().can_begin_word(label.token) ? 1
                                                                      : kShareOfLaterPiece;
      credit_ += min(credit_of(label), share * credit_of(label));
      last_sound_ = reading.frame;
    }
    follow_label(reading, *cell);
  }
  return Verdict::kRefused;
}

}  // namespace rnnt::decode::transducer
