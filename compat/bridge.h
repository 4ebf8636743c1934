// Stands between the originals' headers and rnnt.h, whose names clash with theirs.
#pragma once

#include <cstddef>

namespace compat {

// The originals number their statuses alike.
enum Status { kSuccess, kCopyFailed, kInvalidValue, kExecutionFailed };

const char* status_string(int status);

struct Job {
  int loc;
  void* stream;
  unsigned num_threads;
  int blank;
  int classes;
  int batch;
  bool is_double;
  const int* label_lengths = nullptr;
  const int* input_lengths = nullptr;
  const int* labels = nullptr;
  const void* activations = nullptr;
  void* gradients = nullptr;
  void* costs = nullptr;
  void* workspace = nullptr;
};

struct TransducerJob : Job {
  int max_frames;
  int max_rows;
  bool batch_first;
  double fastemit_lambda;
};

Status transducer_workspace(const TransducerJob& job, size_t* bytes);
Status transducer_loss(const TransducerJob& job);
Status ctc_workspace(const Job& job, size_t* bytes);
Status ctc_loss(const Job& job);

}  // namespace compat
