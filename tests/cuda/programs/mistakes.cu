// Makes one of the mistakes of tests/data/h100/errors.tsv, and prints CUDA's answers. Usage: mistakes NAME

#include <cuda.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

__device__ int table[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(64) narrow() {}
__global__ void store(int* target) { *target = 1; }
__global__ void trap() { __trap(); }
__global__ void check(int value) { assert(value); }
__global__ void wait_for(const volatile int* flag) {
  while (*flag == 0) continue;
}
__global__ void store_shared(int index, int* out) {
  __shared__ volatile int tile[32];
  tile[index] = 1;
  *out = tile[0];
}

namespace {

struct Answer {
  Answer(size_t value) : text(std::to_string(value)) {}
  Answer(cudaError_t status) : text(cudaGetErrorName(status)) {}
  Answer(CUresult status) {
    const char* name = "?";
    cuGetErrorName(status, &name);
    text = name;
  }

  std::string text;
};

/// Braces evaluate the answers from left to right: `show({a(), b()})`.
void show(std::initializer_list<Answer> answers) {
  for (const Answer& answer : answers) std::printf("\t%s", answer.text.c_str());
}

void after_launch() { show({cudaGetLastError(), cudaDeviceSynchronize(), cudaGetLastError(), cudaGetLastError()}); }

template <class... Arguments>
void launch(void (*kernel)(Arguments...), dim3 grid, dim3 block, size_t shared_bytes, Arguments... arguments) {
  kernel<<<grid, block, shared_bytes>>>(arguments...);
  after_launch();
}

int* allocate(size_t bytes = 400) {
  int* pointer = nullptr;
  cudaMalloc(&pointer, bytes);
  return pointer;
}

int* freed() {
  int* pointer = allocate();
  cudaFree(pointer);
  return pointer;
}

size_t pitch_of(size_t width) {
  void* pointer = nullptr;
  size_t pitch = 0;
  cudaMallocPitch(&pointer, &pitch, width, 2);
  return pitch;
}

cudaEvent_t new_event(unsigned flags = 0) {
  cudaEvent_t event;
  cudaEventCreateWithFlags(&event, flags);
  return event;
}

void during_capture(cudaError_t (*mistake)(cudaStream_t)) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  show({mistake(stream), cudaStreamEndCapture(stream, &graph)});
}

CUmodule module;

CUresult load(const std::string& version = "8.0", const std::string& target = "sm_80",
              const std::string& body = "ret;") {
  cudaFree(nullptr);
  const std::string text = ".version " + version + "\n.target " + target +
                           "\n.address_size 64\n.entry k(.param .u8 a, .param .u64 b) {" + body + "}";
  return cuModuleLoadData(&module, text.c_str());
}

CUfunction loaded_function() {
  CUfunction function;
  load();
  cuModuleGetFunction(&function, module, "k");
  return function;
}

CUresult driver_launch(int grid, int block, int shared_bytes) {
  long long zero = 0;
  void* arguments[] = {&zero, &zero};
  return cuLaunchKernel(loaded_function(), grid, 1, 1, block, 1, 1, shared_bytes, nullptr, arguments, nullptr);
}

constexpr auto opt_in = cudaFuncAttributeMaxDynamicSharedMemorySize;
constexpr auto to_device = cudaMemcpyHostToDevice;
constexpr auto to_host = cudaMemcpyDeviceToHost;
int host[256];
int* pointer = host;
CUdeviceptr address;
float milliseconds;

const std::map<std::string, void (*)()> mistakes = {
    {"block of 2048", [] { launch(nothing, 1, 2048, 0); }},
    {"block z of 65",
     [] {
       launch(nothing, 1, {1, 1, 65}, 0);
     }},
    {"grid of 0", [] { launch(nothing, 0, 32, 0); }},
    {"grid y of 65536",
     [] {
       launch(nothing, {1, 65536}, 1, 0);
     }},
    {"block past launch bounds", [] { launch(narrow, 1, 128, 0); }},
    {"shared 48 KiB + 1", [] { launch(nothing, 1, 32, 49153); }},
    {"shared 227 KiB, opted in",
     [] {
       cudaFuncSetAttribute(nothing, opt_in, 227 << 10);
       launch(nothing, 1, 32, 227 << 10);
     }},
    {"bad launch, then a good one",
     [] {
       nothing<<<0, 32>>>();
       launch(nothing, 1, 32, 0);
     }},
    {"store to null", [] { launch<int*>(store, 1, 1, 0, nullptr); }},
    {"store misaligned",
     [] { launch(store, 1, 1, 0, reinterpret_cast<int*>(reinterpret_cast<char*>(allocate()) + 1)); }},
    {"store 1 past 400 bytes", [] { launch(store, 1, 1, 0, allocate() + 100); }},
    {"store 1 MiB past 400 bytes", [] { launch(store, 1, 1, 0, allocate() + (1 << 18)); }},
    {"store after free, a neighbour live",
     [] {
       allocate();
       launch(store, 1, 1, 0, freed());
     }},
    {"shared store 1 past", [] { launch(store_shared, 1, 1, 0, 32, allocate()); }},
    {"shared store 1 MiB past", [] { launch(store_shared, 1, 1, 0, 1 << 18, allocate()); }},
    {"trap", [] { launch(trap, 1, 1, 0); }},
    {"assert", [] { launch(check, 1, 1, 0, 0); }},

    {"malloc after a fault",
     [] {
       store<<<1, 1>>>(nullptr);
       cudaDeviceSynchronize();
       show({cudaMalloc(&pointer, 4)});
     }},
    {"opt in to 228 KiB", [] { show({cudaFuncSetAttribute(nothing, opt_in, 228 << 10)}); }},
    {"malloc 0; the pointer",
     [] {
       show({cudaMalloc(&pointer, 0)});
       show({reinterpret_cast<size_t>(pointer)});
     }},
    {"malloc 1 PiB; peek; get; get",
     [] {
       show({cudaMalloc(&pointer, 1ULL << 50), cudaPeekAtLastError(), cudaGetLastError(), cudaGetLastError()});
     }},
    {"distance between two 1-byte mallocs",
     [] {
       pointer = allocate(1);
       show({(allocate(1) - pointer) * sizeof(int)});
     }},
    {"pitch of 100 and 513 bytes",
     [] {
       show({pitch_of(100), pitch_of(513)});
     }},
    {"free null; twice; interior; host",
     [] {
       show({cudaFree(nullptr), cudaFree(freed()), cudaFree(allocate() + 1), cudaFree(host)});
     }},
    {"copy 404 into 400; out of 400",
     [] {
       show({cudaMemcpy(allocate(), host, 404, to_device), cudaMemcpy(host, allocate(), 404, to_host)});
     }},
    {"copy in, named as out", [] { show({cudaMemcpy(allocate(), host, 400, to_host)}); }},
    {"copy 0 bytes to null; 4",
     [] {
       show({cudaMemcpy(nullptr, host, 0, to_device), cudaMemcpy(nullptr, host, 4, to_device)});
     }},
    {"memset 404 of 400", [] { show({cudaMemset(allocate(), 0, 404)}); }},
    {"symbol overrun; not a symbol",
     [] {
       show({cudaMemcpyToSymbol(table, host, 20), cudaMemcpyToSymbol(host, host, 4)});
     }},
    {"attributes of a host pointer; its type",
     [] {
       cudaPointerAttributes attributes;
       show({cudaPointerGetAttributes(&attributes, host)});
       show({static_cast<size_t>(attributes.type)});
     }},
    {"register twice",
     [] {
       void* page = std::aligned_alloc(4096, 4096);
       show({cudaHostRegister(page, 4096, 0), cudaHostRegister(page, 4096, 0)});
     }},
    {"device 99", [] { show({cudaSetDevice(99)}); }},
    {"unrecorded event: query; elapsed",
     [] {
       show({cudaEventQuery(new_event()), cudaEventElapsedTime(&milliseconds, new_event(), new_event())});
     }},
    {"elapsed with timing off",
     [] {
       cudaEvent_t event = new_event(cudaEventDisableTiming);
       cudaEventRecord(event);
       cudaDeviceSynchronize();
       show({cudaEventElapsedTime(&milliseconds, event, event)});
     }},
    {"busy: stream query; elapsed; last error",
     [] {
       cudaEvent_t event = new_event();
       cudaMallocHost(&pointer, sizeof(int));
       *pointer = 0;
       wait_for<<<1, 1>>>(pointer);
       cudaEventRecord(event);
       show({cudaStreamQuery(nullptr), cudaEventElapsedTime(&milliseconds, event, event), cudaGetLastError()});
       *pointer = 1;
     }},
    {"capture: sync; end", [] { during_capture(cudaStreamSynchronize); }},
    {"capture: malloc; end", [] { during_capture([](cudaStream_t) { return cudaMalloc(&pointer, 4); }); }},
    {"capture: launch on stream 0; end",
     [] {
       during_capture([](cudaStream_t) {
         nothing<<<1, 1>>>();
         return cudaGetLastError();
       });
     }},
    {"capture stream 0", [] { show({cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal)}); }},
    {"cooperative grid too large", [] { show({cudaLaunchCooperativeKernel(nothing, 100000, 1024, nullptr)}); }},

    {"before cuInit", [] { show({cuDeviceGetCount(host)}); }},
    {"no visible device",
     [] {
       setenv("CUDA_VISIBLE_DEVICES", "", 1);
       show({cuInit(0)});
     }},
    {"allocate with no context",
     [] {
       cuInit(0);
       show({cuMemAlloc(&address, 4)});
     }},
    {"allocate 0",
     [] {
       cudaFree(nullptr);
       show({cuMemAlloc(&address, 0)});
     }},
    {"PTX: good; bad; version 9.9; sm_100",
     [] {
       show({load(), load("8.0", "sm_80", "oops;"), load("9.9"), load("8.8", "sm_100")});
     }},
    {"not a module",
     [] {
       cudaFree(nullptr);
       show({cuModuleLoadData(&module, "hello")});
     }},
    {"no such kernel",
     [] {
       CUfunction function;
       load();
       show({cuModuleGetFunction(&function, module, "other")});
     }},
    {"parameter 1: offset, size; parameter 2",
     [] {
       CUfunction function = loaded_function();
       size_t offset = 0, size = 0;
       cuFuncGetParamInfo(function, 1, &offset, &size);
       show({offset, size, cuFuncGetParamInfo(function, 2, &offset, &size)});
     }},
    {"launch: good; block 2048; grid 0; shared 49153",
     [] {
       show({driver_launch(1, 32, 0), driver_launch(1, 2048, 0), driver_launch(0, 32, 0), driver_launch(1, 32, 49153)});
     }},
};

}  // namespace

int main(int, char** argv) { mistakes.at(argv[1])(); }
