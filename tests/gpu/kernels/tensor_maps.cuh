#pragma once

#include "recording.cuh"

/// The arguments of cuTensorMapEncode*. By default they describe 3 images of 6 by 72 halves, with a box of 8 rows.
struct MapArguments {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  cuuint32_t rank = 3;
  size_t offset = 0;  ///< In bytes, from the start of the buffer.
  cuuint64_t sizes[5] = {72, 6, 3, 1, 1}, strides[4] = {160, 960, 2880, 2880};
  cuuint32_t box[5] = {64, 4, 2, 1, 1}, steps[5] = {1, 1, 1, 1, 1};
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  int swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  bool fills_nan = false;
  cuuint32_t pixels = 0;  ///< If this is set, the map is for im2col, and box[0] is its channels per pixel.
  int lower[3] = {}, upper[3] = {};

  CUresult encode(CUtensorMap* map, void* buffer) const {
    void* address = static_cast<char*>(buffer) + offset;
    const auto mode = static_cast<CUtensorMapSwizzle>(swizzle);
    const auto fill = static_cast<CUtensorMapFloatOOBfill>(fills_nan);
    if (pixels == 0) {
      return driver_function<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled")(
          map, type, rank, address, sizes, strides, box, steps, interleave, mode, CU_TENSOR_MAP_L2_PROMOTION_NONE,
          fill);
    }
    return driver_function<decltype(cuTensorMapEncodeIm2col)>("cuTensorMapEncodeIm2col")(
        map, type, rank, address, sizes, strides, lower, upper, box[0], pixels, steps, interleave, mode,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  }
};

/// The default arguments, after these statements have changed `map`.
#define MAP_WITH(...) \
  [&] {               \
    MapArguments map; \
    __VA_ARGS__;      \
    return map;       \
  }()
