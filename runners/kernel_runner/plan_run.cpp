#include "kernel_runner/plan_run.hpp"

#include <deque>
#include <fstream>
#include <functional>
#include <set>
#include <sstream>

#include "kernel_runner/timed_case.hpp"
#include "protocol/fill.hpp"
#include "timing/stopwatch.hpp"

namespace warpgauge::device {
namespace {

using protocol::Record;

class PlanRun {
 public:
  explicit PlanRun(const std::string& folder) : folder_(folder + "/") {}

  void run() {
    try {
      plan_ = protocol::parse_plan(read(protocol::plan_file));
      load();
      for (; case_ < plan_.cases.size() && !plan_.cases[case_].timing; ++case_) check_case();
      if (case_ < plan_.cases.size()) time_other_cases();
      report(Record("done"));
    } catch (const DriverError& error) {
      report(Record("error").set("stage", stage_).set("message", error.what()).set_number("status", error.status));
    }
  }

 private:
  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream content;
    if (!(content << std::ifstream(folder_ + name, std::ios::binary).rdbuf())) {
      throw std::runtime_error("cannot read " + folder_ + name);
    }
    return content.str();
  }

  void report(Record record) const { record.set_number("case", case_).append_to(folder_ + protocol::report_file); }

  void load() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    DRIVER(cuInit)(0);
    DRIVER(cuDeviceGet)(&device, 0);
    DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
    DRIVER(cuCtxSetCurrent)(context);
    DRIVER(cuStreamCreate)(&stream_, CU_STREAM_DEFAULT);
    stage_ = "load";
    for (const protocol::Kernel& kernel : plan_.kernels) {
      CUmodule module = nullptr;
      DRIVER(cuModuleLoadData)(&module, images_.emplace_back(read(protocol::module_file(kernels_.size()))).c_str());
      DRIVER(cuModuleGetFunction)(&kernels_.emplace_back(), module, kernel.symbol.c_str());
    }
  }

  void report_resources(const protocol::Case& shape) const {
    int registers = 0, blocks = 0;
    const int threads = static_cast<int>(shape.block[0] * shape.block[1] * shape.block[2]);
    DRIVER(cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernels_[shape.kernel]);
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernels_[shape.kernel], threads, shape.shared_bytes);
    const double most_threads = device_attribute(current_device(), CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    const int lanes = wave_size(current_device()), resident_threads = blocks * ((threads + lanes - 1) / lanes * lanes);
    report(Record("resources")
               .set_number("registers", registers)
               .set_number("occupancy", resident_threads / most_threads));
  }

  Workload prepare(const protocol::Case& shape, BufferPool& pool) {
    stage_ = "allocate";
    Workload workload{shape, kernels_.at(shape.kernel), plan_.kernels[shape.kernel].cooperative, stream_, {}};
    for (const protocol::BufferPlan& buffer : shape.buffers) workload.buffers.push_back(&pool.working(buffer, 0));
    stage_ = "launch";
    if (shape.shared_bytes != 0) {
      DRIVER(cuFuncSetAttribute)(workload.kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shape.shared_bytes);
    }
    set_cluster_size(workload.kernel, shape.cluster);
    return workload;
  }

