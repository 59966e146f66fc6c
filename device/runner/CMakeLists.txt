file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpgauge-runner ${sources})
compile_by_folder(warpgauge-runner)
target_link_libraries(warpgauge-runner PRIVATE wg_timing)
# A target needs only libc and a driver.
target_link_options(warpgauge-runner PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
set_target_properties(warpgauge-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${WARPGAUGE_LIB_DIR}")
