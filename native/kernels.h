// The row kernels, as a table for each instruction set. A kernel reads and writes only the memory
// that it is handed: its caller owns strips, threads and scratch space.
//
// This header is compiled for every target, so it defines no function. Were it to, the linker
// could keep the AVX-512 copy for all of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixgraph {

enum class Element {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};
enum class Interpolation { kNearest, kBilinear };
enum class FillMode { kConstant, kNearest, kReflect, kWrap };
enum class Colour { kRgbToHsv, kHsvToRgb, kAdjustHue, kAdjustSaturation };
// Each of these has the bits of NumPy's function. From kAbs on, they take no operand.
enum class Arithmetic {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kAbs,
  kNegate,
  kSquare,
  kFloor,
  kCeil,
  kRound,
  kRoot,
};

// Streaming writes go around the cache, which saves reading each line in before it is overwritten.
// That pays for a result too large to stay in the cache anyway.
enum class Writes { kCached, kStreaming };

// No target's vectors hold more floats than this.
constexpr size_t kMaxLanes = 8;

struct ConvertKernels {
  void (*to_float)(Element from, const void* in, size_t count, float* out);
  // Floats round to nearest. Integers go towards zero and saturate, and NaN becomes 0.
  void (*from_float)(const float* in, size_t count, Element to, void* out);
  // The same, but integers wrap around, as in a Cast.
  void (*cast_float)(const float* in, size_t count, Element to, void* out);
};

// A number for each channel, and then kMaxLanes more that go on repeating those.
struct PerChannel {
  const float* values;
  size_t channels;
};

struct ArithmeticKernels {
  // With `swapped`, the operand comes first.
  void (*calculate)(Arithmetic op, bool swapped, PerChannel operands, const float* in, size_t count,
                    Writes writes, float* out);
  // Moves each element away from its channel's centre.
  void (*stretch)(PerChannel centres, float factor, const float* in, size_t count, Writes writes,
                  float* out);
};

struct Warp {
  const std::byte* pixels;  // One image, or a window on it that holds all that will be read.
  int32_t height, width, channels;
  float top, left;  // Where the window is.
  int32_t whole_height, whole_width;
  size_t pixel_bytes, result_bytes;
  Element element;         // uint8 or float32, unless the interpolation is nearest.
  float scale;             // Unless 0, bytes are blended as floats of this many times their value.
  const float* transform;  // Eight numbers.
  Interpolation interpolation;
  FillMode fill_mode;
  const std::byte* fill_pixel;
};

// Where output pixels read the input, before and after the fill mode. On the horizon, x is NaN.
struct Located {
  float *unfolded_x, *unfolded_y, *x, *y;
};

// The least and the greatest of some positions.
struct Bounds {
  float top, left, bottom, right;
};

struct WarpKernels {
  // `xs` holds the output columns, and is readable up to a multiple of kMaxLanes.
  void (*row)(const Warp& warp, const float* xs, size_t count, float y, std::byte* out);
  // These two read only the warp's whole sizes, transform and fill mode.
  void (*locate)(const Warp& warp, const float* xs, size_t count, float y, const Located& out);
  // Takes in the positions that are within a pixel of the image. `count` is rounded up, as above.
  void (*reach)(const Warp& warp, const float* xs, size_t count, float y, Bounds& bounds);
};

// Output pixel x lies fraction[x] of the way from one input pixel to the next, or else reads one
// pixel twice, with a fraction of 0. The offsets count elements, and all rise or all fall with x.
struct ColumnTaps {
  const uint32_t *first, *second;
  const float* fraction;
  size_t count, channels;
};

// One input row or, unless `bottom` is null, the blend of two.
struct RowTaps {
  Element element;  // uint8 or float32.
  const void *top, *bottom;
  float fraction;
  size_t readable;  // Bytes from the start of either row, which may be more than it has.
  size_t ahead;     // How many bytes further on the rows are that will be read next.
  float scale = 1;  // What each byte is multiplied by before it is blended. Floats have 1.
};

