# What reads clients' bytes stands apart, so that its fuzzer needs none of the operations.
file(GLOB readers CONFIGURE_DEPENDS read/*.cpp)
add_library(wg_mcp_read STATIC ${readers})
compile_by_folder(wg_mcp_read)
target_compile_options(wg_mcp_read PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(wg_mcp_read PUBLIC wg_base)

warpgauge_layer(mcp NO_HOT_LOOPS FOLDERS call PUBLIC wg_ops PRIVATE wg_mcp_read wg_advice wg_analyzers wg_store)
