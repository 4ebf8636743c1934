#include "decode/search/score_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/platform.h"

namespace rnnt::decode {
namespace {

// A half type rounds small probabilities to 0, which must not forbid their classes.
constexpr double kLeastProbability = 1e-15;

bool are_equal(const double* scores, int count) {
  return std::all_of(scores + 1, scores + count, [&](double score) { return score == scores[0]; });
}

// A few logits may sum to nearly 1 by chance, so they get the wider tolerance only if they have been rounded.
bool is_distribution(const double* values, int count) {
  constexpr int kManyClasses = 6;
  const auto fits_half_type = [](double value) {
    int exponent = 0;
    const double digits = std::ldexp(std::frexp(value, &exponent), 11);
    return digits == std::floor(digits);
  };
  if (count < 2 || *std::min_element(values, values + count) < 0) return false;
  const double error = std::abs(std::accumulate(values, values + count, 0.0) - 1);
  return error < 1e-5 ||
         (error < 2e-2 && (count >= kManyClasses || std::all_of(values, values + count, fits_half_type)));
}

}  // namespace

bool ScoreReader::read(const Frames& frames, int utterance, int frame, double* scores) {
  // transformers pads its predictions with this, and masks are lower still.
  constexpr double kHighestMask = -100;
  const int classes = format_.classes;
  const auto convert = [&](bool normalise) {
    return convert_(frames.row(utterance, frame), frames.dtype, classes, normalise, scores);
  };
  const auto is_flat = [&] { return scores[0] > -kInfinity && are_equal(scores, classes); };
  if (!may_be_probabilities()) {
    if (!convert(format_.from_logits)) return false;
    if (!is_flat()) return true;
  }
  if (!convert(false)) return false;
  if (is_flat() && (scores[0] <= kHighestMask || (scores[0] == 0 && format_.from_logits))) {
    write_silence(scores);
    return true;
  }
  if (may_be_probabilities_ && !is_distribution(scores, classes)) may_be_probabilities_ = false;
  if (!may_be_probabilities_) return convert(format_.from_logits);
  for (int v = 0; v < classes; ++v) scores[v] = std::log(max(scores[v], kLeastProbability));
  return true;
}

void ScoreReader::write_silence(double* scores) const {
  std::fill_n(scores, format_.classes, std::log(kLeastProbability));
  scores[format_.blank] = 0;
}

}  // namespace rnnt::decode
