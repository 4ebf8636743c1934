// Each loss's problem, from a checked shape and options. Pointers are attached later.
#pragma once

#include "core/ctc.h"
#include "core/transducer.h"

namespace rnnt::api {

Transducer describe_transducer(const rnnt_shape& shape, const rnnt_options& options);
Ctc describe_ctc(const rnnt_shape& shape, const rnnt_options& options);

void require_two_arcs(const rnnt_options& options, const char* purpose);
void require_plain_layout(const rnnt_shape& shape, const char* arrays);

}  // namespace rnnt::api
