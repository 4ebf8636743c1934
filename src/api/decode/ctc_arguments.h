// Checks the input of the CTC decoders.
#pragma once

#include "api/arguments.h"
#include "decode/search/ctc_input.h"

namespace rnnt::api {

decode::RowFormat read_row_format(int64_t classes, const rnnt_options& options);
decode::BatchInput read_batch(const void* logits, const int32_t* input_lengths, const rnnt_shape& shape,
                              const rnnt_options& options);

}  // namespace rnnt::api
