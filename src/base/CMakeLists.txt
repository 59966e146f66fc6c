# fmt is compiled in, so that the engine's libraries can be copied to a machine that does not have it.
warpgauge_layer(base PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
target_include_directories(wg_base SYSTEM PRIVATE "${XXHASH_INCLUDE}")
target_compile_definitions(wg_base PUBLIC WARPGAUGE_VERSION="${PROJECT_VERSION}")

find_package(yaml-cpp REQUIRED)
target_link_libraries(wg_base PRIVATE yaml-cpp)
