// The entry points of the feature transforms.
#include <algorithm>
#include <cfloat>

#include "api/arguments.h"
#include "api/guard.h"
#include "features/pass.h"

using namespace rnnt;
using namespace rnnt::api;
using namespace rnnt::features;

struct rnnt_transform {  // NOLINT(readability-identifier-naming)
  Chain chain;
};

namespace {

template <class Transform>
auto& chain_of(Transform* transform) {
  require_array("transform", transform, 1);
  return transform->chain;
}

void require_parameters(const Chain& chain, const char* name, const float* values, int64_t count) {
  const auto wanted = static_cast<int64_t>(chain.values.size());
  require_range("count", count, wanted, wanted);
  require_array(name, values, count);
}

struct TransformCall {
  const Chain& chain;
  rnnt_options options;
  const Engine& engine;
  FeatureBatch batch{};

  TransformCall(const rnnt_transform* transform, int64_t size, int64_t max_frames, const rnnt_options* given)
      : chain(chain_of(transform)), options(read_options(given)), engine(engine_for(options)) {
    require_range("batch", size, 0, kMaxExtent);
    require_range("max_frames", max_frames, 0, kMaxExtent);
    if (chain.steps.empty()) fail(RNNT_INVALID_ARGUMENT, "transform has no steps");
    batch = {static_cast<int>(size), static_cast<int>(max_frames), nullptr};
    checked_product(batch.frames(), chain.input_dim);
  }

  size_t workspace_bytes(bool for_backward) const {
    Carver workspace = Carver::for_scratch(nullptr);
    const features::Pass measured(chain, batch, for_backward, engine, placement_of(options), workspace);
    return workspace.bytes();
  }

  features::Pass pass(bool for_backward, const float* parameters, const float* input, const int32_t* lengths,
                      void* workspace, size_t bytes) {
    require_array("parameters", parameters, 0);
    require_array("input", input, batch.frames());
    require_array("lengths", lengths, 0);
    require_buffer("workspace", workspace, bytes, workspace_bytes(for_backward), 1);
    batch.lengths = lengths;
    for (int b = 0; lengths != nullptr && options.loc == RNNT_CPU && b < batch.size; ++b) {
      if (batch.is_bad(lengths[b]))
        fail(RNNT_INVALID_ARGUMENT, "lengths[%d] is %d; it must be in [0, %d]", b, lengths[b],
             batch.max_frames);
    }
    const NamedArray arrays[] = {
        {"parameters", parameters}, {"input", input}, {"lengths", lengths}, {"workspace", workspace}};
    engine.require_available(arrays, std::size(arrays), placement_of(options));
    Carver carver = Carver::for_scratch(workspace);
    return {chain, batch, for_backward, engine, placement_of(options), carver};
  }

  void require_result(const char* name, const float* result, int64_t count,
                      std::initializer_list<const float*> inputs) const {
    require_array(name, result, count);
    if (result != nullptr && batch.frames() > 0 && std::count(inputs.begin(), inputs.end(), result) > 0) {
      fail(RNNT_UNSUPPORTED, "%s is also an input, but transforms cannot work in place", name);
    }
    const NamedArray array{name, result};
    engine.require_available(&array, 1, placement_of(options));
  }
};

}  // namespace

