#pragma once

// What the programs share that print whole outputs, for the CPU engine and a GPU to agree on.

#include <string>
#include <vector>

#include "async_ptx.cuh"  // From examples/.

/// The same words on every machine.
inline std::vector<uint32_t> random_words(size_t count, uint64_t seed) {
  std::vector<uint32_t> words(count);
  for (uint32_t& word : words) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    word = seed >> 32;
  }
  return words;
}

class DeviceWords {
 public:
  explicit DeviceWords(const std::vector<uint32_t>& words) : count_(words.size()) {
    cudaMalloc(&data, 4 * count_);
    cudaMemcpy(data, words.data(), 4 * count_, cudaMemcpyHostToDevice);
  }
  explicit DeviceWords(size_t count) : DeviceWords(std::vector<uint32_t>(count)) {}
  DeviceWords(const DeviceWords&) = delete;
  ~DeviceWords() { cudaFree(data); }

  /// Prints every word, or the error that a kernel has ended with. The line is flushed, since the next kernel may hang.
  void print(const std::string& name) const {
    std::vector<uint32_t> words(count_);
    const cudaError_t error = cudaMemcpy(words.data(), data, 4 * count_, cudaMemcpyDeviceToHost);
    std::printf("output %s %s", name.c_str(), cudaGetErrorName(error));
    for (size_t i = 0; i < count_ && error == cudaSuccess; ++i) std::printf(" %x", words[i]);
    std::puts("");
    std::fflush(stdout);
  }

  uint32_t* data = nullptr;

 private:
  size_t count_;
};

/// 90 for compute capability 9.0.
inline int architecture() {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  return 10 * properties.major + properties.minor;
}

inline void print_end() { std::printf("output end %s\n", cudaGetErrorName(cudaDeviceSynchronize())); }