struct ResizeKernels {
  void (*blend_columns)(const ColumnTaps& taps, const RowTaps& rows, float* out);
  void (*blend_rows)(const float* top, const float* bottom, float fraction, size_t count,
                     Writes writes, float* out);
};

constexpr size_t kSumVectors = 4;

// The sum of weights[k] * rows[k], times `gain`. With a `period`, a row's weights repeat after so
// many elements, and `weights` has period + kSumVectors * kMaxLanes of them for each row.
struct RowSum {
  Element element;  // uint8 or float32.
  const void* const* rows;
  const float* weights;
  size_t terms, period;
  float gain;
};

// Output pixel x is the sum over k of weights[at] times the pixel at element offsets[at], where
// at = k * count + x. Three elements past each pixel must be readable.
struct ColumnSum {
  const uint32_t* offsets;
  const float* weights;
  size_t terms, count, channels;
};

struct FilterKernels {
  void (*sum_rows)(const RowSum& sum, size_t count, Writes writes, float* out);
  void (*sum_columns)(const ColumnSum& sum, const float* row, float* out);
};

struct ColourKernels {
  // `count` pixels of three channels, in float32 or, for the conversions, float64. A change of hue
  // is in sixths of a turn, from -3 to 3.
  void (*recolour)(Colour colour, float amount, Element element, const void* in, size_t count,
                   Writes writes, void* out);
  // Multiplies each pixel by a matrix of nine numbers.
  void (*mix)(const float* matrix, const float* in, size_t count, Writes writes, float* out);
  // Multiplies each pixel, as a row, by a matrix of one column or three. As in TensorFlow's MatMul,
  // only the second kind has fused multiply-adds.
  void (*multiply)(const float* matrix, size_t columns, const float* in, size_t count, float* out);
  // Adds element i to sums[i % period].
  void (*accumulate)(const float* in, size_t count, size_t period, double* sums);
};

// 64 pixels of an image, in row-major order, a bit each. A run is a stretch of equal, non-zero
// pixels within a row. Runs are numbered from 1.
struct PixelBits {
  uint64_t foreground;
  uint64_t run_starts;
  // Set at least once wherever a run touches an equal one in the row above: for the pixel above
  // and to the left, the one straight above, and the one above and to the right.
  uint64_t links[3];
  uint32_t runs_before;
};

struct RegionKernels {
  // Fills in all of bits[first, last) but `runs_before`, for an image of `size` pixels.
  void (*mark)(Element element, const void* pixels, size_t size, size_t width, bool diagonals,
               size_t first, size_t last, PixelBits* bits);
  // Fills in `runs_before`, and returns the number of runs.
  uint32_t (*count_runs)(PixelBits* bits, size_t words);
  // Gives each run the number of its region, from 1, and returns the number of regions.
  uint32_t (*join_runs)(const PixelBits* bits, size_t words, size_t width, uint32_t runs,
                        uint32_t* regions);
  void (*paint)(const PixelBits* bits, size_t size, size_t first, size_t last,
                const uint32_t* regions, int64_t offset, int64_t* labels);
};

struct Box {
  float edges[4];  // Top, left, bottom and right.
  float area;
};

constexpr size_t kBlockBoxes = 64;

struct BoxBlock {
  float edges[4][kBlockBoxes], areas[kBlockBoxes];
};

struct BoxKernels {
  // Writes the intersections over unions, and returns a bit for each that is above `threshold`.
  uint64_t (*overlaps)(const Box& box, const BoxBlock& block, size_t count, float threshold,
                       float* ious);
};

struct Kernels {
  const ConvertKernels& convert;
  const ArithmeticKernels& arithmetic;
  const WarpKernels& warp;
  const ResizeKernels& resize;
  const FilterKernels& filter;
  const ColourKernels& colour;
  const RegionKernels& regions;
  const BoxKernels& boxes;
  // Other threads may not see this thread's streaming writes until it has called this.
  void (*finish_streaming)();
};

}  // namespace pixgraph
