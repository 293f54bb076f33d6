// CMake compiles this folder once for each target, with PIXGRAPH_TARGET naming its namespace.
// Nothing here may call an inline function from outside that namespace, such as std::min.
#pragma once

#include "kernels.h"

namespace pixgraph::PIXGRAPH_TARGET {

extern const ConvertKernels kConvert;
extern const ArithmeticKernels kArithmetic;
extern const WarpKernels kWarp;
extern const ResizeKernels kResize;
extern const FilterKernels kFilter;
extern const ColourKernels kColour;
extern const RegionKernels kRegions;
extern const BoxKernels kBoxes;
extern const Kernels kKernels;

}  // namespace pixgraph::PIXGRAPH_TARGET
