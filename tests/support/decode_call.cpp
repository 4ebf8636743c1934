#include "support/decode_call.h"

#include <cmath>
#include <ostream>
#include <tuple>

#include "support/catch.h"

namespace test {
namespace {

rnnt_shape shape_of(const Decoding& decoding) {
  rnnt_shape shape{};
  shape.struct_size = sizeof shape;
  shape.dtype = decoding.dtype;
  shape.batch = static_cast<int64_t>(decoding.utterances.size());
  shape.classes = decoding.classes;
  for (const Rows& rows : decoding.utterances) {
    shape.max_frames = std::max(shape.max_frames, static_cast<int64_t>(rows.size()));
  }
  return shape;
}

}  // namespace

double HashModel::score(uint64_t state) const {
  return state % 23 == 0 ? -HUGE_VAL : std::min(max_score, 3.0) - static_cast<double>(state % 5) / 2;
}

rnnt_language_model HashModel::table(double max_score) {
  rnnt_language_model table{};
  table.struct_size = sizeof table;
  table.state_bytes = 2 * sizeof(uint64_t);
  table.max_score = max_score;
  // The hash lies in the second word, so that all of a state must be copied.
  table.start = [](void* context, void* state) {
    static_cast<uint64_t*>(state)[1] = static_cast<HashModel*>(context)->seed;
    return 0;
  };
  table.advance = [](void* context, const void* state, int32_t token, void* next_state, double* score) {
    const uint64_t next = after(static_cast<const uint64_t*>(state)[1], token);
    static_cast<uint64_t*>(next_state)[1] = next;
    *score = static_cast<HashModel*>(context)->score(next);
    return 0;
  };
  table.finish = [](void* context, const void* state, double* score) {
    *score = static_cast<HashModel*>(context)->score(after(static_cast<const uint64_t*>(state)[1], -1));
    return 0;
  };
  return table;
}

bool Text::operator==(const Text& other) const {
  return std::tie(tokens, frames, score, acoustic, language, hotwords) ==
         std::tie(other.tokens, other.frames, other.score, other.acoustic, other.language, other.hotwords);
}

std::ostream& operator<<(std::ostream& out, const Text& text) {
  for (size_t i = 0; i < text.tokens.size(); ++i) out << text.tokens[i] << '@' << text.frames.at(i) << ' ';
  return out << text.score << " = " << text.acoustic << " + " << text.language << " + " << text.hotwords;
}

Decoding from_probabilities(Rows rows, int beam_width) {
  for (auto& row : rows) {
    for (double& value : row) value = std::log(value);
  }
  Decoding decoding;
  decoding.classes = static_cast<int>(rows.at(0).size());
  decoding.utterances = {rows};
  decoding.options.input_kind = RNNT_LOG_PROBS;
  decoding.search.beam_width = decoding.search.nbest = beam_width;
  return decoding;
}

Decoding random_decoding(Random& random, int most_utterances, int most_frames, int most_classes) {
  Decoding decoding;
  decoding.classes = random.between(1, most_classes);
  decoding.dtype = random.between(RNNT_FLOAT32, RNNT_BFLOAT16);
  decoding.options.blank = random.between(0, decoding.classes - 1);
  decoding.options.input_kind = RNNT_LOG_PROBS;
  decoding.options.max_kernels = random.pick(kernel_levels());
  decoding.search.beam_width = decoding.search.nbest = random.between(1, 12);
  const int levels = random.one_in(2) ? random.between(1, 3) : 0;
  const auto deviation = random.pick<double>({0.3, 2, 20});
  const bool masks = random.one_in(3);
  decoding.utterances.resize(random.between(1, most_utterances));
  for (Rows& rows : decoding.utterances) {
    rows.resize(random.between(0, most_frames));
    for (auto& row : rows) {
      row = random.normals(decoding.classes, decoding.dtype, deviation);
      for (double& value : row) {
        if (levels > 0) value = -random.between(1, levels);
        if (masks && random.one_in(4)) value = -HUGE_VAL;
      }
    }
  }
  return decoding;
}

void add_random_scorer(Random& random, Decoding& decoding) {
  decoding.has_model = random.one_in(2);
  decoding.model = {random.pick<double>({0, 1.5, HUGE_VAL}), static_cast<uint64_t>(random.between(1, 1000))};
  for (int count = decoding.classes > 1 ? random.between(0, 6) : 0; count > 0; --count) {
    // Halves, so that sums are exact in any order.
    decoding.hotwords.push_back(
        {random.labels(random.between(1, 4), decoding.classes, decoding.options.blank),
         random.between(-2, 5) / 2.0});
  }
}

ScorerHandle make_scorer(const std::vector<Hotword>& hotwords, const rnnt_language_model* model,
                         void* context) {
  Tokens tokens;
  std::vector<int64_t> offsets{0};
  std::vector<double> bonuses;
  for (const Hotword& hotword : hotwords) {
    tokens.insert(tokens.end(), hotword.tokens.begin(), hotword.tokens.end());
    offsets.push_back(static_cast<int64_t>(tokens.size()));
    bonuses.push_back(hotword.bonus);
  }
  rnnt_scorer* scorer = nullptr;
  REQUIRE(rnnt_scorer_create(tokens.data(), offsets.data(), bonuses.data(),
                             static_cast<int64_t>(bonuses.size()), model, context, &scorer) == RNNT_SUCCESS);
  return {scorer, rnnt_scorer_destroy};
}

ScorerHandle make_scorer(const Decoding& decoding) {
  if (!decoding.has_model && decoding.hotwords.empty()) return {nullptr, rnnt_scorer_destroy};
  const rnnt_language_model table = HashModel::table(decoding.model.max_score);
  return make_scorer(decoding.hotwords, decoding.has_model ? &table : nullptr,
                     const_cast<HashModel*>(&decoding.model));
}

StreamHandle make_stream(const Decoding& decoding, const rnnt_scorer* scorer) {
  rnnt_ctc_stream* stream = nullptr;
  REQUIRE(rnnt_ctc_stream_create(decoding.classes, scorer, &decoding.search, &decoding.options, &stream) ==
          RNNT_SUCCESS);
  return {stream, rnnt_ctc_stream_destroy};
}

rnnt_status feed(rnnt_ctc_stream* stream, const Decoding& decoding, int utterance, int begin, int end) {
  std::vector<double> values;
  for (int t = begin; t < end; ++t) {
    const auto& row = decoding.utterances[utterance][t];
    values.insert(values.end(), row.begin(), row.end());
  }
  rnnt_shape shape = shape_of(decoding);
  shape.batch = 1;
  shape.max_frames = end - begin;
  return rnnt_ctc_stream_feed(stream, Elements(decoding.dtype, values).data(), &shape);
}

DecodeOutputs::DecodeOutputs(size_t batch, size_t nbest, size_t max_tokens)
    : nbest(nbest),
      max_tokens(max_tokens),
      tokens(batch * nbest * max_tokens),
      frames(tokens.size()),
      lengths(batch * nbest),
      scores(lengths.size()),
      parts(lengths.size() * RNNT_PARTS),
      counts(batch),
      outcomes(batch) {}

Texts DecodeOutputs::texts(int utterance) const {
  Texts texts;
  bool padded = true;
  for (size_t row = utterance * nbest; row < (utterance + 1) * nbest; ++row) {
    const auto cut = [&](const Array<int32_t>& array) {
      const int32_t* begin = array.data() + row * max_tokens;
      padded &= std::all_of(begin + lengths[row], begin + max_tokens, [](int value) { return value == -1; });
      return Tokens(begin, begin + lengths[row]);
    };
    const double* part = parts.data() + row * RNNT_PARTS;
    const Text text{cut(tokens),
                    cut(frames),
                    scores[row],
                    part[RNNT_PART_ACOUSTIC],
                    part[RNNT_PART_LANGUAGE_MODEL],
                    part[RNNT_PART_HOTWORDS]};
    if (static_cast<int>(texts.size()) < counts[utterance]) {
      texts.push_back(text);
    } else {
      const bool not_finite = outcomes[utterance] == RNNT_OUTCOME_NOT_FINITE;
      padded &= text.tokens.empty() && (not_finite ? std::isnan(text.score) : text.score == -HUGE_VAL);
    }
  }
  CHECK(padded);
  CHECK(texts.empty() == (outcomes[utterance] != RNNT_OUTCOME_OK));
  return texts;
}

bool DecodeOutputs::untouched() const {
  return tokens.untouched() && frames.untouched() && lengths.untouched() && scores.untouched() &&
         parts.untouched() && counts.untouched() && outcomes.untouched();
}

rnnt_status DecodeOutputs::read(const rnnt_ctc_stream* stream) const {
  return rnnt_ctc_stream_read(stream, static_cast<int64_t>(max_tokens), tokens.data(), frames.data(),
                              lengths.data(), scores.data(), parts.data(), counts.data(), outcomes.data());
}

DecodeCall::DecodeCall(const Decoding& decoding, Layout layout)
    : shape(shape_of(decoding)),
      options(decoding.options),
      search(decoding.search),
      logits(decoding.dtype, shape.batch * shape.max_frames * shape.classes),
      input_lengths(shape.batch),
      scorer(make_scorer(decoding)),
      out(shape.batch, std::max(search.nbest, 1), shape.max_frames) {
  const int64_t sign = layout == kReversed ? -1 : 1;
  const int64_t utterance_stride = sign * shape.classes * (layout == kTimeFirst ? 1 : shape.max_frames);
  const int64_t frame_stride = sign * shape.classes * (layout == kTimeFirst ? shape.batch : 1);
  const int64_t first = layout == kReversed ? std::max<int64_t>(logits.size() - shape.classes, 0) : 0;
  origin = logits.data(first);
  if (layout != kBatchFirst) {
    shape.strides[0] = utterance_stride;
    shape.strides[1] = frame_stride;
  }
  for (int b = 0; b < shape.batch; ++b) {
    input_lengths.set(b, static_cast<int32_t>(decoding.utterances[b].size()));
    for (int t = 0; t < input_lengths[b]; ++t) {
      for (int v = 0; v < shape.classes; ++v) {
        logits.set(first + b * utterance_stride + t * frame_stride + v, decoding.utterances[b][t][v]);
      }
    }
  }
}

rnnt_status DecodeCall::beam() const {
  // Poison is -1, like padding, and would hide padding that was never written.
  std::fill_n(out.tokens.data(), out.tokens.size(), -2);
  const rnnt_status status = rnnt_ctc_beam_search(
      origin, input_lengths.data(), scorer.get(), out.tokens.data(), out.frames.data(), out.lengths.data(),
      out.scores.data(), out.parts.data(), out.counts.data(), out.outcomes.data(), &search, &shape, &options);
  if (status != RNNT_SUCCESS) std::replace(out.tokens.data(), out.tokens.data() + out.tokens.size(), -2, -1);
  return status;
}

rnnt_status DecodeCall::greedy() const {
  return rnnt_ctc_greedy_search(origin, input_lengths.data(), out.tokens.data(), out.frames.data(),
                                out.lengths.data(), out.scores.data(), out.outcomes.data(), &shape, &options);
}

Texts beam_texts(const Decoding& decoding, int utterance) {
  const DecodeCall call(decoding);
  REQUIRE(call.beam() == RNNT_SUCCESS);
  return call.out.texts(utterance);
}

Texts stream_texts(const rnnt_ctc_stream* stream, const Decoding& decoding, int max_tokens) {
  const DecodeOutputs out(1, std::max(decoding.search.nbest, 1), max_tokens);
  REQUIRE(out.read(stream) == RNNT_SUCCESS);
  return out.texts(0);
}

}  // namespace test
