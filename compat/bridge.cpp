#include "bridge.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "../include/rnnt.h"
#ifdef RNNT_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace compat {
namespace {

void require(bool holds, Status otherwise = kInvalidValue) {
  if (!holds) throw Status{otherwise};
}

void check(rnnt_status status) {
  require(status == RNNT_SUCCESS, status <= RNNT_UNSUPPORTED ? kInvalidValue : kExecutionFailed);
}

#ifdef RNNT_HAS_CUDA
void copy(const Job& job, void* to, const void* from, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(job.stream)) ==
              cudaSuccess,
          kCopyFailed);
}

void wait(const Job& job) {
  require(cudaStreamSynchronize(static_cast<cudaStream_t>(job.stream)) == cudaSuccess, kExecutionFailed);
}
#else
void copy(const Job& /*job*/, void* /*to*/, const void* /*from*/, size_t /*bytes*/) {
  require(false, kExecutionFailed);
}
void wait(const Job& /*job*/) {}
#endif

double cost_of(const Job& job, int b) {
  return job.is_double ? static_cast<double*>(job.costs)[b] : static_cast<float*>(job.costs)[b];
}

void set_cost(const Job& job, int b, double cost) {
  if (job.is_double) {
    static_cast<double*>(job.costs)[b] = cost;
  } else {
    static_cast<float*>(job.costs)[b] = static_cast<float>(cost);
  }
}

// The originals' PyTorch bindings ignore the status, so a failure must show in the costs too.
template <class Body>
Status guarded(const Job& job, const Body& body) {
  Status status = kExecutionFailed;
  try {
    body();
    return kSuccess;
  } catch (const Status& thrown) {
    status = thrown;
  } catch (const std::bad_alloc&) {
    status = kExecutionFailed;
  }
  for (int b = 0; job.costs != nullptr && b < job.batch; ++b) set_cost(job, b, NAN);
  return status;
}

// The workspace begins with device copies of the arrays that the originals keep on the host.
class Call {
 public:
  rnnt_shape shape{};
  rnnt_options options{};

  explicit Call(const Job& job) : job_(job), next_(static_cast<char*>(job.workspace)) {
    require(job.batch > 0 && job.classes > 0);
    shape.struct_size = sizeof shape;
    shape.dtype = job.is_double ? RNNT_FLOAT64 : RNNT_FLOAT32;
    shape.batch = job.batch;
    shape.classes = job.classes;
    options.struct_size = sizeof options;
    options.loc = job.loc;
    options.stream = job.stream;
    options.blank = job.blank;
    // Some callers leave this uninitialised.
    options.num_threads = job.num_threads <= 1024 ? static_cast<int32_t>(job.num_threads) : 0;
  }

  void set_strides(int64_t utterance, int64_t frame, int64_t row) {
    for (int64_t* strides : {shape.strides, shape.gradient_strides}) {
      strides[0] = utterance;
      strides[1] = frame;
      strides[2] = row;
    }
  }

  size_t engine_bytes(decltype(rnnt_ctc_sizes) sizes) const {
    size_t saved = 0;
    size_t scratch = 0;
    check(sizes(&shape, &options, &saved, &scratch));
    return saved + scratch;
  }

  // Capacity for the labels, five arrays of about B numbers, and aligning each.
  size_t staging_bytes() const { return 4 * shape.total_labels + 5 * (8 * (shape.batch + 3)) + 16; }

  template <class T>
  const T* upload(const T* host, size_t count) {
    if (job_.loc == RNNT_CPU || count == 0) return host;
    T* device = take<T>(count);
    copy(job_, device, host, count * sizeof(T));
    return device;
  }

  // Calls loss(costs, outcomes, workspace), and has the costs on the host when it returns.
  template <class Loss>
  void run(const Loss& loss) {
    require(job_.activations != nullptr && job_.costs != nullptr && job_.workspace != nullptr);
    if (job_.loc == RNNT_CPU) return check(loss(job_.costs, nullptr, next_));
    auto* costs = take<double>(job_.batch);
    auto* outcomes = take<int32_t>(job_.batch);
    std::vector<int32_t> found(job_.batch);
    check(loss(costs, outcomes, next_));
    copy(job_, job_.costs, costs, job_.batch * (job_.is_double ? sizeof(double) : sizeof(float)));
    copy(job_, found.data(), outcomes, found.size() * sizeof(int32_t));
    wait(job_);
    require(std::count(found.begin(), found.end(), RNNT_OUTCOME_BAD_INPUT) == 0);
  }

