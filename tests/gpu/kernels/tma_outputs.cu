// Prints what TMA and distributed shared memory leave in memory. The cases that rest on the least documentation come
// last, since a fault on a GPU ends the run.
#include "tensor_maps.cuh"

constexpr int image_words = 512, tensor_words = 1024;
constexpr uint32_t untouched = 0xeeeeeeee;

struct Copy {
  int x = 0, y = 0, z = 0;
  uint32_t bytes = 1024;
  uint32_t shared_offset = 0;  ///< In words.
  uint16_t filter_offset = 0;
};

/// The last word of the output tells whether the expected number of bytes arrived.
__global__ void load_box(const __grid_constant__ CUtensorMap map, Copy copy, bool is_im2col, uint32_t* out) {
  __shared__ alignas(1024) uint32_t image[image_words];
  __shared__ uint64_t full;
  for (uint32_t& word : image) word = untouched;
  mbarrier_init(&full, 1);
  fence_async_proxy();
  mbarrier_arrive_expecting(&full, copy.bytes);
  const uint32_t tile = shared_address(image + copy.shared_offset), barrier = shared_address(&full);
  if (is_im2col) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], "
        "[%5], {%6};" ::"r"(tile),
        "l"(&map), "r"(copy.x), "r"(copy.y), "r"(copy.z), "r"(barrier), "h"(copy.filter_offset)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
            "r"(tile),
        "l"(&map), "r"(copy.x), "r"(copy.y), "r"(copy.z), "r"(barrier)
        : "memory");
  }
  uint32_t done = 0;
  for (int attempt = 0; attempt < 100000 && done == 0; ++attempt) {
    asm volatile("{\n.reg .pred done;\nmbarrier.test_wait.parity.shared.b64 done, [%1], 0;\nselp.u32 %0, 1, 0, done;\n}"
                 : "=r"(done)
                 : "r"(barrier)
                 : "memory");
  }
  for (int i = 0; i < image_words; ++i) out[i] = image[i];
  out[image_words] = done;
}

__global__ void store_box(const __grid_constant__ CUtensorMap map, Copy copy, bool adds, const uint32_t* in) {
  __shared__ alignas(1024) uint32_t image[image_words];
  for (int i = 0; i < image_words; ++i) image[i] = in[i];
  fence_async_proxy();
  if (adds) {
    asm volatile(
        "cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
        "r"(copy.x), "r"(copy.y), "r"(copy.z), "r"(shared_address(image))
        : "memory");
  } else {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
                 "r"(copy.x), "r"(copy.y), "r"(copy.z), "r"(shared_address(image))
                 : "memory");
  }
  bulk_commit();
  bulk_wait_for_reads();
}

void load(const std::string& name, const MapArguments& arguments, Copy copy = {}) {
  const DeviceWords tensor(random_words(tensor_words, 1)), out(image_words + 1);
  CUtensorMap map;
  if (arguments.encode(&map, tensor.data) == CUDA_SUCCESS)
    load_box<<<1, 1>>>(map, copy, arguments.pixels != 0, out.data);
  out.print("load-" + name);
}

void store(const std::string& name, const MapArguments& arguments, Copy copy, bool adds) {
  const DeviceWords tensor(random_words(tensor_words, 1)), in(random_words(image_words, 2));
  CUtensorMap map;
  if (arguments.encode(&map, tensor.data) == CUDA_SUCCESS) store_box<<<1, 1>>>(map, copy, adds, in.data);
  tensor.print("store-" + name);
}

/// Each block receives one multicast row, and reads the row of the next block.
__global__ void __cluster_dims__(2, 2) pass_rows(const __grid_constant__ CUtensorMap map, uint32_t* out) {
  __shared__ alignas(128) uint32_t row[32];
  __shared__ uint64_t full;
  const uint32_t rank = cluster_rank();
  if (threadIdx.x == 0) {
    mbarrier_init(&full, 1);
    mbarrier_arrive_expecting(&full, sizeof row);
  }
  cluster_sync();
  if (threadIdx.x == 0 && rank < 2) tma_multicast(row, &map, 0, blockIdx.x, &full, 0b0101 << rank);
  mbarrier_wait(&full, 0);
  cluster_sync();
  out[(blockIdx.y * gridDim.x + blockIdx.x) * 32 + threadIdx.x] = in_block(row, (rank + 1) % 4)[threadIdx.x] + rank;
  cluster_sync();
}

int main() {
  {
    const DeviceWords rows(random_words(4 * 32, 3)), out(8 * 32);
    pass_rows<<<dim3(4, 2), 32>>>(make_tensor_map(rows.data, {4, 32}, {1, 32}), out.data);
    out.print("cluster");
  }
  // Modes 4 to 6 are Blackwell's other atomicities of the 128-byte swizzle.
  for (int mode = 0; mode <= (architecture() == 100 ? 6 : 3); ++mode) {
    const uint32_t columns = mode == 1 ? 16 : mode == 2 ? 32 : 64;
    const MapArguments swizzled = MAP_WITH(map.swizzle = mode, map.box[0] = columns);
    const std::string name = "swizzle-" + std::to_string(mode);
    load(name, swizzled, {0, 1, 0, 16 * columns});
    load(name + "-at-line-3", swizzled, {0, 1, 0, 16 * columns, 96});
    if (mode <= 3) store(name, swizzled, {16, 4, 1}, false);
  }
  load("zero-fill", {}, {16, -1, 2});
  load("nan-fill", MAP_WITH(map.fills_nan = true), {-8, 4, -1});
  load("element-strides", MAP_WITH(map.steps[1] = 2), {0, 1, 0, 512});
  load("im2col", MAP_WITH(map.pixels = 8, map.lower[0] = map.upper[0] = -1), {0, 2, 0, 1024, 0, 2});
  load("im2col-strided", MAP_WITH(map.pixels = 8, map.steps[1] = 2, map.lower[0] = map.upper[0] = -1, map.swizzle = 3),
       {16, 1, 1, 1024, 0, 1});
  const auto of_floats = [](CUtensorMapDataType type) {
    return MAP_WITH(map.type = type, map.sizes[0] = 36, map.box[0] = 32);
  };
  store("add-half", {}, {16, 4, 1}, true);
  store("add-float", of_floats(CU_TENSOR_MAP_DATA_TYPE_FLOAT32), {8, 4, 1}, true);
  load("tf32", of_floats(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32));
  load("tf32-ftz", of_floats(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ));
  load("narrower-than-the-swizzle", MAP_WITH(map.swizzle = 3, map.box[0] = 16), {0, 0, 0, 256});
  store("ragged-edge", MAP_WITH(map.sizes[0] = 69), {16, 4, 1}, false);
  load("uneven-element-strides", MAP_WITH(map.steps[1] = 3), {0, 1, 0, 512});
  load("interleaved", MAP_WITH(map.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, map.sizes[0] = 10, map.box[0] = 8),
       {1, 1, 0});
  print_end();
}
