// cuTensorMapEncode*. The rules for their arguments are in engine/tma/, because copies check maps against them too.

#include <algorithm>
#include <cstring>

#include "engine/cuda/driver/api.hpp"
#include "engine/tma/tensor_map.hpp"

using namespace warpgauge::cuda;

namespace {

namespace tma = warpgauge::engine::tma;
using tma::Field;

/// The arguments that all three encoders take.
struct TensorArguments {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strides;
  const cuuint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

/// One call that writes a tensor map.
class MapWriter {
 public:
  MapWriter(const char* function, CUtensorMap* destination, int oldest_architecture = 90)
      : function_(function), destination_(destination) {
    const warpgauge::GpuModel& gpu = modelled_gpu();
    demand(gpu.architecture >= oldest_architecture, std::string("the ") + gpu.name + " does not support it",
           cudaErrorNotSupported);
    demand(destination != nullptr, "tensorMap is null");
    demand(address_of(destination) % 64 == 0, "tensorMap must be aligned to 64 bytes");
  }

  /// Fails the call unless a rule holds. It is only a warning, since a program may be trying out what the driver takes.
  void demand(bool holds, const std::string& rule, cudaError_t status = cudaErrorInvalidValue) const {
    if (holds) return;
    report({.kind = warpgauge::FindingKind::launch_error,
            .severity = warpgauge::Severity::warning,
            .message = function_ + " failed: " + rule,
            .place = CallSite::here().place(),
            .hint = "correct the argument, and check the call's result before a kernel uses the map"});
    throw ApiFailure{status};
  }

  void set_tensor(const TensorArguments& tensor, tma::Layout layout) {
    demand(tensor.rank >= 1 && tensor.rank <= tma::max_rank, "tensorRank must be from 1 to 5");
    demand(tensor.sizes != nullptr && tensor.element_strides != nullptr, "globalDim or elementStrides is null");
    demand(tensor.strides != nullptr || tensor.rank == 1, "globalStrides is null");
    demand(tensor.element_strides[0] != 0, "elementStrides[0] is 0, but must be from 1 to 8");
    demand(static_cast<unsigned>(tensor.promotion) <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, "l2Promotion is not valid");
    map.layout = layout;
    set(Field::global_address, address_of(tensor.address));
    set(Field::rank, tensor.rank - 1);
    for (unsigned i = 0; i < tensor.rank; ++i) {
      set(Field::global_dim, tensor.sizes[i], i);
      set(Field::element_stride, tensor.element_strides[i], i);
      if (i > 0) set(Field::global_stride, tensor.strides[i - 1], i - 1);
    }
    set(Field::interleave_layout, static_cast<unsigned>(tensor.interleave));
    set(Field::fill_mode, static_cast<unsigned>(tensor.fill));
    set_element(tensor.type);
    // The driver's modes after the plain 128-byte swizzle are that swizzle with PTX's other atomicities, in order.
    const unsigned swizzle = tensor.swizzle, widest = CU_TENSOR_MAP_SWIZZLE_128B;
    set(Field::swizzle_mode, std::min(swizzle, widest));
    set(Field::swizzle_atomicity, std::max(swizzle, widest) - widest);
  }

  void set_pixels(cuuint32_t channels_per_pixel, cuuint32_t pixels_per_column) {
    set(Field::box_dim, channels_per_pixel, 0);
    set(Field::box_dim, pixels_per_column, 1);
  }

  void set_corners(unsigned dimension, int lower, int upper) {
    map.lower_corner.at(dimension) = static_cast<std::int16_t>(lower);
    map.upper_corner.at(dimension) = static_cast<std::int16_t>(upper);
    demand(map.lower_corner.at(dimension) == lower && map.upper_corner.at(dimension) == upper,
           "a corner of the pixel box does not fit in 16 bits");
  }

  void set(Field field, std::uint64_t value, unsigned dimension = 0) { tma::replace(map, field, dimension, value); }

  void finish() const {
    const std::string rule = tma::broken_encoding_rule(map);
    demand(rule.empty(), rule);
    const bool needs_blackwell = tma::element_bits(map.element) < 8 || map.atomicity != tma::Atomicity::bytes16;
    demand(!needs_blackwell || modelled_gpu().architecture >= 100,
           "packed types and the 128B_ATOM swizzles need compute capability 10.0");
    static_assert(sizeof *destination_ == sizeof map);
    std::memcpy(destination_, &map, sizeof map);
  }

  tma::TensorMap map;

 private:
  void set_element(CUtensorMapDataType type) {
    set(Field::elemtype, static_cast<unsigned>(type));
    // PTX numbers these three differently.
    if (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64) map.element = tma::Element::f64;
    if (type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16) map.element = tma::Element::bf16;
    if (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ) map.element = tma::Element::f32_ftz;
  }

  std::string function_;
  CUtensorMap* destination_;
};

/// Encoding touches no device. Libraries call it before they have made any other call of the driver, and rely on the
/// runtime to have started it.
CUresult encode(ApiBody body) { return driver_call(body, Precondition::start); }

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* element_strides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
  return encode([&](Runtime&) {
    MapWriter writer("cuTensorMapEncodeTiled", map);
    writer.set_tensor({type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill},
                      tma::Layout::tiled);
    writer.demand(box != nullptr, "boxDim is null");
    for (unsigned i = 0; i < rank; ++i) writer.set(Field::box_dim, box[i], i);
    writer.finish();
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower_corner,
                                 const int* upper_corner, cuuint32_t channels_per_pixel, cuuint32_t pixels_per_column,
                                 const cuuint32_t* element_strides, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                 CUtensorMapFloatOOBfill fill) {
  return encode([&](Runtime&) {
    MapWriter writer("cuTensorMapEncodeIm2col", map);
    writer.set_tensor({type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill},
                      tma::Layout::im2col);
    writer.demand(lower_corner != nullptr && upper_corner != nullptr, "a corner of the pixel box is null");
    for (unsigned i = 0; i + 2 < rank; ++i) writer.set_corners(i, lower_corner[i], upper_corner[i]);
    writer.set_pixels(channels_per_pixel, pixels_per_column);
    writer.finish();
  });
}

CUresult cuTensorMapEncodeIm2colWide(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                     const cuuint64_t* sizes, const cuuint64_t* strides, int lower_corner,
                                     int upper_corner, cuuint32_t channels_per_pixel, cuuint32_t pixels_per_column,
                                     const cuuint32_t* element_strides, CUtensorMapInterleave interleave,
                                     CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
                                     CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode([&](Runtime&) {
    MapWriter writer("cuTensorMapEncodeIm2colWide", map, 100);
    const bool is_128 = mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128;
    writer.demand(is_128 || mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W, "mode is not valid");
    writer.set_tensor({type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill},
                      is_128 ? tma::Layout::im2col_wide_128 : tma::Layout::im2col_wide);
    writer.set_corners(0, lower_corner, upper_corner);
    writer.set_pixels(channels_per_pixel, pixels_per_column);
    writer.finish();
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  return encode([&](Runtime&) {
    MapWriter writer("cuTensorMapReplaceAddress", map);
    std::memcpy(static_cast<void*>(&writer.map), map, sizeof *map);
    writer.set(Field::global_address, address_of(address));
    writer.finish();
  });
}
