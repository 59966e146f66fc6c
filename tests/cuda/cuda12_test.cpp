// libcudart.so.12 where it differs from 13. Offsets and sizes are those of CUDA 12.8's headers.

#include <dlfcn.h>
#include <driver_types.h>
#include <gtest/gtest.h>

#include <array>

namespace {

template <class... Arguments>
cudaError_t call12(const char* name, Arguments... arguments) {
  static void* const library = dlopen(ENGINE_DIR "/libcudart.so.12", RTLD_NOW);
  void* function = library != nullptr ? dlvsym(library, name, "libcudart.so.12") : nullptr;
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<cudaError_t (*)(Arguments...)>(function)(arguments...);
}

/// Room for a struct, filled so that a write past its end shows.
struct Bytes {
  static constexpr int untouched = -1;

  Bytes() { words.fill(untouched); }
  [[nodiscard]] int at(std::size_t offset) const { return words.at(offset / sizeof(int)); }

  alignas(8) std::array<int, 300> words;
};

TEST(Cuda12, DevicePropertiesHaveTheOldLayout) {
  Bytes properties;
  ASSERT_EQ(call12("cudaGetDeviceProperties_v2", &properties, 0), cudaSuccess);
  EXPECT_EQ(properties.at(348), 1980000) << "clockRate";
  EXPECT_EQ(properties.at(360), 9) << "major";
  EXPECT_EQ(properties.at(388), 132) << "multiProcessorCount";
  EXPECT_EQ(properties.at(608), 2619000) << "memoryClockRate";
  EXPECT_EQ(properties.at(696), 227 * 1024) << "sharedMemPerBlockOptin";
  EXPECT_EQ(properties.at(1028), 0);
  EXPECT_EQ(properties.at(1032), Bytes::untouched);
}

TEST(Cuda12, ManagedMemoryTakesADeviceNumber) {
  void* pointer = nullptr;
  Bytes attributes;
  ASSERT_EQ(call12("cudaMallocManaged", &pointer, std::size_t{64}, cudaMemAttachGlobal), cudaSuccess);
  EXPECT_EQ(call12("cudaMemPrefetchAsync_ptsz", pointer, std::size_t{64}, 0, nullptr), cudaSuccess);
  EXPECT_EQ(call12("cudaMemAdvise", pointer, std::size_t{65}, cudaMemAdviseSetReadMostly, 0), cudaErrorInvalidValue);
  EXPECT_EQ(call12("cudaPointerGetAttributes", &attributes, pointer), cudaSuccess);
  EXPECT_EQ(attributes.at(0), cudaMemoryTypeManaged);
  EXPECT_EQ(attributes.at(24), Bytes::untouched);
  EXPECT_EQ(call12("cudaFree", pointer), cudaSuccess);
}

TEST(Cuda12, GraphEdgesHaveNoData) {
  cudaGraph_t graph = nullptr;
  std::array<cudaGraphNode_t, 2> nodes{};
  ASSERT_EQ(call12("cudaGraphCreate", &graph, 0), cudaSuccess);
  for (cudaGraphNode_t& node : nodes) {
    ASSERT_EQ(call12("cudaGraphAddEmptyNode", &node, graph, nullptr, std::size_t{0}), cudaSuccess);
  }
  ASSERT_EQ(call12("cudaGraphAddDependencies", graph, &nodes[1], &nodes[0], std::size_t{1}), cudaSuccess);
  cudaGraphNode_t from = nullptr, to = nullptr;
  std::size_t count = 1;
  ASSERT_EQ(call12("cudaGraphGetEdges", graph, &from, &to, &count), cudaSuccess);
  EXPECT_EQ(from, nodes[1]);
  EXPECT_EQ(to, nodes[0]);
}

}  // namespace
