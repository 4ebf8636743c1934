#include "align/segments.h"

#include <cmath>
#include <memory>

#include "align/segment_path.h"
#include "cpu/align/viterbi_search.h"
#include "cpu/dispatch.h"
#include "decode/search/score_reader.h"

namespace rnnt::align {
namespace {

// A tie-break: of paths that are otherwise equal, the one whose wildcard holds speech wins.
constexpr double kQuietWildcardPenalty = 0x1p-6;

// The scores of the model's classes, followed by two more: the filler's (a garbage model) and a wildcard's.
class ExtendedScores final : public cpu::FrameScores {
 public:
  explicit ExtendedScores(const SegmentProblem& problem)
      : problem_(problem),
        reader_({problem.classes, problem.options.blank, problem.options.input_kind == RNNT_LOGITS,
                 problem.options.max_kernels}) {}

  // The search reads frames in any order, so this first finds whether all are probabilities.
  void find_form(double* scores) const {
    for (int t = 0; t < problem_.frames && reader_.may_be_probabilities(); ++t) read_classes(t, scores);
  }

  int filler_class() const { return problem_.classes; }
  int wildcard_class() const { return problem_.classes + 1; }
  int class_count() const { return problem_.classes + 2; }

  bool read(int frame, double* scores) const override {
    if (!read_classes(frame, scores)) return false;
    extend(scores);
    return true;
  }

  bool read_classes(int frame, double* scores) const { return reader_.read(problem_.rows, 0, frame, scores); }

  struct BestClass {
    double score;
    bool is_quiet;
  };

  BestClass extend(double* scores) const {
    const int space = problem_.scoring.space;
    const double quiet = max(scores[problem_.options.blank], space >= 0 ? scores[space] : -kInfinity);
    const double best = scores[decode::best_class(scores, problem_.classes)];
    const double filler = max(quiet, best - problem_.scoring.filler_penalty);
    scores[filler_class()] = filler;
    scores[wildcard_class()] = filler - (quiet == best ? kQuietWildcardPenalty : 0);
    return {best, quiet == best};
  }

 private:
  const SegmentProblem& problem_;
  mutable decode::ScoreReader reader_;
};

// The text as the lanes of a cpu::StateGraph: a lane is a label and the blank before it. That blank is a
// filler at the edges of segments. A segment without words has no lanes.
struct Lanes {
  std::vector<int32_t> labels;
  std::vector<int> words;  // of each label; kNoWord for a space
  std::vector<cpu::Filler> fillers{{0, 0}};
  std::vector<bool> has_filler;

  Lanes(const SegmentProblem& problem, int wildcard_class) {
    const auto add = [&](int label, int word) {
      labels.push_back(label);
      words.push_back(word);
    };
    for (int s = 0; s < problem.segments; ++s) {
      const auto first = static_cast<int>(problem.segment_offsets[s]);
      const auto end = static_cast<int>(problem.segment_offsets[s + 1]);
      for (int word = first; word < end; ++word) {
        if (word > first && problem.scoring.space >= 0) add(problem.scoring.space, PathFrame::kNoWord);
        if (problem.is_wildcard(word)) add(wildcard_class, word);
        for (int64_t i = problem.word_offsets[word]; i < problem.word_offsets[word + 1]; ++i)
          add(problem.labels[i], word);
      }
      const auto lane = static_cast<int>(labels.size());
      if (end > first) fillers.push_back({lane, problem.skip_penalty(s) * (lane - fillers.back().lane)});
    }
    has_filler.resize(labels.size() + 1);
    for (const cpu::Filler& filler : fillers) has_filler[filler.lane] = true;
  }
};

}  // namespace

SegmentAlignment align_segments(const SegmentProblem& problem) {
  const cpu::KernelSet& kernels = *cpu::choose_kernels(problem.options.max_kernels).kernels;
  const ExtendedScores scores(problem);
  const Lanes lanes(problem, scores.wildcard_class());
  const cpu::StateGraph graph{lanes.labels.data(),  static_cast<int>(lanes.labels.size()),
                              scores.class_count(), problem.options.blank,
                              lanes.fillers.data(), static_cast<int>(lanes.fillers.size()),
                              scores.filler_class()};
  const auto carve_scratch = [&](Carver& memory) {
    // Without frames, `classes` is just a number, and may be too large to allocate.
    const int classes = problem.frames > 0 ? graph.class_count : 0;
    return cpu::ViterbiScratch(problem.frames, graph.label_count, classes, graph.filler_count, memory);
  };
  Carver measured = Carver::for_scratch(nullptr);
  carve_scratch(measured);
  const std::unique_ptr<char[]> memory(new char[measured.bytes()]);
  Carver carver = Carver::for_scratch(memory.get());
  const cpu::ViterbiScratch scratch = carve_scratch(carver);

  scores.find_form(scratch.scores);
  threads::Cancellation cancellation;
  SegmentAlignment alignment{
      cpu::find_best_states(graph, scores, problem.frames, scratch, kernels, cancellation),
      std::vector<Span>(problem.words()), std::vector<Span>(problem.segments)};
  cancellation.fail_if_noticed();
  if (!std::isfinite(alignment.score)) return alignment;

  std::vector<PathFrame> path(problem.frames);
  for (int t = 0; t < problem.frames; ++t) {
    if (t % 1024 == 0) cancellation.fail_if_requested();
    scores.read_classes(t, scratch.scores);
    const ExtendedScores::BestClass best = scores.extend(scratch.scores);
    const int lane = scratch.states[t] / 2;
    const bool is_label = scratch.states[t] % 2 == 1;
    const int between_labels = lanes.has_filler[lane] ? graph.filler_class : graph.blank;
    const double score = scratch.scores[is_label ? lanes.labels[lane] : between_labels];
    path[t] = {is_label ? lanes.words[lane] : PathFrame::kNoWord, best.is_quiet,
               static_cast<float>(std::exp(score)), static_cast<float>(std::exp(best.score))};
  }
  measure_spans(problem, path, alignment);
  return alignment;
}

}  // namespace rnnt::align
