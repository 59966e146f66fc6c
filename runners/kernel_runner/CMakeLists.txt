file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpgauge-runner ${sources})
compile_by_folder(warpgauge-runner)
target_link_libraries(warpgauge-runner PRIVATE wg_suite_runner)
# A target needs only libc and a driver.
target_link_options(warpgauge-runner PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL
  LINKER:--as-needed $<$<CONFIG:Release>:-s>)
set_target_properties(warpgauge-runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${WARPGAUGE_LIB_DIR}")

# Where that binary does not load, it travels as source: three units, and what they include.
set(travelling "${WARPGAUGE_LIB_DIR}/source")
function(travel_as_source unit)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(lines "")
  foreach(file IN LISTS files)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    string(REGEX MATCH "/(.+)" name "${name}")
    set(name "${CMAKE_MATCH_1}")
    add_custom_command(OUTPUT "${travelling}/${name}" DEPENDS "${file}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${file}" "${travelling}/${name}" COMMENT "Copying ${name}")
    target_sources(runner_sources PRIVATE "${travelling}/${name}")
    if(name MATCHES "cpp$")
      string(APPEND lines "#include \"${name}\"\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT "${travelling}/${unit}" CONTENT "${lines}")
endfunction()
add_custom_target(runner_sources)
add_dependencies(warpgauge-runner runner_sources)
set(base byte_order_mark error files locations replacing roots text url_encoding secrets/secret_forms
  secrets/secret_ranges secrets/secrets process/interrupt process/machine_lock process/process process/spawn
  process/conversation process/supervisor process/wait_status)
list(TRANSFORM base REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/base/\\1.?pp")
travel_as_source(shared.cpp "${PROJECT_SOURCE_DIR}/src/protocol/*pp" "${PROJECT_SOURCE_DIR}/src/protocol/*.h"
  "${PROJECT_SOURCE_DIR}/runners/timing/*pp"
  "${PROJECT_SOURCE_DIR}/src/stats/*pp")
travel_as_source(runner.cpp "${CMAKE_CURRENT_SOURCE_DIR}/*pp" "${PROJECT_SOURCE_DIR}/runners/suite_runner/*pp" ${base}
  "${PROJECT_SOURCE_DIR}/src/base/parameters.hpp")
travel_as_source(sections.cpp "${PROJECT_SOURCE_DIR}/runners/timed_sections/*pp" "${PROJECT_SOURCE_DIR}/runners/timed_sections/*.h")
