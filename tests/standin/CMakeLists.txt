# A stand-in H100 at the boundary of NVIDIA's libraries. One file serves under both names, so they share their state.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(standin SHARED EXCLUDE_FROM_ALL ${sources})
target_link_libraries(standin PRIVATE cuda_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(standin PRIVATE -O0)
target_compile_definitions(standin PRIVATE ENGINE_DRIVER="${WARPGAUGE_ENGINE_DIR}/libcuda.so.1"
                                           RECORDINGS="${PROJECT_SOURCE_DIR}/tests/data/h100")
set(folder "${PROJECT_BINARY_DIR}/tests/h100")
set_target_properties(standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${folder}")
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK libcuda.so.1 "${folder}/libnvidia-ml.so.1" SYMBOLIC)
add_dependencies(tests standin)
