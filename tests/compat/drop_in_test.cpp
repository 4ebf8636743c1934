// The drop-ins, all in one process, called through the originals' layouts rather than our headers.
#include <cstring>

#include <cmath>

#include "support/catch.h"
#include "support/compare.h"
#include "support/generate.h"
#include "support/reference.h"
#include "support/system.h"

using namespace test;

namespace {

struct Upstream {
  int loc;
  unsigned num_threads;
  void* stream;
  int blank;
  int max_frames;
  int max_rows;
  bool batch_first;
};

struct Fork {
  Upstream upstream;
  float fastemit_lambda;
};

struct WarpCtc {
  int loc;
  void* stream_or_threads;
  int blank;
};

static_assert(sizeof(Upstream) == 32 && sizeof(Fork) == 40 && sizeof(WarpCtc) == 24);

template <class Function>
Function* find(const std::string& file, const char* name) {
  void* function = find_function(target::drop_ins() + ("/" + file), name);
  REQUIRE(function != nullptr);
  return reinterpret_cast<Function*>(function);
}

template <class Options>
using Loss = int(const void*, void*, const int*, const int*, const int*, int, int, void*, void*, Options);

// Between batch-first order and the originals' other one, in which the batch is next to the classes.
std::vector<double> move_batch(const Problem& problem, const std::vector<double>& values, bool inward) {
  std::vector<double> moved(values.size());
  const int64_t each = problem.row(1, 0, 0);
  for (int64_t i = 0; i < problem.size(); ++i) {
    const int64_t row = i / problem.classes;
    const int64_t j = (row % each * problem.batch() + row / each) * problem.classes + i % problem.classes;
    moved[inward ? j : i] = values[inward ? i : j];
  }
  return moved;
}

// Costs go to plain host memory, and must be there without any further wait.
template <class Options>
int call_loss(Loss<Options>* loss, const Problem& problem, bool batch_first, const int* labels,
              const int* label_lengths, const int* input_lengths, size_t bytes, Options options,
              Result& result) {
  const Elements activations(problem.dtype,
                             batch_first ? problem.logits : move_batch(problem, problem.logits, true));
  const Elements gradients(problem.dtype, problem.size());
  const Array<char> workspace(bytes);
  std::vector<double> costs(problem.batch());
  const int status = loss(activations.data(), gradients.data(), labels, label_lengths, input_lengths,
                          problem.classes, problem.batch(), costs.data(), workspace.data(), options);
  for (int b = 0; b < problem.batch(); ++b) result.costs[b] = read_element(problem.dtype, costs.data(), b);
  result.gradients = batch_first ? gradients.values() : move_batch(problem, gradients.values(), false);
  return status;
}

template <class Options>
void check_transducer(const std::string& folder, const char* size_name, Options options,
                      Upstream& upstream_part, float lambda) {
  for (const int dtype : {RNNT_FLOAT32, RNNT_FLOAT64}) {
    Problem problem = normal_transducer({{9, 4}, {5, 0}, {7, 3}}, 6, dtype);
    problem.options.input_kind = on_gpu() ? RNNT_LOGITS : RNNT_LOG_PROBS;
    problem.options.fastemit_lambda = lambda;
    const Call call(problem);
    const std::string file = folder + "/libwarprnnt";
    size_t bytes = 0;
    // Asks for float32 in both cases, as the original's PyTorch binding does.
    REQUIRE(find<int(int, int, int, bool, size_t*, size_t)>(file, size_name)(9, 5, 3, on_gpu(), &bytes, 4) ==
            0);
    auto* loss =
        find<Loss<Options>>(file, dtype == RNNT_FLOAT32 ? "compute_rnnt_loss" : "compute_rnnt_loss_fp64");
    const Result expected = reference(problem);
    Result result = expected;
    const auto run_loss = [&] {
      std::memcpy(&options, &upstream_part, sizeof upstream_part);
      return call_loss(loss, problem, upstream_part.batch_first || on_gpu(), call.labels.data(),
                       call.label_lengths.data(), call.input_lengths.data(), bytes, options, result);
    };
    for (const bool batch_first : {true, false}) {
      upstream_part = {target::loc(), 2, target::stream(), 0, 9, 5, batch_first};
      REQUIRE(run_loss() == 0);
      check_close(problem, result, expected);
    }
    call.labels.set(0, 6);
    CHECK(run_loss() == 2);
    CHECK(std::isnan(result.costs[0]));
  }
}

}  // namespace

TEST_CASE("Drop-in: warp-transducer, and its forks with FastEmit") {
  Upstream options{};
  check_transducer("warp-transducer", "get_workspace_size", options, options, 0);
  check_transducer("warp-transducer-fastemit", "get_workspace_size", Fork{options, 0.25}, options, 0.25);
  check_transducer("warp-transducer-fastemit", "get_rnnt_workspace_size", Fork{options, 0}, options, 0);
  CHECK(find<int()>("warp-transducer/libwarprnnt", "get_warprnnt_version")() == 1);
  CHECK(std::string(find<const char*(int)>("warp-transducer/libwarprnnt", "rnntGetStatusString")(2)) ==
        "invalid value");
}

TEST_CASE("Drop-in: warp-ctc, with its integers on the host") {
  const std::string file = "warp-ctc/libwarpctc";
  for (const int dtype : {RNNT_FLOAT32, RNNT_FLOAT64}) {
    const bool is_double = dtype == RNNT_FLOAT64;
    Problem problem = normal_ctc({{9, 2}, {5, 0}, {2, 2}}, 4, dtype);
    problem.samples = {{9, {0, 2}}, {5, {}}, {2, {1, 1}}};
    problem.options.blank = 3;
    problem.options.zero_infinity = 1;
    int labels[] = {0, 2, 1, 1};
    const int label_lengths[] = {2, 0, 2};
    const int input_lengths[] = {9, 5, 2};
    const WarpCtc options{target::loc(), target::stream(), 3};
    size_t bytes = 0;
    REQUIRE(find<int(const int*, const int*, int, int, WarpCtc, size_t*)>(
                file, is_double ? "get_workspace_size_double" : "get_workspace_size")(
                label_lengths, input_lengths, 4, 3, options, &bytes) == 0);
    auto* loss = find<Loss<WarpCtc>>(file, is_double ? "compute_ctc_loss_double" : "compute_ctc_loss");
    const Result expected = reference(problem);
    Result result = expected;
    REQUIRE(call_loss(loss, problem, false, labels, label_lengths, input_lengths, bytes, options, result) ==
            0);
    check_close(problem, result, expected);
    // Too few frames do not hide a NaN.
    problem.at(2, 1, 0, 0) = NAN;
    REQUIRE(call_loss(loss, problem, false, labels, label_lengths, input_lengths, bytes, options, result) ==
            0);
    CHECK(std::isnan(result.costs[2]));
    CHECK(std::isfinite(result.costs[0]));
    labels[1] = -1;
    CHECK(call_loss(loss, problem, false, labels, label_lengths, input_lengths, bytes, options, result) == 2);
    CHECK(std::isnan(result.costs[0]));
  }
  CHECK(find<int()>(file, "get_warpctc_version")() == 2);
}
