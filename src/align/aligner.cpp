#include "align/aligner.h"

#include <cmath>
#include <utility>

#include "align/graph_search.h"
#include "align/spans.h"
#include "threads/cancellation.h"

namespace rnnt::align {
namespace {

class Aligner {
 public:
  Aligner(const Graph& graph, const Sounds& sounds, Recording& recording, const Scoring& scoring)
      : graph_(graph),
        sounds_(sounds),
        recording_(recording),
        scoring_(scoring),
        scores_(sounds.all()),
        frames_(recording.frames()) {}

  Alignment run() {
    Alignment found{kNaN, std::vector<Span>(graph_.words), std::vector<Span>(graph_.is_skippable.size()),
                    std::vector<bool>(graph_.words)};
    if (!recognise()) return found;
    const Path path = search();
    found.score = path.score;
    if (!std::isfinite(path.score)) return found;
    follow(path, found.shares_token);
    measure_spans(graph_, frames_, found);
    if (scoring_.doubts_chance) drop_doubtful_segments(graph_, frames_, found);
    for (auto* spans : {&found.words, &found.segments}) {
      for (Span& span : *spans) span = recording_.times(span);
    }
    return found;
  }

 private:
  bool recognise() {
    int before = sounds_.blank;
    bool follows_space = true;
    for (int t = 0; t < recording_.frames(); ++t) {
      if (t % 1024 == 0) cancellation_.fail_if_requested();
      if (!recording_.read(t, scores_.data())) return false;
      int best = decode::best_class(scores_.data(), sounds_.count());
      if (scores_[best] == scores_[sounds_.blank]) best = sounds_.blank;
      const Sound& sound = sounds_.list[best];
      PathFrame& frame = frames_[t];
      frame.is_quiet = sounds_.is_quiet(best);
      frame.best_probability = static_cast<float>(std::exp(scores_[best]));
      follows_space = follows_space || best == sounds_.space;
      if (std::exchange(before, best) == best || frame.is_quiet) continue;
      frame.letters = sound.letters;
      frame.starts_word = std::exchange(follows_space, false) || sound.starts_word;
      heard_.symbols += sound.symbols;
      heard_.frames.resize(heard_.symbols.size(), t);
    }
    return true;
  }

  Path search() {
    const ScoresOfFrame scores = [&](int t) { return score(t); };
    const Band band = find_band(graph_, heard_, recording_.frames(), true);
    Path path = find_best_path(graph_, sounds_, band, scores);
    if (band.is_whole || path.score > -kInfinity) return path;
    // The anchors left no room for a segment that may not be skipped.
    return find_best_path(graph_, sounds_, find_band(graph_, heard_, recording_.frames(), false), scores);
  }

  const double* score(int t) {
    // A tie-break: of paths that are otherwise equal, the one whose wildcard holds speech wins.
    constexpr double kQuietWildcardPenalty = 0x1p-6;
    // So that a word is not taken from the other speech beside its segment.
    constexpr double kAsideFactor = 1.3;
    constexpr double kSlopeOfMismatch = 0x1p-4;
    // Above the usual skip penalty, or a long piece would be cheaper to make up than to skip.
    constexpr double kMismatchOfFurtherLetter = 3;
    double* scores = scores_.data();
    recording_.read(t, scores);
    const double best = scores[decode::best_class(scores, sounds_.count())];
    for (int v = 0; scoring_.mismatch_penalty < kInfinity && v < sounds_.count(); ++v) {
      const int further_letters = max(sounds_.list[v].letters - 1, 0);
      const double lowest = best - scoring_.mismatch_penalty - kMismatchOfFurtherLetter * further_letters;
      scores[v] = max(scores[v], lowest + (scores[v] - lowest) * kSlopeOfMismatch);
    }
    const double quiet =
        max(scores[sounds_.blank], sounds_.space != kNone ? scores[sounds_.space] : -kInfinity);
    scores[sounds_.quiet()] = quiet;
    scores[sounds_.filler()] = max(quiet, best - scoring_.filler_penalty);
    scores[sounds_.aside()] = max(quiet, best - kAsideFactor * scoring_.filler_penalty);
    scores[sounds_.wildcard()] = scores[sounds_.filler()] - (quiet == best ? kQuietWildcardPenalty : 0);
    if (quiet == best) scores[sounds_.blank] -= scoring_.pause_penalty;
    return scores;
  }

  void follow(const Path& path, std::vector<bool>& shares_token) {
    for (int t = 0; t < recording_.frames(); ++t) {
      if (t % 1024 == 0) cancellation_.fail_if_requested();
      const Arc& arc = graph_.arcs[path.arcs[t]];
      PathFrame& frame = frames_[t];
      frame.unit = arc.unit;
      if (arc.unit == kNone && frame.is_quiet) continue;
      recording_.read(t, scores_.data());
      frame.probability =
          static_cast<float>(std::exp(scores_[arc.sound < sounds_.count() ? arc.sound : sounds_.blank]));
      if (arc.unit == kNone || arc.sound == sounds_.wildcard()) continue;
      for (int word = graph_.units[arc.unit].word; word < graph_.units[graph_.unit_before[arc.to]].word;)
        shares_token[++word] = true;
    }
  }

  const Graph& graph_;
  const Sounds& sounds_;
  Recording& recording_;
  const Scoring scoring_;
  threads::Cancellation cancellation_;
  std::vector<double> scores_;
  std::vector<PathFrame> frames_;
  Heard heard_;
};

}  // namespace

Alignment align(const Graph& graph, const Sounds& sounds, Recording& recording, const Scoring& scoring) {
  return Aligner(graph, sounds, recording, scoring).run();
}

}  // namespace rnnt::align
