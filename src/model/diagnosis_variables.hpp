#pragma once

// How warpgauge asks the CPU engine to explain a failure. Each variable sets a member of engine::DiagnosisOptions.

namespace warpgauge {

namespace diagnosis_variable {
inline constexpr const char* watched_buffer = "WARPGAUGE_ENGINE_WATCHED_BUFFER";
inline constexpr const char* watched_offset = "WARPGAUGE_ENGINE_WATCHED_OFFSET";
inline constexpr const char* traces_non_finite = "WARPGAUGE_ENGINE_TRACE_NON_FINITE";
inline constexpr const char* checks_every_warp = "WARPGAUGE_ENGINE_CHECK_EVERY_WARP";
inline constexpr const char* instruction_limit = "WARPGAUGE_ENGINE_INSTRUCTION_LIMIT";
}  // namespace diagnosis_variable

/// How warpgauge asks the CPU engine to run a whole program with a planted bug. Each variable holds a path.
namespace mutation_variable {
inline constexpr const char* saved_ptx_folder = "WARPGAUGE_ENGINE_SAVED_PTX_FOLDER";
inline constexpr const char* original_ptx = "WARPGAUGE_ENGINE_ORIGINAL_PTX";
inline constexpr const char* mutant_ptx = "WARPGAUGE_ENGINE_MUTANT_PTX";
}  // namespace mutation_variable

/// The values of Finding::buffer for a thread's own variables.
inline constexpr const char* local_memory_name = "local memory";
inline constexpr const char* registers_name = "registers";

}  // namespace warpgauge