RNNT_EXPORT rnnt_status rnnt_transform_create(int32_t input_dim, rnnt_transform** transform) {
  return guarded([&] {
    require_array("transform", transform, 1);
    *transform = new rnnt_transform{Chain(input_dim)};
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_append(rnnt_transform* transform, const rnnt_step* step,
                                              const int32_t* indices, const float* values) {
  return guarded([&] {
    const rnnt_step given = read_struct("step", step);
    require_range("kind", given.kind, RNNT_STEP_SPLICE, RNNT_STEP_RESCALE);
    require_array("indices", indices, given.kind <= RNNT_STEP_COPY ? given.count : 0);
    require_array("values", values, given.kind >= RNNT_STEP_ADD_SHIFT ? given.count : 0);
    chain_of(transform).append(given.kind, given.count, indices, values, given.learn_rate_coef);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_read(const void* bytes, size_t size, rnnt_transform** transform) {
  return guarded([&] {
    require_array("bytes", bytes, size > 0 ? 1 : 0, 1);
    require_array("transform", transform, 1);
    *transform = new rnnt_transform{read_kaldi({static_cast<const char*>(bytes), size})};
  });
}

RNNT_EXPORT void rnnt_transform_destroy(rnnt_transform* transform) { delete transform; }

RNNT_EXPORT rnnt_status rnnt_transform_write(const rnnt_transform* transform, int32_t format, void* buffer,
                                             size_t capacity, size_t* size) {
  return guarded([&] {
    require_range("format", format, RNNT_FORMAT_BINARY, RNNT_FORMAT_SUMMARY);
    require_array("size", size, 1);
    const Chain& chain = chain_of(transform);
    const std::string bytes =
        format == RNNT_FORMAT_SUMMARY ? summarise(chain) : write_kaldi(chain, format == RNNT_FORMAT_BINARY);
    if (buffer != nullptr && capacity < bytes.size())
      fail(RNNT_BUFFER_TOO_SMALL, "capacity is %zu; this call needs %zu", capacity, bytes.size());
    if (buffer != nullptr) bytes.copy(static_cast<char*>(buffer), bytes.size());
    *size = bytes.size();
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_get_info(const rnnt_transform* transform, rnnt_transform_info* info) {
  return guarded([&] {
    const Chain& chain = chain_of(transform);
    write_struct("info",
                 {0, chain.input_dim, chain.output_dim(), static_cast<int32_t>(chain.steps.size()),
                  static_cast<int64_t>(chain.values.size())},
                 info);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_get_step(const rnnt_transform* transform, int32_t index,
                                                rnnt_step* step, int32_t* indices) {
  return guarded([&] {
    const Chain& chain = chain_of(transform);
    require_range("index", index, 0, static_cast<int64_t>(chain.steps.size()) - 1);
    require_array("indices", indices, 0);
    const Step& found = chain.steps[index];
    write_struct("step", {0, found.kind, found.count, found.learn_rate_coef}, step);
    if (indices != nullptr && !found.is_learned())
      std::copy_n(chain.indices.data() + found.first_index, found.count, indices);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_get_parameters(const rnnt_transform* transform, float* parameters,
                                                      int64_t count) {
  return guarded([&] {
    require_parameters(chain_of(transform), "parameters", parameters, count);
    std::copy_n(transform->chain.values.begin(), count, parameters);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_set_parameters(rnnt_transform* transform, const float* parameters,
                                                      int64_t count) {
  return guarded([&] {
    require_parameters(chain_of(transform), "parameters", parameters, count);
    require_finite("parameters", parameters, count);
    std::copy_n(parameters, count, transform->chain.values.begin());
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_update(rnnt_transform* transform, const float* gradient, int64_t count,
                                              double learn_rate) {
  return guarded([&] {
    Chain& chain = chain_of(transform);
    require_parameters(chain, "gradient", gradient, count);
    require_real_range("learn_rate", learn_rate, 0, FLT_MAX);
    require_finite("gradient", gradient, count);
    std::vector<float> values = chain.values;
    for (const Step& step : chain.steps) {
      for (size_t i = step.first_value; step.is_learned() && i < step.first_value + step.count; ++i) {
        values[i] = static_cast<float>(values[i] - learn_rate * step.learn_rate_coef * gradient[i]);
      }
    }
    require_finite("updated parameters", values.data(), count);
    chain.values.swap(values);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_sizes(const rnnt_transform* transform, int64_t batch,
                                             int64_t max_frames, const rnnt_options* options,
                                             size_t* forward_bytes, size_t* backward_bytes) {
  return guarded([&] {
    require_array("forward_bytes", forward_bytes, 1);
    require_array("backward_bytes", backward_bytes, 1);
    const TransformCall call(transform, batch, max_frames, options);
    const size_t backward = call.workspace_bytes(true);
    *forward_bytes = call.workspace_bytes(false);
    *backward_bytes = backward;
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_forward(const rnnt_transform* transform, const float* parameters,
                                               const float* input, const int32_t* lengths, float* output,
                                               int64_t batch, int64_t max_frames, void* workspace,
                                               size_t workspace_bytes, const rnnt_options* options) {
  return guarded([&] {
    TransformCall call(transform, batch, max_frames, options);
    call.require_result("output", output, call.batch.frames(), {input});
    call.pass(false, parameters, input, lengths, workspace, workspace_bytes)
        .forward(parameters, input, output);
  });
}

RNNT_EXPORT rnnt_status rnnt_transform_backward(const rnnt_transform* transform, const float* parameters,
                                                const float* input, const int32_t* lengths,
                                                const float* output_gradient, float* input_gradient,
                                                float* parameter_gradient, int64_t batch, int64_t max_frames,
                                                void* workspace, size_t workspace_bytes,
                                                const rnnt_options* options) {
  return guarded([&] {
    TransformCall call(transform, batch, max_frames, options);
    call.require_result("output_gradient", output_gradient, call.batch.frames(), {});
    call.require_result("input_gradient", input_gradient, 0, {input, output_gradient});
    call.require_result("parameter_gradient", parameter_gradient, 0, {parameters});
    call.pass(true, parameters, input, lengths, workspace, workspace_bytes)
        .backward(parameters, input, output_gradient, input_gradient, parameter_gradient,
                  call.options.gradient_mode == RNNT_ACCUMULATE);
  });
}
