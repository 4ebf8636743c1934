// A transducer's searches, against a plain loop, against the loss, and against themselves.
#include <algorithm>
#include <cmath>
#include <set>

#include "support/catch.h"
#include "support/reference.h"
#include "support/tiny_transducer.h"

using namespace test;

namespace {

constexpr int kLattices[] = {RNNT_LATTICE_REGULAR, RNNT_LATTICE_MODIFIED, RNNT_LATTICE_TDT,
                             RNNT_LATTICE_MULTI_BLANK};

struct Choice {
  int index;
  double score;
  double lead;  // over the second best
};

Choice best_of(std::vector<double> logits) {
  const auto best = std::max_element(logits.begin(), logits.end());
  const double largest = *best;
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - largest);
  *best = -HUGE_VAL;
  return {static_cast<int>(best - logits.begin()), -std::log(sum),
          largest - *std::max_element(logits.begin(), logits.end())};
}

// `closest` gets the smallest lead of any choice, below which rounding could choose otherwise.
Transcript greedy_loop(const TinyTransducer& model, const Rows& frames, int max_symbols, double& closest) {
  const rnnt_options& options = model.options;
  const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
  Transcript result;
  for (int t = 0, symbols = 0; t < static_cast<int>(frames.size());) {
    const std::vector<double> logits = model.logits(frames[t], result.tokens);
    const Choice token = best_of({logits.begin(), logits.begin() + model.tokens});
    const Choice duration = is_tdt ? best_of({logits.begin() + model.tokens, logits.end()}) : Choice{0, 0, 1};
    closest = std::min({closest, token.lead, duration.lead});
    result.acoustic += token.score + duration.score;
    int step = is_tdt ? options.durations[duration.index] : options.lattice == RNNT_LATTICE_MODIFIED ? 1 : 0;
    if (!model.is_blank(token.index)) {
      result.tokens.push_back(token.index);
      result.token_frames.insert(result.token_frames.end(), {t, t + (is_tdt ? step : 1)});
      result.token_confidences.push_back(static_cast<float>(std::exp(token.score)));
      if (++symbols == max_symbols) step = std::max(step, 1);
    } else {
      step = token.index == options.blank ? std::max(step, 1)
                                          : options.durations[options.blank - 1 - token.index];
    }
    t += step;
    if (step > 0) symbols = 0;
  }
  return result;
}

double loss_of(const TinyTransducer& model, const Rows& frames, const Tokens& labels) {
  const auto classes = static_cast<int>(model.tensors.at("output.bias").values.size());
  Problem problem = zero_transducer({{static_cast<int>(frames.size()), labels}}, classes, RNNT_FLOAT64);
  problem.options = model.options;
  for (int t = 0; t < problem.max_frames; ++t) {
    for (int u = 0; u < problem.width(); ++u) {
      const std::vector<double> row = model.logits(frames[t], {labels.begin(), labels.begin() + u});
      std::copy(row.begin(), row.end(), &problem.at(0, t, u, 0));
    }
  }
  return reference(problem).costs[0];
}

}  // namespace

TEST_CASE("Transducer search: greedy equals a plain loop, on every kernel set", "[cpu]") {
  Random random(1);
  int compared = 0;
  for (int trial = 0; trial < 48; ++trial) {
    const TinyTransducer model = random_transducer(random, kLattices[trial % 4], trial < 8 ? 70 : 20, 140);
    const Rows frames = random_frames(random, model, random.between(0, 9));
    const int max_symbols = random.between(1, 3);
    double closest = HUGE_VAL;
    const Transcript expected = greedy_loop(model, frames, max_symbols, closest);
    if (closest < 1e-3) continue;
    ++compared;
    for (const int level : kernel_levels()) {
      CAPTURE(trial, level);
      rnnt_options options = cpu_options();
      options.max_kernels = level;
      const Transcript found =
          transduce({frames}, make_model(model).get(), make_text_scorer(model.scoring()).get(), beam_of(1),
                    max_symbols, options)[0]
              .at(0);
      REQUIRE(found.tokens == expected.tokens);
      CHECK(found.token_frames == expected.token_frames);
      CHECK(std::abs(found.acoustic - expected.acoustic) < 1e-4);
      for (size_t i = 0; i < found.tokens.size(); ++i) {
        CHECK(std::abs(found.token_confidences[i] - expected.token_confidences[i]) < 1e-5);
      }
    }
  }
  CHECK(compared >= 36);
}

TEST_CASE("Transducer search: unpruned, a text's score is minus its loss", "[cpu]") {
  constexpr int kMaxSymbols = 2;
  Random random(2);
  for (int trial = 0; trial < 24; ++trial) {
    TinyTransducer model = random_transducer(random, kLattices[trial % 4], 6, 2);
    model.design.rescue = RNNT_RESCUE_OFF;
    const Rows frames = random_frames(random, model, random.between(1, 4));
    Scoring scoring = model.scoring();
    const std::string word = scoring.tokens[model.is_blank(0) ? model.tokens - 1 : 0];
    if (trial >= 12) scoring.hotwords = {std::string(word).append(" ").append(word)};
    const Transcripts found = transduce({frames}, make_model(model).get(), make_text_scorer(scoring).get(),
                                        beam_of(999, 999), kMaxSymbols)[0];
    std::set<Tokens> seen;
    for (const Transcript& text : found) {
      CAPTURE(trial, text.text);
      CHECK(seen.insert(text.tokens).second);
      CHECK(text.hotwords == hotword_score_of(scoring, text.text));
      if (text.tokens.size() > 4) continue;
      // A longer text has paths with too many labels on a frame, and hotwords prune unlikely labels.
      const double excess = text.acoustic + loss_of(model, frames, text.tokens);
      CHECK(excess < 1e-4);
      if (text.tokens.size() <= kMaxSymbols && scoring.hotwords.empty()) CHECK(excess > -1e-4);
    }
    if (!scoring.hotwords.empty()) continue;
    const int label = model.is_blank(0) ? model.tokens - 1 : 0;
    for (const Tokens& text : {Tokens{}, Tokens{label}, Tokens{label, label}}) {
      CHECK((seen.count(text) == 1) == std::isfinite(loss_of(model, frames, text)));
    }
  }
}

