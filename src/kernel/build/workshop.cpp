#include "kernel/build/workshop.hpp"

#include <algorithm>

#include "base/locations.hpp"
#include "kernel/build/compiler.hpp"

namespace warpgauge::kernel {

Workshop::Workshop(target::Machine& machine, const std::vector<fs::path>& sources, const fs::path& unit,
                   const fs::path& source)
    : machine_(machine), scratch_(unit.parent_path()), sources_(sources) {
  for (const fs::path& file : sources) machine.mirror(file);
  std::string text = read_file(unit);
  const std::string line = include_line(source);
  write_file(unit, text.replace(text.find(line), line.size(), include_line(machine.mirror(source))));
  sources_.push_back(unit);
  machine.mirror(unit);
  // Flags may hold paths that are relative to the working folder.
  machine.put(
      fs::path(machine.mirror_root()).lexically_relative(machine.folder()).native() + fs::current_path().native() + "/",
      "");
}

/// A path that none of the sources is under is the target's own, as -I/opt/cutlass/include may be.
std::string Workshop::translate(const std::string& argument) const {
  const std::size_t start = argument.find('/');
  if (start == std::string::npos || (start != 0 && argument[start - 1] != '=' && argument.substr(0, start) != "-I" &&
                                     argument.substr(0, start) != "-L"))
    return argument;
  const std::string path = argument.substr(start), runtime = runtime_folder();
  if (path.starts_with(runtime)) return argument.substr(0, start) + machine_.runtime() + path.substr(runtime.size());
  const auto is_under = [&](const fs::path& file) { return file.native().starts_with(path); };
  const bool is_ours = path.starts_with(scratch_.native()) || std::any_of(sources_.begin(), sources_.end(), is_under);
  return is_ours ? argument.substr(0, start) + machine_.mirror_root() + path : argument;
}

std::vector<ProcessResult> Workshop::run(std::vector<Command> commands, const std::vector<std::string>& products) {
  for (Command& command : commands) {
    std::transform(command.arguments.begin() + 1, command.arguments.end(), command.arguments.begin() + 1,
                   [&](auto& each) { return translate(each); });
    command.environment["TMPDIR"] = folder();
    command.environment["CPATH"] = machine_.runtime() + "/hip/include";
    command.folder = machine_.mirror_root() + fs::current_path().native();
    command.lock = "";
  }
  Command collect{.arguments = {"mv", "-t", machine_.folder(), "--"}, .folder = folder(), .lock = ""};
  collect.arguments.insert(collect.arguments.end(), products.begin(), products.end());
  commands.push_back(collect);
  std::vector<ProcessResult> results = machine_.exec_all(commands);
  results.pop_back();
  for (const std::string& product : products) {
    if (auto content = machine_.get(product))
      write_file(scratch_ / product, product.ends_with(".ptx") ? machine_.unmirrored(*content) : *content);
  }
  return results;
}

}  // namespace warpgauge::kernel
