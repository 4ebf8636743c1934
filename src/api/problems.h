// What each operation is asked to do, from its shape and options. Arrays are attached later.
#pragma once

#include <variant>

#include "core/alignment.h"
#include "core/pruning.h"

namespace rnnt::api {

using Problem =
    std::variant<Transducer, Ctc, Joint, CtcAlignment, TransducerAlignment, JointAlignment, Pruning>;

// The shape and the options have been checked field by field, but not yet together.
struct Request {
  rnnt_shape shape;
  rnnt_options options;
  const rnnt_joiner* joiner;  // only for the fused joiner
  bool from_table;            // the operator table's alignment scores have the arithmetic type, not double
};

Request read_request(const rnnt_shape* shape, const rnnt_options* options, const rnnt_joiner* joiner);

// An operation is the function that describes its problem.
using Operation = Problem(const Request& request);

Operation transducer_loss;
Operation bare_lattice;
Operation ctc_loss;
Operation checked_ctc_loss;
Operation joint_loss;
Operation ctc_alignment;
Operation transducer_alignment;
Operation joint_alignment;
Operation band_choice;

}  // namespace rnnt::api
