# The libraries that stand in for NVIDIA's. All their state is in libwarpgauge_engine.so, which they share.

include(exports.cmake)
add_custom_target(engine_libraries ALL)

# Static, so that the folder of libraries can be copied to a machine that has neither.
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
add_library(wg_fatbin STATIC image/cubin.cpp image/fatbin.cpp)
target_link_libraries(wg_fatbin PUBLIC wg_base PRIVATE "${ZSTD_ARCHIVE}" "${LZ4_ARCHIVE}")

# None of this code is hot, and there is much of it.
add_compile_options($<$<CONFIG:Release>:-O1>)
# A call is known by its frame on the stack.
add_compile_options($<$<NOT:$<CONFIG:Release>>:-fno-optimize-sibling-calls>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp)
add_library(warpgauge_engine SHARED ${sources})
compile_by_folder(warpgauge_engine)
# The subfolders of core/ read the same large headers, so they are compiled as one unit.
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP core)
target_link_libraries(warpgauge_engine PUBLIC cuda_headers PRIVATE wg_engine wg_fatbin ${CMAKE_DL_LIBS})
target_include_directories(warpgauge_engine PUBLIC "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_BINARY_DIR}")
# Never unloaded, since its threads run until the process ends.
target_link_options(warpgauge_engine PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/core/exports.map"
  LINKER:-Bsymbolic LINKER:--as-needed LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit)
set_target_properties(warpgauge_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${WARPGAUGE_ENGINE_DIR}")

# Sets OUTPUT to the entry points for programs that have a default stream per thread.
function(per_thread_entry_points output header macro)
  names_in_header(copies ${header} "${macro}_PTDS.(cu[A-Za-z0-9_]+)")
  names_in_header(others ${header} "${macro}_PTSZ.(cu[A-Za-z0-9_]+)")
  
  list(APPEND others ${ARGN})
  list(TRANSFORM copies REPLACE "(.+)" "\\1_ptds=\\1")
  list(TRANSFORM others REPLACE "(.+)" "\\1_ptsz=\\1")
  set(${output} ${copies} ${others} PARENT_SCOPE)
endfunction()

# libcuda.so.1

write_status_names(driver_status_names CUresult cuda.h "\n *(CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+) *=")
names_in_header(declared cuda.h "CUDAAPI +(cu[A-Za-z0-9_]+)")
names_in_header(renamed cuda.h "#define +cu[A-Za-z0-9]+ +[_A-Z(]*(cu[A-Za-z0-9_]+)")
names_in_header(graphics cudaGL.h "CUDAAPI +(cu[A-Za-z0-9_]+)")
per_thread_entry_points(per_thread cuda.h __CUDA_API)
set(aliases "")
foreach(name IN ITEMS cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuDeviceGetUuid cuDevicePrimaryCtxRelease
    cuDevicePrimaryCtxReset cuDevicePrimaryCtxSetFlags cuEventDestroy cuEventElapsedTime cuStreamDestroy)
  list(APPEND aliases ${name}=${name}_v2)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
substitute_library(wg_libcuda cuda 1 SOURCES ${sources} LINK wg_fatbin ${CMAKE_DL_LIBS} EXPORTS cu* warpgauge[A-Z]*
  FUNCTIONS ${declared} ${renamed} ${graphics} cuProfilerInitialize cuProfilerStart cuProfilerStop ALIASES ${aliases}
  PER_THREAD ${per_thread})

# libcudart.so.13 and libcudart.so.12

write_status_names(runtime_status_names cudaError_t driver_types.h "\n *(cudaSuccess|cudaError[A-Z][A-Za-z0-9]+) *=")
set(functions __cudaGetProcAddress __cudaRegisterHostVar __cudaRegisterUnifiedTable)
foreach(header IN ITEMS cuda_runtime_api.h cuda_gl_interop.h cuda_egl_interop.h cuda_vdpau_interop.h)
  names_in_header(declared ${header} "CUDARTAPI +(cuda[A-Za-z0-9_]+)")
  list(APPEND functions ${declared})
endforeach()
list(FILTER functions EXCLUDE REGEX "_pt(sz|ds)$")
file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER sources EXCLUDE REGEX "abi1[23].cpp$")
add_library(wg_libcudart_common OBJECT ${sources})
compile_by_folder(wg_libcudart_common)
target_link_libraries(wg_libcudart_common PRIVATE cuda_headers)
target_include_directories(wg_libcudart_common PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_BINARY_DIR}")

set(aliases cudaStreamGetCaptureInfo=cudaStreamGetCaptureInfo_v3)
foreach(name IN ITEMS cudaGraphAddDependencies cudaGraphAddNode cudaGraphGetEdges cudaGraphNodeGetDependencies
    cudaGraphNodeGetDependentNodes cudaGraphRemoveDependencies cudaMemAdvise cudaMemPrefetchAsync
    cudaStreamUpdateCaptureDependencies)
  list(APPEND aliases ${name}=${name}_v2)
