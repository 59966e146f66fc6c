#pragma once

#include <string>
#include <vector>

#include "target/target.hpp"

namespace warpgauge::target {

/// The words that start a shell which reads a script from its stdin, and no more than the script. Every login shell
/// reads them alike once they are quoted, and they hold nothing of the user's.
std::vector<std::string> shell_words();

/// A script for that shell, with the runner after it. It makes a private folder, and prints `mark`, then "ready" and
/// the folder, or "unfit" and why the runner does not load; in that case it reads another script.
std::string first_script(const Target& target, const std::string& mark);

/// That other script, with the runner's sources after it. It ends as the first does.
std::string build_script(const std::string& mark);

/// A command whose output read_survey() takes, after the runner has started.
Command survey_command(const Target& target);
Survey read_survey(const std::string& output);

}  // namespace warpgauge::target
