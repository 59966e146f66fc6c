#pragma once

// The syntax tree of a PTX module. Names are resolved through their scopes, but instructions are not interpreted, so
// the tree can hold any well-formed instruction, including one that the engine does not know.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "model/dim3.hpp"
#include "ptx/type.hpp"

namespace warpgauge::ptx {

enum class Linkage : std::uint8_t { internal, visible, external, weak, common };

struct Operand {
  enum class Kind : std::uint8_t {
    reg,       ///< `index` into Function::registers.
    variable,  ///< `index` into Function::variables, plus `value` bytes.
    label,     ///< `index` into Function::labels.
    symbol,    ///< `name` of a module's variable or function, plus `value` bytes.
    special,   ///< `name` of a special register: "%tid.x".
    integer,   ///< `value`.
    f32,       ///< The bits of a 0f literal in `value`.
    f64,       ///< The bits of a 0d or decimal literal in `value`.
    address,   ///< [elements[0] + value]. A texture's or a surface's has further elements.
    vector,    ///< {elements}
    list,      ///< (elements), in a call.
    pair,      ///< elements[0]|elements[1]
    sink,      ///< _
  };

  Kind kind = Kind::sink;
  bool negated = false;  ///< !%p
  std::uint32_t index = 0;
  std::int64_t value = 0;
  std::string name;  ///< For a register, its selector if it has one: "x" of %v.x, "b0" of %r.b0.
  std::vector<Operand> elements;
};

/// One `.loc` directive.
struct Location {
  int file = 0;  ///< A key of Module::files.
  int line = 0;
  int column = 0;
  std::optional<std::uint32_t> inlined_at;  ///< An earlier entry of Function::locations.
};

struct Instruction {
  std::string opcode;                  ///< "ld"
  std::vector<std::string> modifiers;  ///< "global", "v2", "f32"
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  std::optional<std::uint32_t> location;  ///< An index into Function::locations.
  int ptx_line = 0;
  std::size_t offset = 0;         ///< The position of its first character in the text.
  bool follows_nounroll = false;  ///< A `.pragma "nounroll"` stands before it, at the head of its loop.

  [[nodiscard]] bool has(std::string_view modifier) const;
  /// "ld.global.v2.f32"
  [[nodiscard]] std::string form() const;
};

struct Register {
  std::string name;  ///< Registers of different scopes may share a name.
  Type type = Type::b32;
  std::uint32_t vector_length = 1;
};

/// A part of an initializer that holds an address, known only once the module is loaded.
struct Relocation {
  std::uint64_t offset = 0;  ///< In the variable.
  std::uint32_t size = 8;
  std::string symbol;
  std::int64_t addend = 0;
  std::uint32_t shift = 0;  ///< `0xFF00(symbol)` takes the address shifted right by 8 bits.
  bool generic = false;     ///< `generic(symbol)`
};

struct Variable {
  std::string name;
  Space space = Space::global;
  Linkage linkage = Linkage::internal;
  Type type = Type::b8;
  std::uint32_t alignment = 1;
  std::uint64_t size = 0;  ///< In bytes; 0 for an array of no stated length, such as dynamic shared memory.
  bool is_array = false;
  bool managed = false;
  std::vector<std::uint8_t> initializer;  ///< May be shorter than `size`; the rest is zero.
  std::vector<Relocation> relocations;
};

struct Label {
  std::string name;
  /// The index of the instruction that follows the label, or the size of the body if none does.
  std::uint32_t instruction = 0;
  std::vector<std::uint32_t> targets;  ///< The labels of a `.branchtargets` list.
  std::string call_signature;          ///< The text of a `.callprototype` or `.calltargets` here.
};

struct Function {
  std::string name;
  Linkage linkage = Linkage::internal;
  bool is_kernel = false;
  bool is_defined = false;
  int ptx_line = 0;
  std::size_t body_offset = 0;  ///< The position of its opening brace in the text.
  std::size_t text_begin = 0;   ///< Where its definition starts in the text, and where it ends.
  std::size_t text_end = 0;

  std::vector<Variable> variables;        ///< Results, parameters and the variables of every scope of the body.
  std::vector<std::uint32_t> results;     ///< Indexes into `variables`.
  std::vector<std::uint32_t> parameters;  ///< Indexes into `variables`.
  std::vector<Register> registers;
  std::vector<Label> labels;
  std::vector<Location> locations;
  std::vector<Instruction> body;

  std::optional<Dim3> max_threads;       ///< .maxntid
  std::optional<Dim3> required_threads;  ///< .reqntid
  /// The other directives of the header, without their dot: "minnctapersm", "reqnctapercluster", "noreturn".
  std::map<std::string, std::vector<std::int64_t>> directives;
};

struct Module {
  std::string version;  ///< "9.0"
  std::string target;   ///< "sm_80"
  int address_bits = 64;
  std::map<int, std::string> files;
  std::vector<Variable> variables;
  std::vector<Function> functions;  ///< A definition takes the place of its declaration.

  [[nodiscard]] const Function* find_function(std::string_view name) const;
  /// 90 for "sm_90a"; 0 where the target has no number.
  [[nodiscard]] int architecture() const;
};

/// Where an instruction comes from: its own line first, then each call it was inlined into. Empty without -lineinfo.
std::vector<Place> inlining_chain(const Module& module, const Function& function, const Instruction& instruction);

/// Whether a file is a header of the CUDA toolkit or of the system.
bool is_toolkit_file(std::string_view path);

/// ptxas cannot read a file name that holds a `"`, so such a file is compiled under a name with this private-use
/// character (U+F022) in its place. The parser restores the `"`.
inline constexpr std::string_view escaped_quote = "\xef\x80\xa2";

/// Whether a file is one that is compiled, rather than a header, which may well be a library's.
bool is_source_file(std::string_view path);

/// Returns the innermost place of the inlining chain that is not in a toolkit header, or the outermost if all are.
Place user_place(const Module& module, const Function& function, const Instruction& instruction);

}  // namespace warpgauge::ptx
