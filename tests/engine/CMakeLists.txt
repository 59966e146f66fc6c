find_package(ZLIB REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

warpgauge_tests(engine_tests wg_engine ZLIB::ZLIB "${MPFR_LIBRARY}")
target_compile_definitions(engine_tests PRIVATE "KERNEL_PTX_DIR=\"${CMAKE_CURRENT_BINARY_DIR}\"")

function(compile_kernels source output)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/kernels/${source}.cu")
  add_custom_command(OUTPUT ${output}.ptx DEPENDS "${source}"
    COMMAND "${WARPGAUGE_NVCC}" -ptx -std=c++17 ${ARGN} "${source}" -o ${output}.ptx)
  target_sources(engine_tests PRIVATE ${output}.ptx)
endfunction()

foreach(name execution faults)
  compile_kernels(${name} ${name} -arch=compute_80 -lineinfo)
  compile_kernels(${name} ${name}_debug -arch=compute_80 -G)
endforeach()
compile_kernels(counted counted -arch=compute_80 -lineinfo)
compile_kernels(libraries libraries -arch=compute_80 -lineinfo)
compile_kernels(libraries libraries_90 -arch=compute_90 -lineinfo)
