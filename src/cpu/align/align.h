// Forced alignment, which runs only on the CPU. The two steps are those of a loss (see core/engine.h).
#pragma once

#include "core/alignment.h"

namespace rnnt::cpu {

void measure_alignment(const CtcAlignment& problem, Carver& scratch, const Placement& placement);
void run_alignment(const CtcAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement);

void measure_alignment(const TransducerAlignment& problem, Carver& scratch, const Placement& placement);
void run_alignment(const TransducerAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement);

void measure_alignment(const JointAlignment& problem, Carver& scratch, const Placement& placement);
void run_alignment(const JointAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement);

}  // namespace rnnt::cpu
