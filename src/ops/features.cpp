// The feature transforms as operators, each a chain of one step whose parameters are an input.
#include <memory>

#include "core/failure.h"
#include "features/chain.h"
#include "ops/table.h"

namespace rnnt::ops {
namespace {

using Transform = std::unique_ptr<rnnt_transform, decltype(&rnnt_transform_destroy)>;

Transform one_step(const Call& call, int kind) {
  if (call.dtype != RNNT_FLOAT32) fail(RNNT_INVALID_ARGUMENT, "features must be float32");
  const int64_t dim = call.extent('D');
  if (dim > features::kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "features has more than %d columns", features::kMaxDim);
  rnnt_transform* created = nullptr;
  check(rnnt_transform_create(static_cast<int32_t>(dim), &created));
  Transform transform(created, rnnt_transform_destroy);
  const std::vector<int32_t>& indices = call.settings.indices;
  const std::vector<float> unused(kind >= RNNT_STEP_ADD_SHIFT ? dim : 0);
  const rnnt_step step{sizeof step, kind, static_cast<int32_t>(indices.size() + unused.size()), 0};
  check(rnnt_transform_append(created, &step, indices.data(), unused.data()));
  return transform;
}

template <int Kind>
size_t measure(Call& call, int pass) {
  const Transform transform = one_step(call, Kind);
  rnnt_transform_info info{sizeof info, 0, 0, 0, 0};
  check(rnnt_transform_get_info(transform.get(), &info));
  call.bind('E', info.output_dim);
  size_t forward = 0;
  size_t backward = 0;
  check(rnnt_transform_sizes(transform.get(), call.extent('B'), call.extent('T'), &call.options, &forward,
                             &backward));
  return pass == RNNT_PASS_BACKWARD ? backward : forward;
}

template <int Kind>
void forward(const Call& call) {
  check(rnnt_transform_forward(one_step(call, Kind).get(), call.data<float>("values"),
                               call.data<float>("features"), call.data<int32_t>("lengths"),
                               call.data<float>("output"), call.extent('B'), call.extent('T'), call.workspace,
                               call.workspace_bytes, &call.options));
}

// The typed function has one mode for both gradients, so mixed modes take two passes.
template <int Kind>
void backward(const Call& call) {
  rnnt_options options = call.options;
  for (const int mode : {RNNT_OVERWRITE, RNNT_ACCUMULATE}) {
    const auto gradient = [&](const char* port) {
      return static_cast<float*>(call.gradient_data(port, mode));
    };
    if (gradient("features") == nullptr && gradient("values") == nullptr) continue;
    options.gradient_mode = mode;
    check(rnnt_transform_backward(one_step(call, Kind).get(), call.data<float>("values"),
                                  call.data<float>("features"), call.data<int32_t>("lengths"),
                                  static_cast<float*>(Call::data_of(call.gradient("output"))),
                                  gradient("features"), gradient("values"), call.extent('B'),
                                  call.extent('T'), call.workspace, call.workspace_bytes, &options));
  }
}

void set_indices(Settings& settings, const Value& value) { settings.indices = value.list; }

constexpr Attribute kOffsets("offsets", RNNT_ATTRIBUTE_INTS, nullptr, INT32_MIN, INT32_MAX,
                             "Of the frames, from this one.", set_indices);
constexpr Attribute kColumns("columns", RNNT_ATTRIBUTE_INTS, nullptr, 0, INT32_MAX, "Counted from 0.",
                             set_indices);

constexpr int kFlags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS;
constexpr auto kFeatures = port("features", RNNT_PORT_FLOAT, "B,T,D", kFlags, "float32.");
constexpr auto kValues = port("values", RNNT_PORT_FLOAT, "D", kFlags, "One for each column.");
constexpr auto kLengths = port("lengths", RNNT_PORT_INT32, "B", RNNT_PORT_OPTIONAL | RNNT_PORT_BACKWARD_READS,
                               "The frames of each utterance.");
constexpr auto kOutput = port("output", RNNT_PORT_FLOAT, "B,T,E", RNNT_PORT_DIFFERENTIABLE, "0 on padding.");

template <int Kind, const auto&... Inputs>
constexpr Definition transform(const char* name, const char* description,
                               const rnnt_attribute_info* const* attribute = nullptr,
                               const char* formula = "E = D") {
  return {{sizeof(rnnt_op_info), attribute != nullptr ? 1 : 0, sizeof...(Inputs), 1, name, description,
           attribute, kPorts<Inputs...>, kPorts<kOutput>, formula},
          measure<Kind>,
          forward<Kind>,
          backward<Kind>,
          nullptr};
}

}  // namespace

const Definition kSplice = transform<RNNT_STEP_SPLICE, kFeatures, kLengths>(
    "splice", "Frames side by side; edge frames repeat.", kAttributes<kOffsets>, "E = D*len(offsets)");
const Definition kCopyColumns = transform<RNNT_STEP_COPY, kFeatures, kLengths>(
    "copy_columns", "Picks columns.", kAttributes<kColumns>, "E = len(columns)");
const Definition kLengthNorm =
    transform<RNNT_STEP_LENGTH_NORM, kFeatures, kLengths>("length_norm", "Each frame to unit length.");
const Definition kAddShift =
    transform<RNNT_STEP_ADD_SHIFT, kFeatures, kValues, kLengths>("add_shift", "Adds a vector to each frame.");
const Definition kRescale = transform<RNNT_STEP_RESCALE, kFeatures, kValues, kLengths>(
    "rescale", "Multiplies each frame by a vector.");

}  // namespace rnnt::ops
