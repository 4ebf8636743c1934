// The entry points that make a transducer's model from tensors.
#include <algorithm>
#include <cmath>

#include "api/decode/arguments.h"
#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/text/arguments.h"
#include "api/transducer/handle.h"
#include "core/storage.h"
#include "threads/float_mode.h"

using namespace rnnt;
using namespace rnnt::api;
using namespace rnnt::decode::transducer;

struct rnnt_weights {
  Tensors tensors;
};

namespace {

int64_t count_elements(const char* name, const Extents& extents) {
  constexpr int64_t kMostElements = 1 << 30;
  constexpr int64_t kLongestAxis = 1 << 22;
  int64_t count = 1;
  for (const int64_t extent : extents) {
    if (extent < 1 || extent > kLongestAxis || (count *= extent) > kMostElements) {
      fail(RNNT_INVALID_ARGUMENT,
           "the tensor \"%.100s\" has an extent of %" PRId64
           "; each must be in [1, 2^22], and their product at most 2^30",
           name, extent);
    }
  }
  return count;
}

void require_finite(const char* name, const std::vector<float>& values) {
  const bool may_mask = std::string_view(name) == "output.bias";
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i]) || (may_mask && values[i] < 0)) continue;
    fail(RNNT_INVALID_ARGUMENT, "the tensor \"%.100s\" holds %g, at element %zu", name, values[i], i);
  }
}

rnnt_transducer_design read_design(const rnnt_transducer_design* given) {
  rnnt_transducer_design design = read_struct("design", given);
  require_range("activation", design.activation, RNNT_ACTIVATION_TANH, RNNT_ACTIVATION_LEAKY_RELU);
  require_range("starts_from_zeros", design.starts_from_zeros, 0, 1);
  require_range("rescue", design.rescue, RNNT_RESCUE_DEFAULT, RNNT_RESCUE_OFF);
  require_real_range("blank_penalty", design.blank_penalty, -1e6, 1e6);
  require_range("suppress_count", design.suppress_count, 0, INT32_MAX);
  require_array("suppress", design.suppress, design.suppress_count);
  if (design.weight_bits == 0) design.weight_bits = 32;
  if (design.weight_bits != 8 && design.weight_bits != 16 && design.weight_bits != 32) {
    fail(RNNT_INVALID_ARGUMENT, "weight_bits is %d; it must be 8, 16 or 32", design.weight_bits);
  }
  return design;
}

std::optional<rnnt_predictor> read_predictor(const rnnt_predictor* given) {
  if (given == nullptr) return {};
  const rnnt_predictor predictor = read_struct("predictor", given);
  require_range("state_bytes", predictor.state_bytes, 0, 1 << 24);
  if (predictor.advance == nullptr) fail(RNNT_INVALID_ARGUMENT, "predictor.advance is NULL");
  return predictor;
}

rnnt_options read_lattice(const rnnt_options* given) {
  constexpr int kLongestDuration = 1024;
  const rnnt_options options = read_options(given);
  require_cpu(options);
  if (kind_of(options).label_pays_blank) {
    fail(RNNT_UNSUPPORTED, "the lattice is constrained; decode such a model with the modified one");
  }
  check_durations(options, kLongestDuration);
  return options;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_weights_create(rnnt_weights** weights) {
  return guarded([&] {
    require_array("weights", weights, 1);
    *weights = new rnnt_weights;
  });
}

RNNT_EXPORT rnnt_status rnnt_weights_set(rnnt_weights* weights, const char* name, const void* tensor,
                                         int32_t dtype, const int64_t* extents, int32_t rank) {
  return guarded([&] {
    require_handle("weights", weights);
    require_array("name", name, 1);
    require_range("dtype", dtype, RNNT_FLOAT32, RNNT_BFLOAT16);
    if (rank < 1 || rank > 3) {
      fail(RNNT_INVALID_ARGUMENT, "the tensor \"%.100s\" has %d axes; it must have 1, 2 or 3", name, rank);
    }
    require_array("extents", extents, rank);
    Tensor copy{{extents, extents + rank}, {}};
    const int64_t count = count_elements(name, copy.extents);
    require_array("tensor", tensor, count, storage_bytes(dtype));
    copy.values.resize(count);
    const threads::KernelFloatMode mode;
    if (!cpu::choose_kernels(RNNT_KERNELS_BEST)
             .kernels->row_as_floats(tensor, dtype, count, copy.values.data())) {
      require_finite(name, copy.values);
    }
    weights->tensors[name] = std::move(copy);
  });
}

RNNT_EXPORT void rnnt_weights_destroy(rnnt_weights* weights) { delete weights; }

RNNT_EXPORT rnnt_status rnnt_transducer_model_create(const rnnt_weights* weights,
                                                     const rnnt_predictor* predictor, void* context,
                                                     const rnnt_transducer_design* design,
                                                     const rnnt_options* options,
                                                     rnnt_transducer_model** model) {
  return guarded([&] {
    require_array("model", model, 1);
    const ModelRecipe recipe{require_handle("weights", weights).tensors, read_predictor(predictor), context,
                             read_design(design), read_lattice(options)};
    const threads::KernelFloatMode mode;
    *model = new rnnt_transducer_model{std::make_shared<Model>(pack_model(recipe))};
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_model_get_info(const rnnt_transducer_model* model,
                                                       rnnt_transducer_info* info) {
  return guarded([&] {
    const Model& own = *require_handle("model", model).shared;
    write_struct(
        "info",
        rnnt_transducer_info{0, own.classes.tokens, own.encoder_width(), own.predictor->width(), own.bytes()},
        info);
  });
}

RNNT_EXPORT void rnnt_transducer_model_destroy(rnnt_transducer_model* model) { delete model; }
