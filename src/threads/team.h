// The threads of one call, and how they share its tasks.
#pragma once

#include "core/platform.h"

namespace rnnt::threads {

class Cancellation;

// What a request for `num_threads` gets; 0 asks for the default.
int available_threads(int num_threads);

class Team {
 public:
  // `work` is roughly in elements read; a call too small to repay waking threads gets one. With a
  // `cancellation`, a loop starts no task once that is requested, and then fails.
  Team(int num_threads, int64_t work, Cancellation* cancellation = nullptr);

  int size() const { return size_; }

  // Calls task(index, thread) for each index below `count`, in any order, with thread < size().
  // Tasks must not throw. They run with round-to-nearest and without denormals, which are slow.
  template <class Task>
  void for_each(int64_t count, const Task& task) const {
    run(count, &task, [](const void* erased, int64_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

  // Calls task(begin, end) on ranges that cover `rows` rows of `row_length` elements.
  template <class Task>
  void for_each_range(int64_t rows, int64_t row_length, const Task& task) const {
    const int64_t span = rows_per_task(rows, row_length);
    for_each(ceil_div(rows, span),
             [&](int64_t i, int /*thread*/) { task(i * span, min(rows, (i + 1) * span)); });
  }

 private:
  using Call = void (*)(const void* task, int64_t index, int thread);

  void run(int64_t count, const void* task, Call call) const;
  int64_t rows_per_task(int64_t rows, int64_t row_length) const;

  int size_;
  Cancellation* cancellation_;
};

}  // namespace rnnt::threads
