// Alignment of text that may not match its audio, against enumeration and a plain table.
#include <algorithm>
#include <cmath>
#include <functional>

#include "rnnt_align.h"
#include "support/catch.h"
#include "support/text_call.h"

using namespace test;

namespace {

using Segment = std::vector<Tokens>;  // its words

constexpr int kFiller = -1;
constexpr int kWildcard = -2;

struct Aligned {
  Tokens word_frames;
  std::vector<double> word_confidences;
  Tokens segment_frames;
  std::vector<double> segment_confidences;
  double score = 0;
  int32_t outcome = -1;
  rnnt_status status = RNNT_SUCCESS;
};

// The blank is 0. Rows are taken as log-probabilities.
struct Recording {
  Rows rows;
  std::vector<Segment> segments;
  rnnt_segment_scoring scoring{sizeof scoring, 1, 1.5, 2};
  std::vector<double> skip_penalties{};
  int classes = static_cast<int>(rows.at(0).size());
  int max_kernels = RNNT_KERNELS_BEST;

  double skip_penalty(size_t s) const {
    return (skip_penalties.empty() ? scoring.skip_penalty : skip_penalties[s]) *
           static_cast<double>(labels_of(s).size());
  }

  Tokens labels_of(size_t s) const {
    Tokens labels;
    for (const Tokens& word : segments[s]) {
      if (!labels.empty() && scoring.space >= 0) labels.push_back(scoring.space);
      if (word.empty()) labels.push_back(kWildcard);
      labels.insert(labels.end(), word.begin(), word.end());
    }
    return labels;
  }

  double score(size_t t, int emitted) const {
    const std::vector<double>& row = rows[t];
    if (emitted >= 0) return row[emitted];
    const double best = *std::max_element(row.begin(), row.end());
    const double quiet = std::max(row[0], row[std::max(scoring.space, 0)]);
    return std::max(quiet, best - scoring.filler_penalty) -
           (emitted == kWildcard && quiet == best ? 1.0 / 64 : 0);
  }

  Aligned align() const {
    Tokens labels;
    std::vector<int64_t> word_offsets{0};
    std::vector<int64_t> segment_offsets{0};
    for (const Segment& segment : segments) {
      for (const Tokens& word : segment) {
        labels.insert(labels.end(), word.begin(), word.end());
        word_offsets.push_back(static_cast<int64_t>(labels.size()));
      }
      segment_offsets.push_back(static_cast<int64_t>(word_offsets.size()) - 1);
    }
    std::vector<double> logits;
    for (const auto& row : rows) logits.insert(logits.end(), row.begin(), row.end());
    const size_t words = word_offsets.size() - 1;
    Aligned found{Tokens(2 * words), std::vector<double>(words), Tokens(2 * segments.size()),
                  std::vector<double>(segments.size())};
    const rnnt_shape shape = rows_shape(1, static_cast<int64_t>(rows.size()), classes);
    rnnt_options options = cpu_options();
    options.input_kind = RNNT_LOG_PROBS;
    options.max_kernels = max_kernels;
    found.status = rnnt_ctc_align_segments(
        logits.data(), labels.data(), word_offsets.data(), segment_offsets.data(),
        static_cast<int64_t>(segments.size()), skip_penalties.empty() ? nullptr : skip_penalties.data(),
        found.word_frames.data(), found.word_confidences.data(), found.segment_frames.data(),
        found.segment_confidences.data(), &found.score, &found.outcome, &scoring, &shape, &options);
    return found;
  }
};

// The states of one choice of segments, in order. A path may jump over an optional one.
struct State {
  int emitted;
  bool is_optional;
};

// Tries every set of segments to keep, and every path through each.
double best_by_enumeration(const Recording& recording) {
  double best = -HUGE_VAL;
  for (size_t kept = 0; kept < size_t{1} << recording.segments.size(); ++kept) {
    std::vector<State> states{{kFiller, true}};
    double penalties = 0;
    for (size_t s = 0; s < recording.segments.size(); ++s) {
      const Tokens labels = recording.labels_of(s);
      if (labels.empty()) continue;
      if ((kept >> s & 1) == 0) {
        penalties += recording.skip_penalty(s);
        if (states.size() > 1) states.back().is_optional = false;
        continue;
      }
      for (const int label : labels) {
        if (states.size() > 1 && states[states.size() - 2].emitted == label)
          states.back().is_optional = false;
        states.insert(states.end(), {{label, false}, {0, true}});
      }
      states.back().emitted = kFiller;
    }
    const auto count = static_cast<int>(states.size());
    const std::function<void(size_t, int, double)> walk = [&](size_t t, int at, double sum) {
      if (t == recording.rows.size()) {
        if (at == count - 1 || (at == count - 2 && states.back().is_optional)) best = std::max(best, sum);
        return;
      }
      for (int next = std::max(at, 0); next < count && next <= at + 2; ++next) {
        if (next < at + 2 || states[at + 1].is_optional)
          walk(t + 1, next, sum + recording.score(t, states[next].emitted));
      }
    };
    walk(0, -1, -penalties);
  }
  return best;
}

// The same graph, with a whole column of states for each frame. No segment is empty.
double best_by_table(const Recording& recording) {
  Tokens emitted{kFiller};
  std::vector<size_t> fillers{0};
  std::vector<double> penalties;
  for (size_t s = 0; s < recording.segments.size(); ++s) {
    for (const int label : recording.labels_of(s)) emitted.insert(emitted.end(), {label, 0});
    emitted.back() = kFiller;
    fillers.push_back(emitted.size() - 1);
    penalties.push_back(recording.skip_penalty(s));
  }
  std::vector<double> best(emitted.size(), -HUGE_VAL);
  best[0] = 0;
  const auto skip = [&] {
    for (size_t s = 0; s + 1 < fillers.size(); ++s) {
      best[fillers[s + 1]] = std::max(best[fillers[s + 1]], best[fillers[s]] - penalties[s]);
    }
  };
  skip();
  for (size_t t = 0; t < recording.rows.size(); ++t, skip()) {
    for (size_t i = emitted.size(); i-- > 0;) {
      if (i >= 1) best[i] = std::max(best[i], best[i - 1]);
      if (i % 2 == 1 && i >= 2 && emitted[i] != emitted[i - 2]) best[i] = std::max(best[i], best[i - 2]);
      best[i] += recording.score(t, emitted[i]);
    }
  }
  return std::max(best.back(), best[best.size() - 2]);
}

// A frame for each character, at a probability of 0.9999. "_" is the blank.
Rows speech(const std::string& said) {
  Rows rows(said.size(), std::vector<double>(28, -12.5));
  for (size_t t = 0; t < said.size(); ++t)
    rows[t][said[t] == '_' ? 0 : said[t] == ' ' ? 1 : said[t] - 'a' + 2] = -1e-4;
  return rows;
}

// "*" is a wildcard.
std::vector<Segment> text(const Strings& sentences) {
  std::vector<Segment> segments;
  for (const std::string& sentence : sentences) {
    Segment& segment = segments.emplace_back();
    for (const std::string& word : words_of(sentence)) {
      Tokens& labels = segment.emplace_back();
      for (const char letter : word == "*" ? "" : word) labels.push_back(letter - 'a' + 2);
    }
  }
  return segments;
}

}  // namespace

