warpgauge_layer(advice NO_HOT_LOOPS FOLDERS rules PUBLIC wg_model)

file(GLOB playbooks CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" playbooks/*.md)
foreach(file IN LISTS playbooks)
  configure_file(${file} "${WARPGAUGE_LIB_DIR}/${file}" COPYONLY)
endforeach()
