#include "advice/playbooks.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/locations.hpp"
#include "base/text.hpp"

namespace warpgauge::advice {
namespace {

Playbook read_playbook(const fs::path& file) {
  Playbook playbook{.id = file.stem(), .text = read_file(file)};
  const std::vector<std::string_view> lines = split_lines(playbook.text);
  if (lines.size() < 3 || !lines[0].starts_with("# "))
    throw environment_error("is no playbook", "begin it with a heading, a blank line and a summary", {file});
  playbook.title = lines[0].substr(2);
  playbook.summary = join({lines.begin() + 2, std::find(lines.begin() + 2, lines.end(), "")}, " ");
  return playbook;
}

std::vector<Playbook> read_playbooks() {
  const fs::path folder = runtime_folder() / "playbooks";
  std::vector<Playbook> all;
  std::error_code missing;
  for (const fs::path file : fs::directory_iterator(folder, missing)) {
    if (file.extension() == ".md") all.push_back(read_playbook(file));
  }
  if (all.empty()) throw environment_error("holds no playbooks", "install warpgauge again", {folder});
  std::ranges::sort(all, {}, &Playbook::id);
  return all;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : lowercase(text)) {
    if (std::isalnum(letter) != 0) {
      words.back() += static_cast<char>(letter);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

/// The beginnings to look for: "spill" for "spilling".
std::set<std::string> stems_of(std::string_view query) {
  constexpr std::string_view fillers = " a an and are do does how i in is it my of on the to what why with ";
  std::set<std::string> stems;
  for (std::string word : words_of(query)) {
    if (contains(fillers, " " + word + " ")) continue;
    for (const std::string_view ending : {"ing", "ies", "ed", "es", "s", "e", "y"}) {
      if (!word.ends_with(ending) || word.size() < ending.size() + 3) continue;
      word.resize(word.size() - ending.size());
      break;
    }
    stems.insert(word);
  }
  return stems;
}

/// How many of the stems it holds; then how prominently.
std::pair<int, std::ptrdiff_t> relevance(const Playbook& playbook, const std::set<std::string>& stems) {
  const std::vector<std::string> heading = words_of(playbook.id + " " + playbook.title),
                                 summary = words_of(playbook.summary), text = words_of(playbook.text);
  std::pair<int, std::ptrdiff_t> score;
  for (const std::string& stem : stems) {
    const auto hits = [&](const std::vector<std::string>& words, std::ptrdiff_t most) {
      return std::min(most, std::ranges::count_if(words, [&](auto& word) { return word.starts_with(stem); }));
    };
    const std::ptrdiff_t weight = 20 * hits(heading, 1) + 5 * hits(summary, 1) + hits(text, 10);
    score.first += weight > 0 ? 1 : 0;
    score.second += weight;
  }
  return score;
}

}  // namespace

const std::vector<Playbook>& playbooks() {
  static const std::vector<Playbook> all = read_playbooks();
  return all;
}

const Playbook* find_playbook(std::string_view id) {
  const auto found = std::ranges::find(playbooks(), lowercase(trim(id)), &Playbook::id);
  return found == playbooks().end() ? nullptr : &*found;
}

std::vector<const Playbook*> search_playbooks(std::string_view query) {
  const std::set<std::string> stems = stems_of(query);
  std::vector<std::pair<std::pair<int, std::ptrdiff_t>, const Playbook*>> scored;
  for (const Playbook& playbook : playbooks()) scored.emplace_back(relevance(playbook, stems), &playbook);
  std::ranges::stable_sort(scored, [](auto& a, auto& b) { return a.first > b.first; });
  std::vector<const Playbook*> found;
  for (const auto& [score, playbook] : scored) {
    if (score.first > 0 && score.first == scored[0].first.first) found.push_back(playbook);
  }
  return found;
}

}  // namespace warpgauge::advice
