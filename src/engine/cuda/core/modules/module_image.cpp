#include "engine/cuda/core/modules/module_image.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/files.hpp"
#include "base/replacing.hpp"
#include "engine/cuda/core/device.hpp"
#include "engine/cuda/core/reporting/reporter.hpp"
#include "engine/cuda/image/cubin.hpp"
#include "engine/cuda/image/fatbin.hpp"

namespace warpgauge::cuda {
namespace {

constexpr std::string_view bundle_start = "warpgauge bundle\n";
constexpr char bundle_separator = '\x1e';
constexpr std::string_view newest_ptx_version = "9.4";

/// Every opcode of PTX, implemented by the engine or not, between spaces.
constexpr std::string_view opcodes =
    " abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev brkpt brx call "
    "clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta discard div dp2a dp4a elect ex2 exit fence "
    "fma fns getctarank griddepcontrol isspacep istypep ld ldmatrix ldu lg2 lop3 mad mad24 madc mapa match max "
    "mbarrier membar min mma mov movmatrix mul mul24 multimem nanosleep neg not or pmevent popc prefetch prefetchu "
    "prmt rcp red redux rem ret rsqrt sad selp set setmaxnreg setp shf shfl shl shr sin slct sqrt st stackrestore "
    "stacksave stmatrix sub subc suld suq sured sust szext tanh tcgen05 tensormap testp tex tld4 trap txq vabsdiff "
    "vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset vset2 "
    "vset4 vshl vshr vsub vsub2 vsub4 wgmma wmma xor ";

[[noreturn]] void reject(const std::string& message, const std::string& hint, cudaError_t status, Place place = {}) {
  report({.kind = FindingKind::unsupported, .message = message, .place = std::move(place), .hint = hint});
  throw ApiFailure{status};
}

/// `built_for` is the oldest architecture that some PTX was built for, or 0 if there is no PTX.
std::string hint_for_other_gpu(int built_for) {
  const GpuModel& gpu = modelled_gpu();
  if (built_for > gpu.architecture) {
    return "build it for compute_" + std::to_string(gpu.architecture) + ", or model a newer GPU with --gpu " +
           gpu_model_for(built_for).name;
  }
  return gpu.architecture >= 80 ? rebuild_hint
                                : replaced(rebuild_hint, "compute_80", "compute_" + std::to_string(gpu.architecture));
}

std::vector<FatbinEntry> entries_of(const char* fatbin, std::optional<std::size_t> size = std::nullopt) {
  return read_fatbin({fatbin, size ? *size : fatbin_size({fatbin, fatbin_header_bytes})});
}

std::optional<PtxPart> chosen_ptx(const std::vector<FatbinEntry>& entries) {
  const auto chosen = choose_ptx(entries, modelled_gpu().architecture);
  if (!chosen) return std::nullopt;
  std::string text = unpack(*chosen);
  return PtxPart{std::move(text), std::string(chosen->ptxas_options)};
}

/// The engine does not run machine code, so damage to it only means that ptxas is asked instead.
std::map<std::string, RegisterUse> registers_in_fatbin(const char* fatbin, std::optional<std::size_t> size) try {
  const auto chosen = choose_machine_code(entries_of(fatbin, size), modelled_gpu().architecture);
  return register_counts_in(chosen ? unpack(*chosen) : "");
} catch (const Error&) {
  return {};
}

std::optional<DeviceCode> code_of_cubin(const char* cubin, std::optional<std::size_t> size) {
  std::optional<std::string> ptx = embedded_ptx(cubin, size);
  if (!ptx) return std::nullopt;
  DeviceCode code{.registers = register_counts_in(cubin, size)};
  code.parts.push_back({std::move(*ptx)});
  return code;
}

DeviceCode code_of_fatbin(const char* fatbin, std::optional<std::size_t> size = std::nullopt) {
  const std::vector<FatbinEntry> entries = entries_of(fatbin, size);
  if (std::optional<PtxPart> part = chosen_ptx(entries)) {
    DeviceCode code{.registers = registers_in_fatbin(fatbin, size)};
    code.parts.push_back(std::move(*part));
    return code;
  }
  if (const auto machine_code = choose_machine_code(entries, modelled_gpu().architecture)) {
    const std::string cubin = unpack(*machine_code);
    if (std::optional<DeviceCode> code = code_of_cubin(cubin.data(), cubin.size())) return std::move(*code);
  }
  std::string contents;
  int oldest_ptx = 0;
  for (const FatbinEntry& entry : entries) {
    contents += contents.empty() ? "only " : ", ";
    contents += (entry.is_ptx ? "compute_" : "sm_") + std::to_string(entry.architecture);
    const auto architecture = static_cast<int>(entry.architecture);
    if (entry.is_ptx && (oldest_ptx == 0 || architecture < oldest_ptx)) oldest_ptx = architecture;
  }
  reject("as the " + std::string(modelled_gpu().name) + ", the CPU engine runs PTX for compute_" +
             std::to_string(modelled_gpu().architecture) + " or older, and this device code holds " +
             (contents.empty() ? "nothing" : contents),
         hint_for_other_gpu(oldest_ptx), cudaErrorNoKernelImageForDevice);
}

/// The objects of a program built with -rdc. NVIDIA's device runtime is among them, and ours takes its place.
DeviceCode code_of_linked(const FatbinWrapper& wrapper) {
  DeviceCode code;
  for (const char* const* fatbin = wrapper.linked_fatbins; *fatbin != nullptr; ++fatbin) {
    std::optional<PtxPart> part = chosen_ptx(entries_of(*fatbin));
    if (part && part->text.find("cnpSetLastError") == std::string::npos) code.parts.push_back(std::move(*part));
  }
  if (code.parts.empty() && *wrapper.linked_fatbins != nullptr) code = code_of_fatbin(*wrapper.linked_fatbins);
  // Only the linked machine code counts the registers of the functions that a kernel calls.
  if (wrapper.fatbin != nullptr) code.registers = registers_in_fatbin(wrapper.fatbin, std::nullopt);
  return code;
}

DeviceCode code_of_texts(std::vector<std::string> texts) {
  DeviceCode code;
  for (std::string& text : texts) code.parts.push_back({std::move(text)});
  return code;
}

std::vector<std::string> split_bundle(std::string_view bundled) {
  std::vector<std::string> texts;
  for (std::size_t end = 0; (end = bundled.find(bundle_separator)) != std::string_view::npos;) {
    texts.emplace_back(bundled.substr(0, end));
    bundled.remove_prefix(end + 1);
  }
  return texts;
}

}  // namespace

void reject_image(const Error& error, cudaError_t status) {
  reject("the device code cannot be read: " + error.message(), error.hint(), status, error.place());
}

DeviceCode code_of_image(const void* image, std::optional<std::size_t> size) {
  const char* bytes = &required(static_cast<const char*>(image));
  // No magic number holds a zero byte, so each is a prefix of this.
  const std::string_view text(bytes, size ? strnlen(bytes, *size) : std::strlen(bytes));
  try {
    if (starts_as_fatbin(text)) return code_of_fatbin(bytes, size);
    if (const FatbinWrapper* wrapper = size ? nullptr : as_wrapper(image)) {
      return wrapper->is_linked() ? code_of_linked(*wrapper) : code_of_fatbin(wrapper->fatbin);
    }
  } catch (const Error& error) {
    reject_image(error, cudaErrorInvalidKernelImage);
  }
  if (text.starts_with("\177ELF")) {
    if (std::optional<DeviceCode> code = code_of_cubin(bytes, size)) return std::move(*code);
    reject("the CPU engine runs PTX, and this module is a cubin that holds only machine code",
           "load the PTX instead, or run nvcc under `warpgauge exec`; what nvJitLink links needs a GPU target",
           cudaErrorNoKernelImageForDevice);
  }
  if (text.starts_with(bundle_start)) return code_of_texts(split_bundle(text.substr(bundle_start.size())));
  if (text.find(".version") == std::string_view::npos) {
    reject("the module is neither PTX nor a fatbin", "pass what nvcc -ptx or nvcc -fatbin wrote",
           cudaErrorInvalidKernelImage);
  }
  return code_of_texts({std::string(text)});
}

DeviceCode code_of_file(const char* path) {
  std::error_code no_file;
  const std::uintmax_t bytes = fs::file_size(&required(path), no_file);
  require(!no_file && access(path, R_OK) == 0, cudaErrorFileNotFound);
  if (bytes > 1 << 30)
    reject("the module is over the limit of 1 GiB", "check that it is the file you meant", cudaErrorInvalidKernelImage);
  const std::string image = read_file(path);
  return code_of_image(image.c_str(), image.size());
}

std::string bundle(const std::vector<std::string>& texts) {
  std::string bundled(bundle_start);
  for (const std::string& text : texts) bundled += text + bundle_separator;
  return bundled;
}

void check_as_driver(const ptx::Module& module) {
  if (std::pair(module.version.size(), std::string_view(module.version)) >
      std::pair(newest_ptx_version.size(), newest_ptx_version)) {
    reject("the PTX is of version " + module.version + ", and the CPU engine reads up to " +
               std::string(newest_ptx_version),
           "build it with CUDA 12 or 13", cudaErrorUnsupportedPtxVersion);
  }
  if (const GpuModel& gpu = modelled_gpu(); module.architecture() > gpu.architecture) {
    reject("the PTX is for " + module.target + ", and the " + gpu.name + " that the CPU engine models is an sm_" +
               std::to_string(gpu.architecture),
           hint_for_other_gpu(module.architecture()), cudaErrorInvalidPtx);
  }
  for (const ptx::Function& function : module.functions) {
    for (const ptx::Instruction& instruction : function.body) {
      if (opcodes.find(' ' + instruction.opcode + ' ') != std::string_view::npos) continue;
      const Place place = ptx::user_place(module, function, instruction);
      reject(instruction.form() + " is not a PTX instruction", {}, cudaErrorInvalidPtx,
             place.line != 0 ? place : Place{"<ptx>", instruction.ptx_line});
    }
  }
}

}  // namespace warpgauge::cuda
