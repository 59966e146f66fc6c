# The timing code that the runner and the GPUCI sections of programs share.
warpgauge_layer(timing PUBLIC wg_protocol wg_stats cuda_headers ${CMAKE_DL_LIBS})
