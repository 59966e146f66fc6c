# What warpgauge and the code on a target both must know. Standard library only.
warpgauge_layer(protocol)
target_include_directories(wg_protocol PUBLIC "${PROJECT_SOURCE_DIR}/device")
