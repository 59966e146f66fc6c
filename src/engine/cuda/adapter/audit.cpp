// The library that LD_AUDIT loads into every process of a project's command. See adapter.hpp, and rtld-audit(7).

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "engine/cuda/adapter/tools.hpp"

namespace {

/// Returns the path of a file in the engine's folder, which is this library's own. False if there is no such file.
bool find_beside(const char* name, char (&path)[PATH_MAX]) {
  Dl_info self;
  if (dladdr(reinterpret_cast<void*>(&find_beside), &self) == 0) return false;
  const auto folder_length = static_cast<int>(std::string_view(self.dli_fname).rfind('/') + 1);
  return std::snprintf(path, PATH_MAX, "%.*s%s", folder_length, self.dli_fname, name) < PATH_MAX &&
         access(path, F_OK) == 0;
}

/// Replaces a build tool with the adapter, before any of the tool's own code has run.
[[gnu::constructor]] void exec_adapter(int count, char** arguments, char** environment) {
  char executable[PATH_MAX] = {}, adapter[PATH_MAX];
  if (readlink("/proc/self/exe", executable, sizeof executable - 1) <= 0) return;
  const std::string_view tool = warpgauge::adapter::tool_of(executable);
  const char* adapted = std::getenv(warpgauge::adapter::adapted_variable);
  if (tool.empty() || (adapted != nullptr && tool == adapted) || !find_beside("warpgauge-adapter", adapter)) return;
  auto** const longer = static_cast<char**>(std::calloc(count + 3, sizeof(char*)));
  if (longer == nullptr) return;
  longer[0] = adapter;
  longer[1] = executable;
  std::memcpy(longer + 2, arguments, count * sizeof(char*));
  execve(adapter, longer, environment);
  std::free(longer);
}

}  // namespace

extern "C" unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

/// Returns the engine's substitute for a library, even to a program whose DT_RPATH or LD_LIBRARY_PATH names the
/// toolkit.
extern "C" char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  // The loader holds its lock until it has used the path.
  static char substitute[PATH_MAX];
  // Triton opens cuBLAS by the name that only a toolkit's development files have.
  const char* soname = std::strcmp(name, "libcublas.so") == 0 ? "libcublas.so.13" : name;
  const bool is_substituted =
      flag == LA_SER_ORIG && std::strchr(name, '/') == nullptr && find_beside(soname, substitute);
  return is_substituted ? substitute : const_cast<char*>(name);
}
