// Lays a Model out in the target's memory, and calls the fused joiner on it.
#pragma once

#include <memory>

#include "rnnt_ops.h"
#include "support/call.h"
#include "support/joint_model.h"

namespace test {

struct Answer {
  Values costs;
  Labels outcomes;
  Labels kept_cells;
  Labels full_rows;  // only from the table
  Four gradients;    // only from the typed functions
};

// Members are public so that a test can spoil one before it calls.
class JointCall {
 public:
  static constexpr int kAllGradients = 15;

  explicit JointCall(const Model& model);

  // The saved state and the scratch of a call whose sizes are accepted.
  struct Memory {
    explicit Memory(const JointCall& call);

    Array<uint64_t> saved;
    Array<char> scratch;
  };

  // These do not wait for the work.
  rnnt_status enqueue_forward(const Memory& memory);
  rnnt_status enqueue_backward(const Memory& memory, int wanted = kAllGradients);

  // Bit i of `wanted` asks for gradient i.
  rnnt_status invoke(int wanted = kAllGradients);

  Answer written() const;

  // These require success. If the model accumulates, gradients include Call::kPrior.
  Answer answer(int wanted = kAllGradients);
  Answer forward_by_table(int pass = RNNT_PASS_FORWARD);

  const Model& model;
  const Problem problem;  // the model's, with logits of one class, because a Call lays some out
  Call call;
  rnnt_joiner joiner;
  double backward_floor;
  std::array<std::unique_ptr<Elements>, 4> inputs;
  std::array<std::unique_ptr<Elements>, 4> gradients;
  Array<uint32_t> seed;
  Array<int32_t> kept_cells;
};

// How many rows of each utterance forward computes in full.
Labels full_rows(const Model& model);

}  // namespace test
