#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernel/settings.hpp"
#include "model/test_result.hpp"
#include "target/target.hpp"

namespace warpgauge::kernel {

struct FileRequest {
  std::string path;
  Settings defaults;  ///< From the config. The file's comments override them.
};

struct TestRequest {
  std::vector<FileRequest> files;
  Settings flags;  ///< They override everything.
  std::function<void(const std::string&)> progress = [](const std::string&) {};
};

/// Checks every kernel and program of the files on one target, and times them if it is a GPU. All is built first, so
/// wrong input is refused before anything runs.
std::vector<TestResult> test_files(const TestRequest& request, const std::string& target_name,
                                   target::Session& session);

/// Runs a program that is already built on the CPU engine.
TestResult execute(const std::vector<std::string>& arguments, Output output, const Settings& settings);

}  // namespace warpgauge::kernel
