// The RNN-T loss and gradient from logits, beside a copy and warp-transducer.
#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "inputs.h"
#include "log_softmax.h"
#include "race.h"

namespace bench {
namespace {

struct WarpOptions {
  int loc;
  unsigned num_threads;
  void* stream;
  int blank;
  int max_frames;
  int max_rows;
  bool batch_first;
};

// Its CPU engine takes log-probabilities, so a log-softmax and its backward pass surround it.
std::function<void()> warp_transducer(void* library, const Inputs& in, const std::vector<float>& logits,
                                      float* gradients, float* costs, bool with_softmax) {
  using Size = int(int, int, int, bool, size_t*, size_t);
  using Loss =
      int(const float*, float*, const int*, const int*, const int*, int, int, float*, void*, WarpOptions);
  const WarpOptions options{
      0,   0, nullptr, 0, static_cast<int>(in.shape.max_frames), static_cast<int>(in.shape.max_labels + 1),
      true};
  const int batch = static_cast<int>(in.shape.batch);
  size_t bytes = 0;
  reinterpret_cast<Size*>(dlsym(library, "get_workspace_size"))(options.max_frames, options.max_rows, batch,
                                                                false, &bytes, sizeof(float));
  return [=, &in, &logits, loss = reinterpret_cast<Loss*>(dlsym(library, "compute_rnnt_loss")),
          log_probs = std::vector<float>(logits.size()), is_first = true,
          workspace = std::vector<char>(bytes)]() mutable {
    if (std::exchange(is_first, false) || with_softmax)
      log_softmax(logits.data(), log_probs.data(), log_probs.size(), in.shape.classes);
    require(
        loss(log_probs.data(), gradients, in.labels.data(), in.label_lengths.data(), in.input_lengths.data(),
             static_cast<int>(in.shape.classes), batch, costs, workspace.data(), options) == 0,
        "warp-transducer");
    if (with_softmax) log_softmax_backward(log_probs.data(), gradients, log_probs.size(), in.shape.classes);
  };
}

void race_transducer(const Workload& workload) {
  const Inputs in(workload);
  const std::vector<float> logits =
      normal_values(in.shape.batch * in.shape.max_frames * (in.shape.max_labels + 1) * in.shape.classes);
  const std::vector<uint16_t> halves = to_bfloat16(logits);
  std::vector<float> gradients(logits.size());
  std::vector<float> costs(in.shape.batch);
  std::vector<char> workspace;

  const auto ours = [&](int dtype, const std::function<void(rnnt_options&)>& adjust,
                        bool with_gradients = true) {
    rnnt_shape shape = in.shape;
    shape.dtype = dtype;
    rnnt_options options = default_options();
    if (adjust) adjust(options);
    size_t bytes = 0;
    require(get_workspace_size(&shape, &options, &bytes) == RNNT_SUCCESS, "get_workspace_size");
    workspace.resize(std::max(workspace.size(), bytes));
    const void* input = dtype == RNNT_FLOAT32 ? static_cast<const void*>(logits.data()) : halves.data();
    return [&, shape, options, input, with_gradients] {
      require(compute_rnnt_loss(input, with_gradients ? gradients.data() : nullptr, in.labels.data(),
                                in.input_lengths.data(), in.label_lengths.data(), costs.data(), nullptr,
                                workspace.data(), workspace.size(), &shape, &options) == RNNT_SUCCESS,
              "compute_rnnt_loss");
    };
  };

  std::vector<Contender> contenders{
      {"librnnt", ours(RNNT_FLOAT32, nullptr)},
      {"librnnt, bfloat16", ours(RNNT_BFLOAT16, nullptr)},
      {"librnnt, costs only", ours(RNNT_FLOAT32, nullptr, false)},
      {"librnnt, no floor", ours(RNNT_FLOAT32, [](rnnt_options& o) { o.occupancy_floor = RNNT_NO_FLOOR; })},
      {"librnnt, one thread", ours(RNNT_FLOAT32, [](rnnt_options& o) { o.num_threads = 1; })},
      {"librnnt, up to AVX2",
       ours(RNNT_FLOAT32, [](rnnt_options& o) { o.max_kernels = RNNT_KERNELS_AVX2; })}};
  if (void* peer = open_peer("WARPRNNT")) {
    const auto add = [&](const char* name, void* library, bool with_softmax) {
      contenders.push_back(
          {name, warp_transducer(library, in, logits, gradients.data(), costs.data(), with_softmax)});
    };
    add("warp-transducer + log-softmax", peer, true);
    add("warp-transducer alone", peer, false);
    add("drop-in alone", open_library(DROP_INS "/warp-transducer/libwarprnnt.so"), false);
  }
  require_agreement(contenders, costs);
  const size_t bytes = logits.size() * sizeof(float);
  contenders.insert(contenders.begin(),
                    {"copy", [&] { threaded_copy(gradients.data(), logits.data(), bytes); }});
  race(workload.name, contenders);
}

const Suite suite([] {
  std::vector<Workload> workloads = transducer_workloads();
  workloads.push_back({"single", {{300, 60}}, 28});
  workloads.push_back({"long-x10", {{4750, 950}}, 50});
  for (const Workload& workload : workloads) {
    if (is_selected(workload.name)) race_transducer(workload);
  }
});

}  // namespace
}  // namespace bench