  /// A function's attributes apply to every kind of launch. They are refused for a kernel with __cluster_dims__, whose
  /// own size then applies.
  void set_cluster_size(CUfunction kernel, const std::array<std::uint32_t, 3>& size) {
    if (size[0] * size[1] * size[2] > 1) clustered_.insert(kernel);
    if (clustered_.count(kernel) == 0) return;
    const auto set = [&](int attribute, std::uint32_t value) {
      static_cast<void>(
          DRIVER(cuFuncSetAttribute).attempt(kernel, static_cast<CUfunction_attribute>(attribute), value));
    };
    set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    for (int axis = 0; axis < 3; ++axis) set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis, size[axis]);
  }

  void time_other_cases() {
    report(Record("case"));
    BufferPool pool(plan_.guards);
    const std::size_t first = case_;
    std::vector<Workload> workloads;
    for (std::size_t i = first; i < plan_.cases.size(); ++i) workloads.push_back(prepare(plan_.cases[i], pool));
    const std::vector<TimedCase> timed = time_cases(workloads, pool);
    for (std::size_t i = 0; i < timed.size(); ++i) {
      case_ = first + i;
      const auto& [timing, checked] = timed[i];
      if (checked) report_snapshot(workloads[i], *checked);

      report(timing);
      report_resources(workloads[i].shape);
    }
  }

  void check_case() {
    report(Record("case"));
    const protocol::Case& shape = plan_.cases[case_];
    BufferPool pool(plan_.guards);
    const Workload workload = prepare(shape, pool);
    if (plan_.is_sampled) return launch_sample(workload);
    for (std::size_t launch = 0; launch < shape.inputs.size(); ++launch) {
      // Only a hash of each input is kept, so that one buffer at a time is in the host's memory.
      std::vector<std::size_t> hashes;
      for (const protocol::BufferPlan& buffer : shape.buffers) {
        const std::string initial = initial_content(buffer, shape.inputs[launch]);
        workload.buffers[hashes.size()]->upload(initial);
        hashes.push_back(std::hash<std::string>()(initial));
      }
      workload.launch(workload.addresses());
      DRIVER(cuCtxSynchronize)();
      report_launch(workload, launch, shape.inputs[launch], [&](std::size_t i) {
        std::string content = workload.buffers[i]->download();
        return std::hash<std::string>()(content) == hashes[i] ? std::nullopt : std::optional(std::move(content));
      });
    }
  }

  static void launch_sample(const Workload& workload) {
    std::deque<protocol::LazyContent> contents;
    for (const protocol::BufferPlan& buffer : workload.shape.buffers) {
      const CUdeviceptr address = workload.buffers[contents.size()]->address();
      fill_on_access(address, contents.emplace_back(buffer, workload.shape.inputs.at(0)));
    }
    workload.launch(workload.addresses());
    DRIVER(cuCtxSynchronize)();
  }

  void report_snapshot(const Workload& workload, const Snapshot& snapshot) const {
    report_launch(workload, 0, snapshot.inputs, [&](std::size_t i) {
      const bool is_unchanged = snapshot.contents[i] == initial_content(workload.shape.buffers[i], snapshot.inputs);
      return is_unchanged ? std::nullopt : std::optional(snapshot.contents[i]);
    });
  }

  /// `output_of` returns a buffer's content if the launch changed it.
  void report_launch(const Workload& workload, std::size_t launch, const protocol::Inputs& inputs,
                     const std::function<std::optional<std::string>(std::size_t)>& output_of) const {
    std::vector<double> changed;
    for (std::size_t i = 0; i < workload.buffers.size(); ++i) {
      if (const auto offset = workload.buffers[i]->damaged_guard()) {
        report(Record("guard").set_number("buffer", i).set_number("offset", *offset));
      }
      const std::optional<std::string> output = output_of(i);
      if (!output) continue;
      changed.push_back(i);
      const std::string path = folder_ + protocol::output_file(case_, launch, i);
      if (!(std::ofstream(path, std::ios::binary) << *output << std::flush)) {
        throw std::runtime_error("cannot write " + path);
      }
    }
    report(inputs_record("launch", inputs).set_number("index", launch).set_numbers("changed", changed));
  }

  std::string folder_;
  protocol::Plan plan_;
  std::deque<std::string> images_;  ///< Kept alive, because HIP may read an image again after loading it.
  std::size_t case_ = 0;
  const char* stage_ = "start";
  CUstream stream_ = nullptr;
  std::vector<CUfunction> kernels_;
  std::set<CUfunction> clustered_;  ///< The kernels that some case has launched in clusters.
};

}  // namespace

void run_plan(const std::string& folder) { PlanRun(folder).run(); }

}  // namespace warpgauge::device
