warpgauge_layer(profile FOLDERS collect tools PUBLIC wg_model wg_target PRIVATE wg_ptx ${CMAKE_DL_LIBS})
target_compile_options(wg_profile PRIVATE $<$<CONFIG:Release>:-O1>)
# The records that it reads are defined beside the agent that writes them.
target_include_directories(wg_profile PUBLIC "${PROJECT_SOURCE_DIR}/device" "${PROJECT_SOURCE_DIR}/include")
foreach(header IN ITEMS range.h tool.h)
  configure_file("${PROJECT_SOURCE_DIR}/include/warpgauge/${header}" "${WARPGAUGE_LIB_DIR}/include/warpgauge/${header}" COPYONLY)
endforeach()