TEST_CASE("Segments: the score equals enumeration on tiny graphs", "[cpu]") {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    Rows rows(random.between(0, 7), std::vector<double>(4));
    for (auto& row : rows) {
      for (double& score : row) score = random.one_in(20) ? -HUGE_VAL : -3 * std::abs(random.normal());
      if (trial % 2 == 0)
        std::transform(row.begin(), row.end(), row.begin(), [](double x) { return std::round(x); });
    }
    Recording recording{
        rows, std::vector<Segment>(random.between(0, 4)), {}, {}, 4, random.pick(kernel_levels())};
    recording.scoring = {sizeof recording.scoring, random.pick<int>({-1, 1}), random.pick<double>({0, 1, 4}),
                         1};
    for (Segment& segment : recording.segments) {
      segment.resize(random.between(0, 2));
      for (Tokens& word : segment) word = random.labels(random.between(0, 2), 4, 0);
      if (trial % 3 == 0) recording.skip_penalties.push_back(random.pick<double>({0, 3, HUGE_VAL}));
    }
    const double expected = best_by_enumeration(recording);
    const Aligned found = recording.align();
    CAPTURE(trial, expected, found.score);
    REQUIRE(found.status == RNNT_SUCCESS);
    CHECK((found.score == expected || std::abs(found.score - expected) < 1e-12));
    CHECK(found.outcome == (std::isfinite(expected) ? RNNT_OUTCOME_OK : RNNT_OUTCOME_NO_PATH));
  }
}

TEST_CASE("Segments: skips far beyond a block's lanes are traced exactly", "[cpu]") {
  Random random(2);
  for (int trial = 0; trial < 6; ++trial) {
    // Runs of spoken sentences, between far longer runs of unspoken ones.
    Strings sentences;
    std::string said;
    Tokens expected;
    for (int run = 0; run < 8; ++run) {
      const bool is_spoken = (run + trial) % 2 == 0;
      for (int count = is_spoken ? random.between(1, 12) : random.pick<int>({1, 40, 150}); count > 0;
           --count) {
        std::string& sentence = sentences.emplace_back();
        for (int i = 0; i < 9; ++i) sentence += static_cast<char>('a' + i % 2 * 13 + random.between(0, 12));
        const auto start = static_cast<int>(said.size());
        expected.insert(expected.end(), {is_spoken ? start : -1, is_spoken ? start + 9 : -1});
        if (is_spoken) said += sentence + std::string(random.between(1, 40), '_');
      }
    }
    Recording recording{speech(said), text(sentences)};
    recording.max_kernels = random.pick(kernel_levels());
    CAPTURE(trial);
    CHECK(recording.align().segment_frames == expected);
    for (auto& row : recording.rows) {
      for (double& score : row) score += 4 * random.normal();
    }
    CHECK(std::abs(recording.align().score - best_by_table(recording)) < 1e-8);
  }
}

