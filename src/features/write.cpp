// Writes Kaldi's nnet1 models, and summaries.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/failure.h"
#include "features/chain.h"

namespace rnnt::features {
namespace {

// In any locale; without a format, the fewest digits that read back exactly.
template <class Number, class... Format>
std::string text_of(Number number, Format... format) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number, format...).ptr};
}

struct KaldiOutput {
  bool binary;
  std::string bytes;

  void token(const char* text, bool ends_line = false) {
    bytes.append(text).append(ends_line && !binary ? " \n" : " ");
  }

  template <class Number>
  void element(Number number) {
    binary ? bytes.append(reinterpret_cast<const char*>(&number), sizeof number)
           : bytes.append(text_of(number) + " ");
  }

  template <class Number>
  void number(Number value) {
    if (binary) bytes += char{sizeof value};
    element(value);
  }

  template <class Number>
  void vector(const Number* values, int32_t count, int shift = 0) {
    binary ? number(count) : token("[");
    for (int i = 0; i < count; ++i) element(shift == 0 ? values[i] : values[i] + static_cast<Number>(shift));
    if (!binary) token("]", true);
  }
};

std::string statistics(const float* values, int count) {
  const double mean = std::accumulate(values, values + count, 0.0) / count;
  double variance = 0;
  for (int i = 0; i < count; ++i) variance += (values[i] - mean) * (values[i] - mean) / count;
  const auto brief = [](double value) { return text_of(value, std::chars_format::general, 4); };
  return "min " + brief(*std::min_element(values, values + count)) + ", max " +
         brief(*std::max_element(values, values + count)) + ", mean " + brief(mean) + ", deviation " +
         brief(std::sqrt(variance));
}

}  // namespace

std::string write_kaldi(const Chain& chain, bool binary) {
  if (chain.steps.empty())
    fail(RNNT_UNSUPPORTED, "the transform has no steps, and a Kaldi model could not keep its dimension");
  KaldiOutput out{binary, binary ? std::string("\0B", 2) : ""};
  out.token("<Nnet>", true);
  for (const Step& step : chain.steps) {
    out.token(kMarkers[step.kind]);
    out.number(step.output_dim);
    out.number(step.input_dim);
    if (!binary) out.bytes += '\n';
    if (step.is_learned()) {
      out.token("<LearnRateCoef>");
      out.number(step.learn_rate_coef);
      if (binary) out.token("FV");
      out.vector(&chain.values[step.first_value], step.count);
    } else if (step.count > 0) {
      out.vector(&chain.indices[step.first_index], step.count, step.kind == RNNT_STEP_COPY ? 1 : 0);
    }
    out.token("<!EndOfComponent>", true);
  }
  out.token("</Nnet>", true);
  return out.bytes;
}

std::string summarise(const Chain& chain) {
  constexpr int kShownIndices = 12;
  std::string text = text_of(chain.input_dim) + " -> " + text_of(chain.output_dim()) + " dimensions, " +
                     text_of(chain.values.size()) + " parameters\n";
  for (const Step& step : chain.steps) {
    text +=
        std::string(kMarkers[step.kind]) + " " + text_of(step.input_dim) + " -> " + text_of(step.output_dim);
    if (step.is_learned()) {
      text += ": " + statistics(&chain.values[step.first_value], step.count) + ", learn-rate coefficient " +
              text_of(step.learn_rate_coef);
    } else if (step.count > 0) {
      text += step.kind == RNNT_STEP_COPY ? ": columns from 0" : ": offsets";
      for (int i = 0; i < std::min(step.count, kShownIndices); ++i)
        text += " " + text_of(chain.indices[step.first_index + i]);
      text += step.count > kShownIndices ? " ..." : "";
    }
    text += '\n';
  }
  return text;
}

}  // namespace rnnt::features
