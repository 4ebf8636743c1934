// Offsets in and posteriors out, through the table's open operators.
#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"
#include "support/table.h"

using namespace test;

namespace {

using Values = std::vector<double>;

// Calls visit(b, t, u, the place of its pair among the caller's).
template <class Visit>
void for_each_cell(const Problem& problem, bool is_packed, Visit visit) {
  int64_t packed = kSpareRows;
  for (int b = 0; b < problem.batch(); ++b) {
    for (int t = 0; t < problem.samples[b].frames; ++t) {
      for (int u = 0; u <= static_cast<int>(problem.samples[b].labels.size()); ++u)
        visit(b, t, u,
              is_packed ? packed++ : (int64_t{b} * problem.max_frames + t) * (problem.max_labels + 1) + u);
    }
  }
}

// Some arcs and some whole cells are closed. Padding is NaN.
Values draw_offsets(Random& random, Problem& problem, bool is_packed, int64_t pairs) {
  Values offsets(2 * pairs, NAN);
  const int rarity = random.pick<int>({12, 40, 1000});
  for_each_cell(problem, is_packed, [&](int b, int /*t*/, int u, int64_t pair) {
    Sample& sample = problem.samples[b];
    const bool is_closed = random.one_in(rarity);
    for (const int arc : {0, 1}) {
      sample.offsets.push_back(
          is_closed || random.one_in(rarity) ? -HUGE_VAL : round_to(RNNT_FLOAT32, random.normal() - 1));
      if (arc == 0 || u < static_cast<int>(sample.labels.size()))
        offsets[2 * pair + arc] = sample.offsets.back();
    }
  });
  return offsets;
}

// They are minus the plain gradient of the log-probabilities.
Values reference_posteriors(const Problem& problem, bool is_packed, int64_t pairs, bool as_gradient) {
  Problem plain = problem;
  plain.logits.clear();
  for (int b = 0; b < problem.batch(); ++b) {
    for (const double score : log_probabilities(problem, b)) plain.logits.push_back(score);
  }
  plain.options.input_kind = RNNT_LOG_PROBS;
  plain.options.clamp = plain.options.fastemit_lambda = 0;
  if (!as_gradient) plain.scales.assign(problem.batch(), -1);
  const Values gradients = reference(plain).gradients;
  const int big_blanks =
      problem.options.lattice == RNNT_LATTICE_MULTI_BLANK ? problem.options.duration_count : 0;
  Values found(2 * pairs);
  for_each_cell(problem, is_packed, [&](int b, int t, int u, int64_t pair) {
    const Sample& sample = problem.samples[b];
    const int j = u - (problem.band_width > 0 ? sample.band_starts[t] : 0);
    if (j < 0 || j >= problem.width()) return;
    const double* row = &gradients[problem.row(b, t, j) * problem.classes];
    for (int i = 0; i <= big_blanks; ++i) found[2 * pair] += row[problem.options.blank - i];
    if (u < static_cast<int>(sample.labels.size())) found[2 * pair + 1] = row[sample.labels[u]];
  });
  return found;
}

Op open_operator(const Problem& problem, bool is_packed) {
  const rnnt_options& options = problem.options;
  const char* const lattices[] = {"regular", "modified", "constrained", "tdt", "multiblank"};
  const char* const kernels[] = {"best", "baseline", "avx2", "avx512", "avx512bf16"};
  std::string durations;
  for (int i = 0; i < options.duration_count; ++i) durations += std::to_string(options.durations[i]) + ",";
  std::vector<const char*> keys{
      "blank",           "log_probs",     "zero_infinity", "clamp",     "kernels", "occupancy_floor",
      "fastemit_lambda", "delay_penalty", "lattice",       "durations", "sigma"};
  const std::string texts[] = {std::to_string(options.blank),
                               std::to_string(options.input_kind),
                               std::to_string(options.zero_infinity),
                               std::to_string(options.clamp),
                               kernels[options.max_kernels],
                               std::to_string(options.occupancy_floor),
                               std::to_string(options.fastemit_lambda),
                               std::to_string(options.delay_penalty),
                               lattices[options.lattice],
                               durations,
                               std::to_string(options.sigma)};
  if (problem.band_width > 0) keys.resize(keys.size() - 2);
  std::vector<const char*> values;
  for (const std::string& text : texts) values.push_back(text.c_str());
  return create_op(is_packed                ? "open_packed_loss"
                   : problem.band_width > 0 ? "open_pruned_loss"
                                            : "open_transducer_loss",
                   keys, values);
}

void check_open_loss(Random& random, Problem problem, bool is_packed) {
  const int64_t batch = problem.batch();
  if (problem.scales.empty()) problem.scales.assign(batch, 1);
  const Call call(problem, {is_packed ? Style::kPacked : Style::kDense});
  const Op op = open_operator(problem, is_packed);
  INFO(rnnt_last_error());
  REQUIRE(op != nullptr);

  using Shape = std::vector<int64_t>;
  const int64_t rows = call.shape.total_rows;
  const Shape of_logits = is_packed ? Shape{rows, problem.classes}
                                    : Shape{batch, problem.max_frames, problem.width(), problem.classes};
  const Shape of_arcs =
      is_packed ? Shape{rows, 2} : Shape{batch, problem.max_frames, problem.max_labels + 1, 2};
  const int64_t pairs = is_packed ? rows : batch * problem.max_frames * (problem.max_labels + 1);
  const int real = real_dtype(problem.dtype);
  const Elements offset_values(real, draw_offsets(random, problem, is_packed, pairs));
  const Elements posterior_values(real, 2 * pairs);
  const Elements offset_gradients(real, Values(2 * pairs, Call::kPrior));

  const uint8_t code = problem.dtype == RNNT_BFLOAT16 ? RNNT_CODE_BFLOAT : RNNT_CODE_FLOAT;
  const auto bits = static_cast<uint8_t>(8 * element_bytes(problem.dtype));
  const auto real_bits = static_cast<uint8_t>(8 * element_bytes(real));
  const Tensor logits{call.logits.data(), code, of_logits, bits};
  const Tensor labels{call.labels.data(), RNNT_CODE_INT, {batch, problem.max_labels}};
  const Tensor input_lengths{call.input_lengths.data(), RNNT_CODE_INT, {batch}};
  const Tensor label_lengths{call.label_lengths.data(), RNNT_CODE_INT, {batch}};
  const Tensor row_offsets{call.row_offsets.data(), RNNT_CODE_INT, {batch + 1}, 64};
  const Tensor starts{call.band_starts.data(), RNNT_CODE_INT, {batch, problem.max_frames}};
  const Tensor windows{call.windows.data(), RNNT_CODE_INT, {batch, problem.max_labels, 2}};
  const Tensor offsets{offset_values.data(), RNNT_CODE_FLOAT, of_arcs, real_bits};
  std::vector<const rnnt_tensor*> inputs{&logits, &labels, &input_lengths, &label_lengths};
  if (is_packed || problem.band_width > 0) inputs.push_back(is_packed ? &row_offsets : &starts);
  inputs.insert(inputs.end(), {problem.restricted ? &windows : nullptr, &offsets});
  const auto count = static_cast<int32_t>(inputs.size());

  Tensor costs{call.costs.data(), 0, {}};
  Tensor outcomes{call.outcomes.data(), 0, {}};
  Tensor posteriors{posterior_values.data(), 0, {}};
  Tensor saved{nullptr, 0, {}};
  rnnt_tensor* outputs[] = {&costs, &outcomes, &posteriors, &saved};
  REQUIRE(rnnt_op_infer(op.get(), inputs.data(), count, outputs, 4) == RNNT_SUCCESS);
  const Array<uint64_t> saved_words(saved.shape[0] / 8);
  saved.data = saved_words.data();
  const double tolerance = real == RNNT_FLOAT64 ? 1e-11 : 1e-5;
  for (const int pass : {RNNT_PASS_INFERENCE, RNNT_PASS_FORWARD}) {
    size_t bytes = 0;
    REQUIRE(rnnt_op_workspace_size(op.get(), pass, inputs.data(), count, 0, &bytes) == RNNT_SUCCESS);
    const Array<char> workspace(bytes);
    REQUIRE(rnnt_op_forward(op.get(), inputs.data(), count, outputs, pass == RNNT_PASS_FORWARD ? 4 : 3,
                            workspace.data(), bytes, target::stream(), 0) == RNNT_SUCCESS);
    target::finish();
    CHECK(largest_difference(posterior_values.values(),
                             reference_posteriors(problem, is_packed, pairs, false)) < tolerance);
  }

  const Tensor of_rows{call.gradients.data(), code, of_logits, bits};
  const Tensor of_offsets{offset_gradients.data(), RNNT_CODE_FLOAT, of_arcs, real_bits};
  const Tensor scales{call.scales.data(), RNNT_CODE_FLOAT, {batch}, real_bits};
  std::vector<const rnnt_tensor*> gradients(count);
  gradients.front() = &of_rows;
  gradients.back() = &of_offsets;
  std::vector<int32_t> modes(count, RNNT_OVERWRITE);
  modes.back() = random.between(RNNT_OVERWRITE, RNNT_ACCUMULATE);
  const rnnt_tensor* upstream[4] = {&scales};
  REQUIRE(rnnt_op_backward(op.get(), inputs.data(), gradients.data(), modes.data(), count, outputs, upstream,
                           4, nullptr, 0, target::stream(), 0) == RNNT_SUCCESS);
  target::finish();
  check_close(problem, call.result(), reference(problem));
  Values expected = reference_posteriors(problem, is_packed, pairs, true);
  for (double& value : expected) value += modes.back() == RNNT_ACCUMULATE ? Call::kPrior : 0;
  CHECK(largest_difference(offset_gradients.values(), expected) < 3 * tolerance);  // the largest scale
}

}  // namespace

TEST_CASE("Arc offsets: any lattice and layout matches the reference") {
  for (int seed = 0; seed < (on_gpu() ? 60 : 400); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Problem problem = random_transducer(random, {3, 14, 6, 9});
    if (seed % 2 == 0) {
      vary_lattice(random, problem);
    } else {
      add_durations(random, problem);
      vary_timing(random, problem);
    }
    check_open_loss(random, problem,
                    problem.band_width == 0 && problem.samples[0].frames > 0 && random.one_in(3));
  }
}
