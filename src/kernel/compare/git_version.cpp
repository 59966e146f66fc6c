#include "kernel/compare/git_version.hpp"

#include "base/text.hpp"

namespace warpgauge::kernel {
namespace {

Command git_command(const fs::path& folder, const std::vector<std::string>& arguments) {
  Command command{.arguments = {"git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c",
                                "core.splitIndex=false", "-c", "core.sparseCheckout=false"},
                  .environment = {{"GIT_LFS_SKIP_SMUDGE", "1"}},
                  .folder = folder};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

std::string output_of(const Command& command) {
  const ProcessResult result = run(command);
  if (!result.succeeded())
    throw environment_error("git failed: " + std::string(trim(result.err)),
                            "see that `git status` works here, or give --against a stored run");
  return std::string(trim(result.out));
}

fs::path folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)).parent_path(); }

}  // namespace

std::optional<std::string> find_commit(const fs::path& file, const std::string& ref) {
  if (!find_on_path("git") || !fs::is_directory(folder_of(file))) return std::nullopt;
  const ProcessResult result =
      run(git_command(folder_of(file), {"rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"}));
  return result.succeeded() ? std::optional(std::string(trim(result.out))) : std::nullopt;
}

GitVersion::GitVersion(const fs::path& file, std::string ref, const std::string& commit)
    : ref_(std::move(ref)),
      root_(fs::canonical(output_of(git_command(folder_of(file), {"rev-parse", "--show-toplevel"})))),
      tree_(folder_.path() / "tree") {
  for (Command command : {git_command(root_, {"read-tree", commit}),
                          git_command(root_, {"checkout-index", "--all", "--prefix=" + tree_.native() + "/"})}) {
    command.environment["GIT_INDEX_FILE"] = folder_.path() / "index";
    output_of(command);
  }
  make_folders(tree_);
  // Only a submodule leaves an empty folder. The working copy's stands in for it.
  std::vector<fs::path> submodules;
  for (const auto& entry : fs::recursive_directory_iterator(tree_)) {
    if (!entry.is_symlink() && entry.is_directory() && fs::is_empty(entry)) submodules.push_back(entry);
  }
  for (const fs::path& submodule : submodules) {
    fs::remove(submodule);
    fs::create_directory_symlink(root_ / submodule.lexically_relative(tree_), submodule);
  }
}

std::optional<fs::path> GitVersion::counterpart(const fs::path& path) const {
  const fs::path relative = fs::weakly_canonical(fs::absolute(path)).lexically_relative(root_);
  if (relative.empty() || *relative.begin() == ".." || !fs::exists(tree_ / relative)) return std::nullopt;
  return (tree_ / relative).lexically_normal();
}

void GitVersion::redirect_includes(std::vector<Given>& flags) const {
  std::vector<Given> redirected, fallbacks;
  bool names_path = false;
  for (const Given& flag : flags) {
    const bool has_several =
        flag.text.starts_with('-') && !fs::exists(flag.text.substr(std::min<std::size_t>(2, flag.text.size())));
    for (std::string word :
         has_several ? split_words(flag.text).value_or(std::vector{flag.text}) : std::vector{flag.text}) {
      const std::size_t equals = word.find('=');
      const std::size_t start = names_path || !word.starts_with('-') ? 0
                                : word.starts_with("-I")             ? (equals == 2 ? 3 : 2)
                                : contains(word.substr(0, equals), "include") || word.starts_with("-isystem=")
                                    ? equals + 1
                                    : word.size();
      names_path = word == "-I" || word == "-isystem" || word == "-include" || word == "--include-path" ||
                   word == "--pre-include";
      const std::string path = word.substr(start);
      if (const auto older = path.empty() || path[0] == '-' ? std::nullopt : counterpart(path)) {
        // Generated headers are in no commit.
        if (fs::is_directory(path)) fallbacks.push_back({"-I" + path, flag.place});
        word = word.substr(0, start) + older->native();
      }
      redirected.push_back({word, flag.place});
    }
  }
  redirected.insert(redirected.end(), fallbacks.begin(), fallbacks.end());
  flags = std::move(redirected);
}

std::optional<FileRequest> GitVersion::recall(FileRequest request) const {
  if (*fs::weakly_canonical(fs::absolute(request.path)).lexically_relative(root_).begin() == "..") {
    throw input_error("is not in the repository of the first file", "gate one repository at a time", {request.path});
  }
  const std::optional<fs::path> older = counterpart(request.path);
  if (!older) return std::nullopt;
  request.flags.nvcc_flags.push_back({"-I" + folder_of(request.path).native()});
  request.path = *older;
  redirect_includes(request.defaults.nvcc_flags);
  redirect_includes(request.flags.nvcc_flags);
  return request;
}

}  // namespace warpgauge::kernel
