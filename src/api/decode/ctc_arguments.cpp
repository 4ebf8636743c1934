#include "api/decode/ctc_arguments.h"

#include "api/decode/arguments.h"

namespace rnnt::api {

decode::RowFormat read_row_format(int64_t classes, const rnnt_options& options) {
  require_cpu(options);
  require_range("classes", classes, 1, kMaxExtent);
  require_range("blank", options.blank, 0, classes - 1);
  require_range("input_kind", options.input_kind, RNNT_LOGITS, RNNT_LOG_PROBS);
  return {static_cast<int>(classes), options.blank, options.input_kind == RNNT_LOGITS, options.max_kernels};
}

decode::BatchInput read_batch(const void* logits, const int32_t* input_lengths, const rnnt_shape& shape,
                              const rnnt_options& options) {
  const decode::BatchInput input{read_row_format(shape.classes, options),
                                 read_frames("logits", logits, shape), input_lengths,
                                 static_cast<int>(shape.batch), options.num_threads};
  check_input_lengths(input_lengths, shape);
  return input;
}

}  // namespace rnnt::api
