// The choice among the instruction sets that the kernels were built for.
#pragma once

#include <string>
#include <vector>

#include "kernels.h"

namespace pixgraph {

// The instruction sets that this processor can run, from the plainest to the best.
std::vector<std::string> SupportedTargets();

// Uses the best supported instruction set that is no better than `name`.
void CapTarget(const std::string& name);

std::string TargetName();
const Kernels& TargetKernels();

}  // namespace pixgraph
