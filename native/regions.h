// Connected regions of equal, non-zero pixels.
#pragma once

#include "stage.h"

namespace pixgraph {

// Returns an int64 label for each pixel of one-channel images, counting on through the batch.
Buffer LabelRegions(StagePtr images);

}  // namespace pixgraph