 private:
  template <class T>
  T* take(size_t count) {
    require(next_ != nullptr);
    char* start = next_ + -reinterpret_cast<uintptr_t>(next_) % 8;
    next_ = start + count * sizeof(T);
    return reinterpret_cast<T*>(start);
  }

  const Job& job_;
  char* next_;
};

Call transducer_call(const TransducerJob& job) {
  require(job.max_frames > 0 && job.max_rows > 0);
  Call call(job);
  call.shape.max_frames = job.max_frames;
  call.shape.max_labels = job.max_rows - 1;
  call.options.fastemit_lambda = job.fastemit_lambda;
  call.options.input_kind = job.loc == RNNT_CPU ? RNNT_LOG_PROBS : RNNT_LOGITS;
  const int64_t row = int64_t{job.batch} * job.classes;
  int64_t frame = 0;
  require(!__builtin_mul_overflow(row, job.max_rows, &frame));
  if (job.loc == RNNT_CPU && !job.batch_first) call.set_strides(job.classes, frame, row);
  return call;
}

Call ctc_call(const Job& job) {
  Call call(job);
  require(job.input_lengths != nullptr && job.label_lengths != nullptr);
  call.shape.max_frames = *std::max_element(job.input_lengths, job.input_lengths + job.batch);
  call.shape.max_labels = *std::max_element(job.label_lengths, job.label_lengths + job.batch);
  call.shape.total_labels = std::accumulate(job.label_lengths, job.label_lengths + job.batch, int64_t{0});
  call.set_strides(job.classes, int64_t{job.batch} * job.classes, 0);
  return call;
}

}  // namespace

const char* status_string(int status) {
  constexpr const char* kTexts[] = {"no error", "cuda memcpy or memset failed", "invalid value",
                                    "execution failed"};
  return status >= kSuccess && status <= kExecutionFailed ? kTexts[status] : "unknown error";
}

Status transducer_workspace(const TransducerJob& job, size_t* bytes) {
  return guarded(job, [&] {
    require(bytes != nullptr);
    const Call call = transducer_call(job);
    *bytes = call.staging_bytes() + call.engine_bytes(rnnt_transducer_sizes);
  });
}

Status transducer_loss(const TransducerJob& job) {
  return guarded(job, [&] {
    Call call = transducer_call(job);
    const size_t bytes = call.engine_bytes(rnnt_transducer_sizes);
    call.run([&](void* costs, int32_t* outcomes, void* workspace) {
      return rnnt_transducer_loss(job.activations, job.gradients, nullptr, job.labels, job.input_lengths,
                                  job.label_lengths, nullptr, nullptr, nullptr, nullptr, costs, outcomes,
                                  workspace, bytes, &call.shape, &call.options);
    });
  });
}

Status ctc_workspace(const Job& job, size_t* bytes) {
  return guarded(job, [&] {
    require(bytes != nullptr);
    Call call = ctc_call(job);
    call.options.blank = 0;
    *bytes = call.staging_bytes() + call.engine_bytes(rnnt_ctc_sizes);
  });
}

Status ctc_loss(const Job& job) {
  return guarded(job, [&] {
    Call call = ctc_call(job);
    const size_t bytes = call.engine_bytes(rnnt_ctc_sizes);
    std::vector<int64_t> offsets(job.batch + size_t{1});
    for (int b = 0; b < job.batch; ++b) offsets[b + 1] = offsets[b] + job.label_lengths[b];
    require(job.labels != nullptr || offsets.back() == 0);
    check(rnnt_check_labels(job.labels, job.input_lengths, job.label_lengths, offsets.data(), &call.shape,
                            &call.options));
    const int* labels = offsets.back() > 0 ? call.upload(job.labels, offsets.back()) : nullptr;
    const int* input_lengths = call.upload(job.input_lengths, job.batch);
    const int* label_lengths = call.upload(job.label_lengths, job.batch);
    const int64_t* label_offsets = call.upload(offsets.data(), offsets.size());
    call.run([&](void* costs, int32_t* outcomes, void* workspace) {
      return rnnt_ctc_loss(job.activations, job.gradients, nullptr, labels, input_lengths, label_lengths,
                           label_offsets, costs, outcomes, workspace, bytes, &call.shape, &call.options);
    });
    // Only too few frames cost 0; a masked path keeps its infinite cost, and NaN stays NaN.
    for (int b = 0; b < job.batch; ++b) {
      int64_t frames = job.label_lengths[b];
      for (int64_t u = offsets[b] + 1; u < offsets[b + 1]; ++u)
        frames += job.labels[u] == job.labels[u - 1] ? 1 : 0;
      if (frames > job.input_lengths[b] && !std::isnan(cost_of(job, b))) set_cost(job, b, 0);
    }
  });
}

}  // namespace compat
