// Checks the arguments that the decoders share.
#pragma once

#include <memory>

#include "api/arguments.h"
#include "decode/batch.h"

struct rnnt_scorer {
  std::shared_ptr<const rnnt::decode::Scorer> shared;
  std::vector<int32_t> hotword_tokens;  // checked against the classes of each search
};

namespace rnnt::api {

decode::RowFormat read_row_format(int64_t classes, const rnnt_options& options);
decode::Frames read_frames(const void* logits, const rnnt_shape& shape);
decode::BatchInput read_batch(const void* logits, const int32_t* input_lengths, const rnnt_shape& shape,
                              const rnnt_options& options);
decode::SearchLimits read_search(const rnnt_search* given);

// One that adds nothing if `given` is null.
std::shared_ptr<const decode::Scorer> read_scorer(const rnnt_scorer* given, const decode::RowFormat& format);

// All but `counts`, which not every decoder has.
void check_outputs(const decode::Outputs& outputs, int64_t batch);

}  // namespace rnnt::api