TEST_CASE("Transducer search: batches, threads and streams change no bit", "[cpu]") {
  Random random(3);
  for (int trial = 0; trial < 72; ++trial) {
    // The first are wide enough for threads, and the next long enough to collect garbage.
    TinyTransducer tiny = random_transducer(random, kLattices[trial % 4], trial < 2 ? 200 : 12, 70);
    tiny.design.rescue = trial < 24 ? trial % 3 : RNNT_RESCUE_ON;
    tiny.tensors["output.bias"].values[tiny.options.blank] += trial < 24 ? 0 : random.between(0, 4);
    std::vector<Rows> utterances(trial == 4 ? 60 : random.between(1, 7));
    for (Rows& frames : utterances)
      frames = random_frames(random, tiny, random.between(0, trial < 24 ? 12 : 60));
    if (trial == 2 || trial == 3) utterances[0] = random_frames(random, tiny, 700);
    Scoring scoring = tiny.scoring();
    for (int phrases = random.pick<int>({0, 20}); phrases > 0; --phrases) {
      const Tokens pair = random.labels(2, tiny.tokens, scoring.blank);
      scoring.hotwords.push_back(scoring.tokens[pair[0]] + " " + scoring.tokens[pair[1]]);
    }
    if (trial >= 48 && scoring.hotwords.empty())
      scoring.tokens[random.labels(1, tiny.tokens, scoring.blank)[0]] = ".";
    const auto scorer = make_text_scorer(scoring);
    const auto model = make_model(tiny);
    const auto width = random.pick<int>({1, 2, 5});
    const rnnt_search search{sizeof search,
                             width,
                             width,
                             random.between(0, 6),
                             random.pick<double>({0, 2}),
                             random.pick<double>({0, 5})};
    rnnt_options options = cpu_options();
    options.num_threads = 3;
    const std::vector<Transcripts> together =
        transduce(utterances, model.get(), scorer.get(), search, 2, options);

    options.num_threads = 1;
    rnnt_text_stream* made = nullptr;
    require_success(rnnt_transducer_stream_create(model.get(), scorer.get(), &search, 2, &options, &made));
    const Owned<rnnt_text_stream> stream(made, rnnt_text_stream_destroy);
    for (size_t b = 0; b < utterances.size(); ++b) {
      CAPTURE(trial, b);
      CHECK(!together[b].empty());
      CHECK(stream_in_chunks(random, made, utterances[b], tiny.encoder_width) == together[b]);
      require_success(rnnt_text_stream_reset(made));
    }
  }
}

TEST_CASE("Transducer search: narrow weights stay near the scores, on every kernel set", "[cpu]") {
  Random random(4);
  for (int trial = 0; trial < 8; ++trial) {
    TinyTransducer model = random_transducer(random, RNNT_LATTICE_MODIFIED, 70, 5);
    const std::vector<Rows> frames{random_frames(random, model, 2)};
    const auto scorer = make_text_scorer(model.scoring());
    std::map<std::string, double> exact;
    const Transcripts texts = transduce(frames, make_model(model).get(), scorer.get(), beam_of(99, 99))[0];
    for (const Transcript& text : texts) exact[text.text] = text.score;
    for (const auto& [bits, tolerance] : {std::pair{16, 2e-3}, {8, 0.3}}) {
      model.design.weight_bits = bits;
      for (const int level : kernel_levels()) {
        rnnt_options options = cpu_options();
        options.max_kernels = level;
        const Transcripts found =
            transduce(frames, make_model(model).get(), scorer.get(), beam_of(99, 99), 0, options)[0];
        CHECK(found.size() == exact.size());
        for (const Transcript& text : found) CHECK(std::abs(text.score - exact.at(text.text)) < tolerance);
      }
    }
  }
}

TEST_CASE("Transducer search: the limit on symbols ends a model that never says blank", "[cpu]") {
  Random random(5);
  TinyTransducer model = random_transducer(random, RNNT_LATTICE_REGULAR, 4, 3);
  model.tensors["output.bias"].values[model.options.blank] = -1000;
  const std::vector<Rows> frames{random_frames(random, model, 3)};
  const auto scorer = make_text_scorer(model.scoring());
  CHECK(transduce(frames, make_model(model).get(), scorer.get(), beam_of(1))[0].at(0).tokens.size() == 30);
  CHECK(transduce(frames, make_model(model).get(), scorer.get(), beam_of(1), 4)[0].at(0).tokens.size() == 12);
  CHECK(transduce(frames, make_model(model).get(), scorer.get(), beam_of(3), 4)[0].at(0).tokens.size() <= 12);
}

TEST_CASE("Transducer search: a text comes back even if no path lands on the end", "[cpu]") {
  Random random(6);
  TinyTransducer model;
  while (model.options.duration_count != 1) model = random_transducer(random, RNNT_LATTICE_TDT, 4, 3);
  model.options.durations[0] = 2;
  CHECK(transduce({random_frames(random, model, 3)}, make_model(model).get(),
                  make_text_scorer(model.scoring()).get(), beam_of(3))[0]
            .size() == 1);
}
