#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {

constinit const Kernels kKernels = {kConvert, kWarp, kResize, kColour, kRegions};

}  // namespace pixgraph::PIXGRAPH_TARGET
