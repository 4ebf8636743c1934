#include "api/decode_ctc_arguments.h"

#include "core/carver.h"
#include "core/storage.h"

namespace rnnt::api {

decode::ctc::RowFormat read_row_format(int64_t classes, const rnnt_options& options) {
  if (options.loc != RNNT_CPU) fail(RNNT_UNSUPPORTED, "loc is RNNT_GPU, but decoding runs only on the CPU");
  require_range("classes", classes, 1, kMaxExtent);
  require_range("blank", options.blank, 0, classes - 1);
  require_range("input_kind", options.input_kind, RNNT_LOGITS, RNNT_LOG_PROBS);
  return {static_cast<int>(classes), options.blank, options.input_kind == RNNT_LOGITS, options.max_kernels};
}

decode::Frames read_frames(const void* logits, const rnnt_shape& shape) {
  if (shape.total_rows != 0 || shape.band_width != 0) {
    fail(RNNT_UNSUPPORTED,
         "total_rows is %" PRId64 " and band_width is %" PRId64
         ", but decoders take neither packed nor pruned logits",
         shape.total_rows, shape.band_width);
  }
  const int bytes = storage_bytes(shape.dtype);
  const bool c_order = shape.strides[0] == 0 && shape.strides[1] == 0 && shape.strides[2] == 0;
  const auto step_bytes = [&](int64_t extent, int64_t stride) {
    require_range("strides", stride, -kMaxSize / 16, kMaxSize / 16);
    checked_product(extent, stride * bytes);
    return stride * bytes;
  };
  require_array("logits", logits, shape.batch * shape.max_frames, bytes);
  return {static_cast<const char*>(logits), shape.dtype,
          step_bytes(shape.batch, c_order ? shape.max_frames * shape.classes : shape.strides[0]),
          step_bytes(shape.max_frames, c_order ? shape.classes : shape.strides[1])};
}

decode::ctc::BatchInput read_batch(const void* logits, const int32_t* input_lengths, const rnnt_shape& shape,
                                   const rnnt_options& options) {
  const decode::ctc::BatchInput input{read_row_format(shape.classes, options), read_frames(logits, shape),
                                      input_lengths, static_cast<int>(shape.batch), options.num_threads};
  require_array("input_lengths", input_lengths, input.size);
  for (int b = 0; b < input.size; ++b) {
    if (input_lengths[b] < 0 || input_lengths[b] > shape.max_frames) {
      fail(RNNT_INVALID_ARGUMENT, "input_lengths[%d] is %d; it must be in [0, %" PRId64 "]", b,
           input_lengths[b], shape.max_frames);
    }
  }
  return input;
}

}  // namespace rnnt::api
