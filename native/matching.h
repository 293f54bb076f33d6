// Greedy bipartite matching.
#pragma once

#include <cstdint>
#include <span>

namespace pixgraph {

// Matches the closest free row and column of a row-major matrix until none is left, or `limit`
// pairs are matched if that is positive. Ties go to the lowest row, then to the lowest column, and
// NaN never matches. The outputs' sizes are the matrix's, and -1 stands for no match.
void MatchGreedily(const float* distances, int64_t limit, std::span<int32_t> row_to_column,
                   std::span<int32_t> column_to_row);

}  // namespace pixgraph
