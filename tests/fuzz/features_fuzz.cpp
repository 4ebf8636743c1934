// Feature transforms built in code, then run, differentiated and updated on any batch.
#include "transforms.h"

using namespace fuzz;

namespace {

void append_step(Draw& draw, const Transform& transform) {
  const int dim = info_of(transform).output_dim;
  auto step = draw.sized<rnnt_step>();
  step.kind = draw.integer(RNNT_STEP_SPLICE, RNNT_STEP_RESCALE);
  step.count = step.kind <= RNNT_STEP_COPY          ? draw.integer(1, 6)
               : step.kind == RNNT_STEP_LENGTH_NORM ? draw.integer(0, 0)
                                                    : draw.integer(dim, dim);
  step.learn_rate_coef = draw.among({1.0F, 0.0F, 3e38F, -1.0F, HUGE_VALF});
  const int64_t count = elements({step.count});
  if (count > kMostElements) return;
  Buffer indices = step.kind == RNNT_STEP_SPLICE ? draw.integers(count, -9, 9)
                   : step.kind == RNNT_STEP_COPY ? draw.integers(count, 0, dim - 1)
                                                 : Buffer();
  Buffer values = draw.scores(RNNT_FLOAT32, count);
  succeeded(rnnt_transform_append(transform.get(), &step, indices.data<int32_t>(), values.data<float>()));
}

void apply(Draw& draw, const Transform& transform) {
  const rnnt_transform_info info = info_of(transform);
  const auto batch = draw.integer<int64_t>(0, 4);
  const auto frames = draw.integer<int64_t>(0, 127);
  rnnt_options options = draw.options(1);
  options.gradient_mode = draw.integer(RNNT_OVERWRITE, RNNT_ACCUMULATE);
  size_t forward_bytes = 0;
  size_t backward_bytes = 0;
  succeeded(rnnt_transform_sizes(transform.get(), batch, frames, &options, &forward_bytes, &backward_bytes));
  const int64_t inputs = elements({batch, frames, info.input_dim});
  const int64_t outputs = elements({batch, frames, info.output_dim});
  if (std::max({batch, inputs, outputs, info.parameter_count}) > kMostElements ||
      forward_bytes + backward_bytes > kMostWorkspace)
    return;

  Buffer lengths = draw.integers(draw.one_in(4) ? 0 : elements({batch}), 0, elements({frames}));
  Buffer parameters = draw.scores(RNNT_FLOAT32, draw.one_in(2) ? info.parameter_count : 0);
  Buffer input = draw.scores(RNNT_FLOAT32, inputs);
  Buffer output(outputs * sizeof(float));
  const auto run = [&](auto function, size_t bytes, auto... results) {
    return function(transform.get(), parameters.data<float>(), input.data<float>(), lengths.data<int32_t>(),
                    output.data<float>(), results..., batch, frames, Buffer(bytes).data(),
                    draw.claimed(bytes), &options);
  };
  if (!succeeded(run(rnnt_transform_forward, forward_bytes), {&output})) return;
  Buffer of_input(draw.one_in(4) ? 0 : input.size());
  Buffer of_parameters(draw.one_in(4) ? 0 : info.parameter_count * sizeof(float));
  succeeded(run(rnnt_transform_backward, backward_bytes, of_input.data<float>(), of_parameters.data<float>()),
            {&of_input, &of_parameters});
  succeeded(
      rnnt_transform_update(transform.get(), of_parameters.data<float>(), info.parameter_count, draw.real()));
}

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  rnnt_transform* created = nullptr;
  if (!succeeded(rnnt_transform_create(draw.integer(1, 40), &created))) return 0;
  const Transform transform(created, rnnt_transform_destroy);
  for (int steps = draw.below(7); steps > 0; --steps) append_step(draw, transform);
  apply(draw, transform);
  if (info_of(transform).step_count > 0) check_round_trips(transform);
  return 0;
}
