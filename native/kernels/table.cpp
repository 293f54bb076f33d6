#include "kernels/table.h"

#include "kernels/simd.h"

namespace pixgraph::PIXGRAPH_TARGET {

constinit const Kernels kKernels = {kConvert, kArithmetic, kWarp,
                                    kResize,  kFilter,     kColour,
                                    kRegions, kBoxes,      simd::FinishStreaming};

}  // namespace pixgraph::PIXGRAPH_TARGET
