warpgauge_layer(engine
  FOLDERS checks cost findings instructions matrix memory numeric program run sample tcgen05 texture tma vector
  PUBLIC wg_ptx wg_model)
target_compile_options(wg_engine PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
# GCC notes that it has passed aligned structs in another way since 2011.
target_compile_options(wg_engine PRIVATE -Wno-psabi)

# One set of 32-lane handlers, compiled for each instruction set. They rely on the vectorizer, except under a
# sanitizer, whose checks stop it.
set(vectorize $<$<NOT:$<CONFIG:Sanitized>>:-O3> -fno-math-errno -fno-trapping-math)
set(avx2 ${vectorize})
set(avx512 ${vectorize})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND avx2 -march=x86-64-v3)
  list(APPEND avx512 -march=x86-64-v4 -mprefer-vector-width=512 -mtune=icelake-server)
endif()
set_source_files_properties(vector/portable.cpp PROPERTIES COMPILE_OPTIONS "${vectorize}")
set_source_files_properties(vector/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2}")
set_source_files_properties(vector/avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512}")

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt")
  add_subdirectory(cuda)
endif()
