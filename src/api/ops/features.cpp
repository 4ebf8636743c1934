// The feature transforms as operators, each a chain of one step whose parameters are an input.
#include <memory>

#include "api/ops/invocation.h"
#include "api/ops/table.h"
#include "features/chain.h"

namespace rnnt::ops {
namespace {

void set_indices(Settings& settings, const Value& value) { settings.indices = value.list; }

constexpr Attribute kOffsets("offsets", RNNT_ATTRIBUTE_INTS, nullptr, INT32_MIN, INT32_MAX,
                             "Of the frames, from this one.", set_indices);
constexpr Attribute kColumns("columns", RNNT_ATTRIBUTE_INTS, nullptr, 0, INT32_MAX, "Counted from 0.",
                             set_indices);

constexpr int kFlags = RNNT_PORT_DIFFERENTIABLE | RNNT_PORT_BACKWARD_READS;
constexpr Port kFeatures("features", RNNT_PORT_FLOAT, "B,T,D", kFlags, "float32.");
constexpr Port kValues("values", RNNT_PORT_FLOAT, "D", kFlags, "One for each column.");
constexpr Port kLengths("lengths", RNNT_PORT_INT32, "B", RNNT_PORT_OPTIONAL | RNNT_PORT_BACKWARD_READS,
                        "The frames of each utterance.");
constexpr Port kOutput("output", RNNT_PORT_FLOAT, "B,T,E", RNNT_PORT_DIFFERENTIABLE, "0 on padding.");

// Passes on the failure of a typed function.
void check(rnnt_status status) {
  if (status != RNNT_SUCCESS) fail(status, "%s", rnnt_last_error());
}

constexpr bool has_values(int kind) { return kind >= RNNT_STEP_ADD_SHIFT; }

// An empty slot for a step that has none.
Invocation::Slot values_of(const Invocation& invocation, int kind) {
  return has_values(kind) ? invocation[kValues] : Invocation::Slot{};
}

using Transform = std::unique_ptr<rnnt_transform, decltype(&rnnt_transform_destroy)>;

// Also binds E, the width of its output.
Transform one_step(Invocation& invocation, int kind) {
  if (invocation.dtype != RNNT_FLOAT32) fail(RNNT_INVALID_ARGUMENT, "features must be float32");
  const int64_t dim = invocation.extent('D');
  if (dim > features::kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "features has more than %d columns", features::kMaxDim);
  rnnt_transform* created = nullptr;
  check(rnnt_transform_create(static_cast<int32_t>(dim), &created));
  Transform transform(created, rnnt_transform_destroy);
  const std::vector<int32_t>& indices = invocation.settings.indices;
  const std::vector<float> unused(has_values(kind) ? dim : 0);
  const rnnt_step step{sizeof step, kind, static_cast<int32_t>(indices.size() + unused.size()), 0};
  check(rnnt_transform_append(created, &step, indices.data(), unused.data()));
  rnnt_transform_info info{sizeof info, 0, 0, 0, 0};
  check(rnnt_transform_get_info(created, &info));
  invocation.bind('E', info.output_dim);
  return transform;
}

template <int Kind>
size_t measure(Invocation& invocation, int pass) {
  size_t forward = 0;
  size_t backward = 0;
  check(rnnt_transform_sizes(one_step(invocation, Kind).get(), invocation.extent('B'), invocation.extent('T'),
                             &invocation.options, &forward, &backward));
  return pass == RNNT_PASS_BACKWARD ? backward : forward;
}

template <int Kind>
void forward(Invocation& invocation) {
  check(rnnt_transform_forward(
      one_step(invocation, Kind).get(), data_of<float>(values_of(invocation, Kind).tensor),
      data_of<float>(invocation[kFeatures].tensor), data_of<int32_t>(invocation[kLengths].tensor),
      data_of<float>(invocation[kOutput].tensor), invocation.extent('B'), invocation.extent('T'),
      invocation.workspace, invocation.workspace_bytes, &invocation.options));
}

// The typed function has one mode for both gradients, so mixed modes take two passes.
template <int Kind>
void backward(Invocation& invocation) {
  const Transform transform = one_step(invocation, Kind);
  const Invocation::Slot features = invocation[kFeatures];
  const Invocation::Slot values = values_of(invocation, Kind);
  rnnt_options options = invocation.options;
  for (const int mode : {RNNT_OVERWRITE, RNNT_ACCUMULATE}) {
    const auto gradient = [&](const Invocation::Slot& slot) {
      return slot.mode == mode ? data_of<float>(slot.gradient) : nullptr;
    };
    if (gradient(features) == nullptr && gradient(values) == nullptr) continue;
    options.gradient_mode = mode;
    check(rnnt_transform_backward(
        transform.get(), data_of<float>(values.tensor), data_of<float>(features.tensor),
        data_of<int32_t>(invocation[kLengths].tensor), data_of<float>(invocation[kOutput].gradient),
        gradient(features), gradient(values), invocation.extent('B'), invocation.extent('T'),
        invocation.workspace, invocation.workspace_bytes, &options));
  }
}

template <int Kind, const Attribute&... Indices>
constexpr Definition transform(const char* name, const char* description, const char* formula = "E = D") {
  using Inputs =
      std::conditional_t<has_values(Kind), Ports<kFeatures, kValues, kLengths>, Ports<kFeatures, kLengths>>;
  const auto has_no_labels = [](const Invocation& /*invocation*/) {};
  return define<Attributes<Indices...>, Inputs, Ports<kOutput>>(
      name, description, {measure<Kind>, forward<Kind>, backward<Kind>, has_no_labels, nullptr}, formula);
}

}  // namespace

const Definition kSplice = transform<RNNT_STEP_SPLICE, kOffsets>(
    "splice", "Frames side by side; edge frames repeat.", "E = D*len(offsets)");
const Definition kCopyColumns =
    transform<RNNT_STEP_COPY, kColumns>("copy_columns", "Picks columns.", "E = len(columns)");
const Definition kLengthNorm = transform<RNNT_STEP_LENGTH_NORM>("length_norm", "Each frame to unit length.");
const Definition kAddShift = transform<RNNT_STEP_ADD_SHIFT>("add_shift", "Adds a vector to each frame.");
const Definition kRescale = transform<RNNT_STEP_RESCALE>("rescale", "Multiplies each frame by a vector.");

}  // namespace rnnt::ops
