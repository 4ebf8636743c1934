// The RNN-T loss and gradient on a GPU, beside the time that its traffic takes at copy bandwidth.
#include "device.h"
#include "sizing.h"

namespace bench {
namespace {

size_t logits_per_utterance(const rnnt_shape& shape) {
  return shape.max_frames * (shape.max_labels + 1) * shape.classes;
}

// The CPU engine's cost for the first utterance, whose logits are `values`.
float first_cost(const Inputs& in, rnnt_shape shape, const void* values) {
  shape.batch = 1;
  const rnnt_options options = default_options();
  size_t bytes = 0;
  get_workspace_size(&shape, &options, &bytes);
  std::vector<char> workspace(bytes);
  float cost = 0;
  require(
      compute_rnnt_loss(values, nullptr, in.labels.data(), in.input_lengths.data(), in.label_lengths.data(),
                        &cost, nullptr, workspace.data(), bytes, &shape, &options) == RNNT_SUCCESS,
      "the CPU engine");
  return cost;
}

template <class Storage>
void race_transducer(const Workload& whole, const std::vector<Storage>& one_utterance) {
  // The logits and their gradient.
  const Workload workload = fit_to_card(whole, 2 * sizeof(Storage) * one_utterance.size());
  if (workload.lengths.empty()) return;
  const Inputs in(workload);
  rnnt_shape shape = in.shape;
  shape.dtype = sizeof(Storage) == 2 ? RNNT_BFLOAT16 : RNNT_FLOAT32;
  rnnt_options options = default_options();
  options.loc = RNNT_GPU;
  size_t bytes = 0;
  require(get_workspace_size(&shape, &options, &bytes) == RNNT_SUCCESS, "get_workspace_size");
  const DeviceArray logits(one_utterance, shape.batch * logits_per_utterance(shape));
  const DeviceArray gradients(logits.bytes());
  const DeviceArray labels(in.labels);
  const DeviceArray input_lengths(in.input_lengths);
  const DeviceArray label_lengths(in.label_lengths);
  const DeviceArray costs(shape.batch * sizeof(float));
  const DeviceArray workspace(bytes);
  const auto ours = [&](void* to) {
    require(compute_rnnt_loss(logits.as(), to, labels.as<int32_t>(), input_lengths.as<int32_t>(),
                              label_lengths.as<int32_t>(), costs.as(), nullptr, workspace.as(), bytes, &shape,
                              &options) == RNNT_SUCCESS,
            "compute_rnnt_loss");
  };
  ours(gradients.as());
  require_same_costs({costs.floats()[0]}, {first_cost(in, shape, one_utterance.data())}, 1e-5,
                     "the two engines");

  // A copy moves each byte twice.
  size_t valid_bytes = 0;
  for (int64_t b = 0; b < shape.batch; ++b) {
    valid_bytes += sizeof(Storage) * shape.classes * in.input_lengths[b] * (in.label_lengths[b] + 1);
  }
  const auto limit = [&] {
    for (const size_t copied : {valid_bytes, logits.bytes() / 2}) {
      check(cudaMemcpyAsync(gradients.as(), logits.as(), copied, cudaMemcpyDeviceToDevice, nullptr));
    }
  };
  race(workload.name, {{"two reads and a write, as copies", limit},
                       {"librnnt", [&] { ours(gradients.as()); }},
                       {"librnnt, costs only", [&] { ours(nullptr); }}});
}

const Suite suite([] {
  for (const int classes : {500, 4096}) {
    const std::string name = "rnnt-" + std::to_string(classes);
    if (!is_selected(name)) continue;
    const Lengths lengths = shortened_if_tiny(librispeech(32));
    const std::vector<float> values =
        normal_values(logits_per_utterance(Inputs({name, lengths, classes}).shape));
    race_transducer({name, lengths, classes}, values);
    race_transducer({name + "-bf16", lengths, classes}, to_bfloat16(values));
  }
});

}  // namespace
}  // namespace bench
