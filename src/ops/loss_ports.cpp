#include "ops/loss_ports.h"

#include "api/arguments.h"

namespace rnnt::ops {
namespace {

void copy_strides(const rnnt_tensor* rows, int64_t (&strides)[3]) {
  if (rows == nullptr || rows->strides == nullptr || rows->ndim < 3) return;
  // Zeros throughout would mean C order, so an axis that is never stepped along gets a stride of 1.
  for (int a = 0; a < 3; ++a) strides[a] = a < rows->ndim - 1 && rows->shape[a] > 1 ? rows->strides[a] : 1;
  if (strides[0] == 0 && strides[1] == 0 && strides[2] == 0 && rows->shape[rows->ndim - 1] > 0) {
    fail(RNNT_UNSUPPORTED, "logits or their gradient is one row broadcast along every axis; copy it");
  }
}

}  // namespace

LossStructs::LossStructs(const Call& call) : options(call.options) {
  shape.struct_size = sizeof shape;
  shape.dtype = call.dtype;
  shape.batch = call.extent('B');
  shape.max_labels = call.extent('U');
  shape.classes = call.has('V') ? call.extent('V') : 2;
  if (call.has('R')) {
    api::require_range("the width of the logits", call.extent('R'), 1, api::kMaxExtent);
    shape.band_width = call.extent('R');
  }
  shape.max_frames = call.extent('T');
  if (call.has('N')) {
    shape.total_rows = call.extent('N');
    const int64_t bound = call.settings.max_frames > 0 ? call.settings.max_frames : api::kMaxExtent;
    shape.max_frames = lesser(shape.total_rows, bound);
  }
  copy_strides(call.tensor("logits"), shape.strides);
  copy_strides(call.gradient("logits"), shape.gradient_strides);
  options.gradient_mode = call.gradient_mode("logits");
  const int64_t tokens = shape.classes - (options.lattice == RNNT_LATTICE_TDT ? options.duration_count : 0);
  if (options.blank < 0 && options.blank >= -tokens) options.blank += static_cast<int32_t>(tokens);
}

void check_loss_labels(const Call& call) {
  const auto on_host = [&](const char* port) {
    return call.tensor(port) != nullptr && call.tensor(port)->device_type == RNNT_DEVICE_CPU;
  };
  if (!on_host("input_lengths") || !on_host("label_lengths")) return;
  const LossStructs structs(call);
  check(rnnt_check_labels(on_host("labels") ? call.data<int32_t>("labels") : nullptr,
                          call.data<int32_t>("input_lengths"), call.data<int32_t>("label_lengths"), nullptr,
                          &structs.shape, &structs.options));
}

}  // namespace rnnt::ops
