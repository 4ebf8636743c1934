// Checks the arrays of a pass, and points its problem at them.
#pragma once

#include "api/arrays.h"
#include "core/alignment.h"

namespace rnnt::api {

// These return the transcripts, whose pointers they have checked but not followed.
Transcripts attach_forward(Transducer& problem, Arrays& arrays);
Transcripts attach_forward(Ctc& problem, Arrays& arrays);
Transcripts attach_forward(Joint& problem, Arrays& arrays);
Transcripts attach_forward(CtcAlignment& problem, Arrays& arrays);
Transcripts attach_forward(TransducerAlignment& problem, Arrays& arrays);
Transcripts attach_forward(JointAlignment& problem, Arrays& arrays);
Transcripts attach_forward(Pruning& problem, Arrays& arrays);

void attach_backward(Loss& problem, Arrays& arrays);
void attach_backward(Joint& problem, Arrays& arrays);

}  // namespace rnnt::api