endforeach()
per_thread_entry_points(per_thread cuda_runtime_api.h __CUDART_API __cudaLaunchKernel)
substitute_library(wg_libcudart13 cudart 13 VERSIONED SOURCES runtime/abi13.cpp LINK wg_libcudart_common
  EXPORTS cuda* __cuda* FUNCTIONS ${functions} ALIASES ${aliases} PER_THREAD ${per_thread})

per_thread_entry_points(per_thread cuda_runtime_api.h __CUDART_API __cudaLaunchKernel cudaMemPrefetchAsync_v2
  cudaSignalExternalSemaphoresAsync_v2 cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3
  cudaStreamUpdateCaptureDependencies_v2 cudaWaitExternalSemaphoresAsync_v2)
substitute_library(wg_libcudart12 cudart 12 VERSIONED SOURCES runtime/abi12.cpp LINK wg_libcudart_common
  EXPORTS cuda* __cuda*
  FUNCTIONS ${functions} cudaLaunchCooperativeKernelMultiDevice cudaSetDoubleForDevice cudaSetDoubleForHost
    cudaSignalExternalSemaphoresAsync_v2 cudaWaitExternalSemaphoresAsync_v2
  PER_THREAD ${per_thread}
  ALIASES cudaEventElapsedTime_v2=cudaEventElapsedTime cudaThreadExit=cudaDeviceReset
    cudaThreadGetCacheConfig=cudaDeviceGetCacheConfig cudaThreadGetLimit=cudaDeviceGetLimit
    cudaThreadSetCacheConfig=cudaDeviceSetCacheConfig cudaThreadSetLimit=cudaDeviceSetLimit
    cudaThreadSynchronize=cudaDeviceSynchronize)

# The math libraries and NVRTC, each under the sonames that it has in CUDA 12 and in CUDA 13.

file(GLOB sources CONFIGURE_DEPENDS math/*.cpp)
add_library(wg_math STATIC ${sources})
target_link_libraries(wg_math PUBLIC cuda_headers ${CMAKE_DL_LIBS})
target_include_directories(wg_math PUBLIC "${PROJECT_SOURCE_DIR}/src")

# Makes libNAME.so.MAJOR from the sources in FOLDER, for each of MAJORS. Other arguments are substitute_library's.
function(substitute_from_folder folder name)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "" "MAJORS;EXPORTS;FUNCTIONS;ALIASES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(wg_lib${folder}_common OBJECT ${sources})
  compile_by_folder(wg_lib${folder}_common)
  target_link_libraries(wg_lib${folder}_common PRIVATE wg_math)
  foreach(major IN LISTS library_MAJORS)
    substitute_library(wg_lib${folder}${major} ${name} ${major} VERSIONED
      LINK wg_lib${folder}_common wg_math ${library_LINK}
      EXPORTS ${library_EXPORTS} FUNCTIONS ${library_FUNCTIONS} ALIASES ${library_ALIASES})
  endforeach()
endfunction()

include(cublas/functions.cmake)
substitute_from_folder(cublas cublas MAJORS 12 13 EXPORTS cublas* FUNCTIONS ${cublas_functions}
  ALIASES cublasGetStatusString=cublasGetStatusName)

include(cublaslt/functions.cmake)
substitute_from_folder(cublaslt cublasLt MAJORS 12 13 EXPORTS cublasLt* FUNCTIONS ${cublaslt_functions}
  ALIASES cublasLtGetStatusString=cublasLtGetStatusName)

# As with NVIDIA's, a handle of cuBLAS also finds the functions of cuBLASLt. That library is named by its path, because
# its soname would match NVIDIA's own, which PyTorch loads when it is imported.
foreach(major IN ITEMS 12 13)
  # CMake would mangle the dollar sign in a link option, so the linker reads it from a file.
  set(options "${CMAKE_CURRENT_BINARY_DIR}/cublas${major}.options")
  file(CONFIGURE OUTPUT "${options}" @ONLY CONTENT "--auxiliary=$ORIGIN/libcublasLt.so.${major}\n")
  target_link_options(wg_libcublas${major} PRIVATE "LINKER:@${options}")
endforeach()

include(cufft/functions.cmake)
substitute_from_folder(cufft cufft MAJORS 11 12 EXPORTS cufft* FUNCTIONS ${cufft_functions})
find_path(KISSFFT_INCLUDE kissfft/kissfft.hh REQUIRED)
target_include_directories(wg_libcufft_common SYSTEM PRIVATE "${KISSFFT_INCLUDE}")
# Unlike the rest of this folder, the transforms are hot loops.
target_compile_options(wg_libcufft_common PRIVATE $<$<CONFIG:Release>:-O2>)

substitute_from_folder(curand curand MAJORS 10 EXPORTS curand*
  FUNCTIONS curandCreatePoissonDistribution curandDestroyDistribution)

substitute_from_folder(nvrtc nvrtc MAJORS 12 13 EXPORTS nvrtc* LINK wg_fatbin)

add_subdirectory(adapter)
