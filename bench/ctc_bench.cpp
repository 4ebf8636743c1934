// The CTC loss and gradient from logits, beside a copy and warp-ctc.
#include <dlfcn.h>

#include <algorithm>

#include "inputs.h"
#include "race.h"

namespace bench {
namespace {

struct WarpOptions {
  int loc;
  void* stream_or_threads;
  int blank;
};

// Its layout is time first, its labels are concatenated, and its caller must zero the gradient.
std::function<void()> warp_ctc(void* library, const Inputs& in, const std::vector<float>& logits,
                               std::vector<float>& gradients, float* costs) {
  using Size = int(const int*, const int*, int, int, WarpOptions, size_t*);
  using Loss =
      int(const float*, float*, const int*, const int*, const int*, int, int, float*, void*, WarpOptions);
  const int batch = static_cast<int>(in.shape.batch);
  const int classes = static_cast<int>(in.shape.classes);
  std::vector<int> labels;
  for (int b = 0; b < batch; ++b) {
    std::copy_n(&in.labels[b * in.shape.max_labels], in.label_lengths[b], std::back_inserter(labels));
  }
  size_t bytes = 0;
  reinterpret_cast<Size*>(dlsym(library, "get_workspace_size"))(
      in.label_lengths.data(), in.input_lengths.data(), classes, batch, {}, &bytes);
  return [=, &in, &logits, &gradients, loss = reinterpret_cast<Loss*>(dlsym(library, "compute_ctc_loss")),
          workspace = std::vector<char>(bytes)]() mutable {
    std::fill(gradients.begin(), gradients.end(), 0);
    require(loss(logits.data(), gradients.data(), labels.data(), in.label_lengths.data(),
                 in.input_lengths.data(), classes, batch, costs, workspace.data(), {}) == 0,
            "warp-ctc");
  };
}

void race_ctc(const Workload& workload) {
  const Inputs in(workload);
  const std::vector<float> logits = normal_values(in.shape.batch * in.shape.max_frames * in.shape.classes);
  std::vector<float> gradients(logits.size());
  std::vector<float> costs(in.shape.batch);
  rnnt_shape time_first = in.shape;
  time_first.strides[0] = time_first.gradient_strides[0] = in.shape.classes;
  time_first.strides[1] = time_first.gradient_strides[1] = in.shape.classes * in.shape.batch;
  size_t saved = 0;
  size_t scratch = 0;
  const rnnt_options defaults = default_options();
  require(rnnt_ctc_sizes(&in.shape, &defaults, &saved, &scratch) == RNNT_SUCCESS, "rnnt_ctc_sizes");
  std::vector<char> workspace(saved + scratch);

  const auto ours = [&](const rnnt_shape& shape, int max_kernels) {
    rnnt_options options = defaults;
    options.max_kernels = max_kernels;
    return [&, shape, options] {
      require(rnnt_ctc_loss(logits.data(), gradients.data(), nullptr, in.labels.data(),
                            in.input_lengths.data(), in.label_lengths.data(), nullptr, costs.data(), nullptr,
                            workspace.data(), workspace.size(), &shape, &options) == RNNT_SUCCESS,
              "rnnt_ctc_loss");
    };
  };
  std::vector<Contender> contenders{{"librnnt", ours(time_first, RNNT_KERNELS_BEST)},
                                    {"librnnt, up to AVX2", ours(time_first, RNNT_KERNELS_AVX2)}};
  if (void* peer = open_peer("WARPCTC")) {
    contenders.push_back({"warp-ctc", warp_ctc(peer, in, logits, gradients, costs.data())});
    contenders.push_back({"drop-in", warp_ctc(open_library(DROP_INS "/warp-ctc/libwarpctc.so"), in, logits,
                                              gradients, costs.data())});
  }
  require_agreement(contenders, costs);
  contenders.push_back({"librnnt, batch first", ours(in.shape, RNNT_KERNELS_BEST)});
  contenders.push_back(
      {"copy", [&] { threaded_copy(gradients.data(), logits.data(), logits.size() * sizeof(float)); }});
  race(workload.name, contenders);
}

const Suite suite([] {
  for (const Workload& workload : ctc_workloads()) {
    if (is_selected(workload.name)) race_ctc(workload);
  }
});

}  // namespace
}  // namespace bench
