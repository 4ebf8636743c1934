// Checks the lengths, labels and other integers of a batch.
#pragma once

#include "api/arrays.h"

namespace rnnt::api {

// Checks the pointers, which may be to a GPU's memory.
Transcripts take_transcripts(const Batch& batch, Arrays& arrays);

// Checks the values, which must be on the host.
void check_transcripts(const Batch& batch, const Transcripts& given);

// Checks pointers and values, for a caller who has only the lengths, and perhaps the labels, on the host.
void check_labels_alone(const rnnt_shape& shape, const rnnt_options& options, Arrays arrays);

}  // namespace rnnt::api
