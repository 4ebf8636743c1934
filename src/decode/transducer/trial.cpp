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
// A trial that is still open after so many tokens is refused, which bounds its work and a stream's lag.
constexpr int kMostTokens = 12;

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

bool Trial::is_sound(const ScoredToken& label) const {
  return !prefixes_.states().scorer().vocabulary->is_mark(label.token);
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
    if (const ScoredToken& label = cell->labels[0]; is_sound(label)) {
      if (waits_for_own_) break;
      credit_ += reading.frame > last_sound_ ? credit_of(label) : min(credit_of(label), 0.0);
      last_sound_ = reading.frame;
    }
    follow_label(reading, *cell);
  }
  return Verdict::kRefused;
}

}  // namespace rnnt::decode::transducer