TEST_CASE("Segments: an introduction, an aside and an unspoken sentence move nothing", "[cpu]") {
  const Aligned found =
      Recording{speech("intro _the cat _um wait_ sat down_"), text({"the cat", "never read", "", "sat down"})}
          .align();
  CHECK(found.segment_frames == Tokens{7, 14, -1, -1, -1, -1, 25, 33});
  CHECK(found.word_frames == Tokens{7, 10, 11, 14, -1, -1, -1, -1, 25, 28, 29, 33});
  CHECK(found.segment_confidences[0] > 0.999);
  CHECK(found.segment_confidences[1] == 0);
}

TEST_CASE("Segments: text of other audio is unspoken, unless it may not be skipped", "[cpu]") {
  Recording recording{speech("the cat sat down"), text({"quick fox", "jumping"})};
  CHECK(recording.align().segment_frames == Tokens{-1, -1, -1, -1});
  recording.skip_penalties = {2, HUGE_VAL};
  const Aligned forced = recording.align();
  CHECK(forced.segment_frames[2] >= 0);
  CHECK(forced.segment_confidences[1] < 0.2);
}

TEST_CASE("Segments: a confidence falls for changed and for extra speech", "[cpu]") {
  const Aligned changed = Recording{speech("the_ big cot_ sat down"), text({"the big cat sat down"})}.align();
  CHECK(changed.word_confidences[1] > 0.999);
  CHECK(std::abs(changed.word_confidences[2] - 2.0 / 3) < 1e-3);
  const Aligned extra = Recording{speech("the big catx sat down"), text({"the big cat sat down"})}.align();
  CHECK(std::abs(extra.segment_confidences[0] - 16.0 / 17) < 1e-3);
}

TEST_CASE("Segments: a wildcard takes the speech where it stands", "[cpu]") {
  const std::string pause(12, '_');
  CHECK(Recording{speech("take _twenty two_ steps"), text({"take * steps"})}.align().word_frames ==
        Tokens{0, 4, 6, 16, 18, 23});
  CHECK(Recording{speech("so" + pause + "ten men ran to nine" + pause + "so"), text({"* men ran to *"})}
            .align()
            .segment_frames == Tokens{14, 33});
  CHECK(Recording{speech("take _ steps"), text({"take * steps"})}.align().word_frames ==
        Tokens{0, 4, -1, -1, 7, 12});
  CHECK(Recording{speech("____"), text({"*"})}.align().segment_frames == Tokens{-1, -1});
}

TEST_CASE("Segments: a wildcard that nobody read takes no distant speech", "[cpu]") {
  const std::string silence(300, '_');
  const Aligned found =
      Recording{speech("well now" + silence + " the cat sat " + silence + "bye"), text({"* the cat sat *"})}
          .align();
  CHECK(found.segment_frames == Tokens{309, 320});
  CHECK(found.word_frames == Tokens{-1, -1, 309, 312, 313, 316, 317, 320, -1, -1});

  std::string chatter;
  for (int i = 0; i < 100; ++i) chatter += "um ";
  const Tokens frames =
      Recording{speech(chatter + "the cat sat " + chatter), text({"* the cat sat *"})}.align().segment_frames;
  CHECK(frames[0] >= 300 - 51);
  CHECK(frames[1] <= 311 + 51);
}

TEST_CASE("Segments: bad input", "[cpu]") {
  const auto refuses = [](const std::function<void(Recording&)>& spoil, const std::string& cause) {
    Recording recording{speech("ab"), text({"ab"})};
    spoil(recording);
    const Aligned found = recording.align();
    return found.status == RNNT_INVALID_ARGUMENT && last_error_has(cause) && found.outcome == -1;
  };
  CHECK(refuses([](Recording& r) { r.segments[0][0][1] = 0; }, "labels[1] is 0"));
  CHECK(refuses([](Recording& r) { r.segments[0][0][1] = 28; }, "labels[1] is 28"));
  CHECK(refuses([](Recording& r) { r.scoring.space = 0; }, "space"));
  CHECK(refuses([](Recording& r) { r.scoring.filler_penalty = NAN; }, "filler_penalty"));
  CHECK(refuses([](Recording& r) { r.skip_penalties = {-1}; }, "skip penalty"));

  Recording spoilt{speech("ab"), text({"ab"})};
  spoilt.rows[1][9] = NAN;
  const Aligned found = spoilt.align();
  CHECK(found.outcome == RNNT_OUTCOME_NOT_FINITE);
  CHECK(found.segment_frames == Tokens{-1, -1});
}
