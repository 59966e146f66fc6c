#pragma once

#include <map>
#include <set>
#include <variant>

#include "kernel/infer/expression.hpp"
#include "kernel/infer/recipe.hpp"
#include "kernel/python/python_subject.hpp"

namespace warpgauge::kernel {

struct PythonValue {
  std::string name;
  /// A string holds Python source text, such as True, None, 'relu' or torch.float16.
  std::variant<std::int64_t, double, std::string> value;
};

struct GivenTensor {
  std::string type;
  std::vector<std::uint64_t> shape;
  protocol::BufferPlan buffer;
};

/// An argument that replaces one of the values from get_inputs(), or is appended to them.
struct GivenInput {
  std::size_t position = 0;
  std::variant<PythonValue, GivenTensor> content;
};

/// The inputs at one scale.
struct PythonCase {
  std::vector<GivenInput> given;
  CaseSummary summary;

  [[nodiscard]] double tensor_bytes() const;
};

/// What a call takes besides its inputs, and that may differ between kernels that are compared.
struct CallOptions {
  std::vector<PythonValue> options;
  std::vector<std::uint64_t> grid;  ///< The grid of a Triton kernel that is launched directly.
};

/// Interprets the `--arg` settings for one Python kernel. A name may refer to a parameter, a constant in one of its
/// files, or a size in a shape. Invalid settings throw an input error.
class PythonArguments {
 public:
  /// No tensor may be larger than `tensor_limit` bytes.
  explicit PythonArguments(PythonSubject subject, std::uint64_t tensor_limit = max_buffer_bytes);

  /// Whether sizes were inferred, so that the scales differ.
  [[nodiscard]] bool scales() const { return !free_sizes_.empty(); }
  [[nodiscard]] PythonCase make_case(Scale scale) const;
  [[nodiscard]] CallOptions call_options(Scale scale) const;
  /// The given values of a file's constants.
  [[nodiscard]] std::vector<PythonValue> constants_of(const PythonFile& file) const;

  /// Every name that `--arg` may set.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Returns the settings that can affect the inputs. A setting that was not given has empty text.
  [[nodiscard]] std::map<std::string, Given> input_settings() const;
  [[nodiscard]] std::map<std::string, Given> given() const;
  [[nodiscard]] std::vector<Setting> settings() const;

 private:
  [[nodiscard]] const std::vector<PythonParameter>& parameters() const { return subject_.code.definition->parameters; }
  [[nodiscard]] std::vector<const PythonFile*> files() const;
  [[nodiscard]] const PythonConstant* find_constant(const std::string& name) const;
  [[nodiscard]] bool is_input(const PythonParameter& parameter) const;
  [[nodiscard]] std::vector<std::string> names_used_by(const Given& value) const;
  void infer_parameters();
  void find_free_sizes(const Given& value);
  void meet_assumptions(Scale scale);
  void settle(const std::string& name, Scale scale, Variables& variables, std::size_t depth = 0) const;
  [[nodiscard]] Number number(const Given& expression, Scale scale) const;
  [[nodiscard]] PythonValue value(const std::string& name, Scale scale) const;
  [[nodiscard]] GivenTensor tensor(const std::string& name, std::size_t position, Scale scale) const;

  PythonSubject subject_;
  std::uint64_t tensor_limit_;
  std::map<std::string, Choice> choices_;
  std::vector<std::string> free_sizes_;
  std::map<std::string, ByScale> size_values_;  ///< The value of each free size at each scale.
  std::set<std::string> variables_;             ///< The names in shapes and other expressions.
};

}  // namespace warpgauge::kernel
