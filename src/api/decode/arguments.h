// Checks the arguments that any decoder takes: the frames, the search, the scorer and the outputs.
#pragma once

#include <memory>

#include "api/arguments.h"
#include "core/failure.h"
#include "decode/scoring/scorer.h"
#include "decode/search/frames.h"
#include "decode/search/limits.h"
#include "decode/tokens/results.h"

struct rnnt_scorer {
  std::shared_ptr<const rnnt::decode::Scorer> shared;
  std::vector<int32_t> hotword_tokens;  // checked against the classes of each search
};

namespace rnnt::api {

template <class Handle>
Handle& require_handle(const char* name, Handle* handle) {
  if (handle == nullptr) fail(RNNT_INVALID_ARGUMENT, "%s is NULL", name);
  return *handle;
}

void require_cpu(const rnnt_options& options);
decode::Frames read_frames(const char* name, const void* rows, const rnnt_shape& shape);
void check_input_lengths(const int32_t* input_lengths, const rnnt_shape& shape);

decode::SearchLimits read_search(const rnnt_search* given);

// If `given` is null, a scorer that adds nothing.
std::shared_ptr<const decode::Scorer> read_scorer(const rnnt_scorer* given, int classes, int blank);

// Checks every array but `counts`, which not every decoder has.
void check_outputs(const decode::tokens::Outputs& outputs, int64_t batch);

}  // namespace rnnt::api
