#include "kernels/table.h"

#include "kernels/simd.h"

namespace pixgraph::PIXGRAPH_TARGET {

constinit const Kernels kKernels = {kConvert, kWarp,    kResize,
                                    kColour,  kRegions, simd::FinishStreaming};

}  // namespace pixgraph::PIXGRAPH_TARGET
