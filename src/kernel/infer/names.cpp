#include "kernel/infer/names.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace warpgauge::kernel {

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  name.remove_prefix(name.rfind('.') + 1);
  std::string separated;
  bool after_lowercase = false;
  for (const unsigned char letter : name) {
    if (after_lowercase && std::isupper(letter) != 0) separated += '_';
    separated += std::isalpha(letter) != 0 ? static_cast<char>(std::tolower(letter)) : '_';
    after_lowercase = std::islower(letter) != 0;
  }
  const std::vector<std::string_view> own = split(separated, '_');
  return std::find_first_of(own.begin(), own.end(), words.begin(), words.end()) != own.end();
}

}  // namespace warpgauge::kernel
