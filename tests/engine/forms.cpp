#include "forms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace warpgauge::engine {
namespace {

using ptx::Type;

bool is_one_of(const std::string& word, const std::string& words) {
  return (" " + words + " ").find(" " + word + " ") != std::string::npos;
}

std::string register_for(Type type, std::size_t number) {
  const u32 size = ptx::size_of(type);
  return fmt::format("%{}{}", type == Type::pred ? 'p' : size == 2 ? 'h' : size == 8 ? 'd' : 'r', number);
}

std::string instruction_text(const std::string& form, const Signature& signature) {
  const std::string result = register_for(signature.result, 0);
  const auto input = [&](std::size_t i) { return register_for(signature.inputs[i], i + 1); };
  if (const std::size_t plus = form.find('+'); plus != std::string::npos) {
    return fmt::format("{0} {2}, {3}, {4}; {1} {6}, {2}, {5};", form.substr(0, plus), form.substr(plus + 1),
                       register_for(signature.result, 5), input(0), input(1), input(2), result);
  }
  if (form.starts_with("atom")) {
    const bool shared = form.starts_with("atom.shared");
    return fmt::format("{0} st.{1}.b{2} [%d5], {3}; {4} {5}, [%d5], {6}; ld.{1}.b{2} {5}, [%d5];",
                       shared ? "mov.u64 %d5, words; mad.wide.u32 %d5, %tid.x, 8, %d5;" : "mov.u64 %d5, %d7;",
                       shared ? "shared" : "global", 8 * ptx::size_of(signature.result), input(0), form, result,
                       input(1));
  }
  std::string text = form + " " + result;
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) text += ", " + input(i);
  return text + ";";
}

std::string kernel_for(const std::string& form, std::size_t rows) {
  const Signature signature = signature_of(form);
  const auto bits = [](Type type) { return ptx::size_of(type) == 1 ? 32 : 8 * ptx::size_of(type); };
  std::string body = fmt::format(
      "setp.ge.u32 %p7, %t, {}; @%p7 ret; mad.wide.u32 %d6, %t, 32, %a; mad.wide.u32 %d7, %t, 8, %b;", rows);
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const Type type = signature.inputs[i];
    const std::string to = register_for(type, i + 1);
    body += type == Type::pred ? fmt::format("ld.global.b32 %r7, [%d6+{}]; setp.lt.s32 {}, %r7, 0;", 8 * i, to)
                               : fmt::format("ld.global.b{} {}, [%d6+{}];", bits(type), to, 8 * i);
  }
  body += instruction_text(form, signature);
  body += signature.result == Type::pred
              ? "selp.u32 %r0, 1, 0, %p0; st.global.b32 [%d7], %r0;"
              : fmt::format("st.global.b{} [%d7], {};", bits(signature.result), register_for(signature.result, 0));
  return kernel_with(body, ".shared .align 8 .b8 words[1024];");
}

}  // namespace

Signature signature_of(const std::string& form) {
  std::vector<Type> types;
  std::istringstream words(form);
  for (std::string word; std::getline(words, word, '.');) {
    if (const auto type = ptx::type_named(word)) types.push_back(*type);
  }
  const std::string opcode = form.substr(0, form.find('.'));
  const Type type = types.back();
  const Type count = Type::u32;
  if (form.find('+') != std::string::npos) return {type, {type, type, type}};
  if (form.ends_with("e2m1x2.f32")) return {Type::b16, {type, type}};
  if (opcode == "cvt") {
    const bool packs_two = type == Type::f32 && ptx::name_of(types[0]).ends_with("x2");
    return {types[0], std::vector(packs_two ? 2 : 1, type)};
  }
  if (opcode == "set") return {types[0], {type, type}};
  if (opcode == "setp") return {Type::pred, {type, type}};
  if (opcode == "selp") return {type, {type, type, Type::pred}};
  if (is_one_of(opcode, "shl shr szext")) return {type, {type, count}};
  if (is_one_of(opcode, "bfind popc clz")) return {count, {type}};
  if (opcode == "bfe") return {type, {type, count, count}};
  if (opcode == "bfi") return {type, {type, type, count, count}};
  if (is_one_of(opcode, "abs neg not mov cvta brev sqrt rcp rsqrt ex2 lg2 sin cos tanh")) return {type, {type}};
  const Type result = form.find(".wide") == std::string::npos ? type : ptx::size_of(type) == 2 ? Type::b32 : Type::b64;
  if (is_one_of(opcode, "mad fma sad shf prmt dp4a dp2a")) return {result, {type, type, result}};
  return {result, {type, type}};
}

std::vector<u64> run_form(const std::string& form, const std::vector<Operands>& rows, Isa isa) {
  constexpr u32 block = 128;
  Gpu gpu(kernel_for(form, rows.size()), {.threads = 1, .isa = isa});
  const auto results = gpu.zeros<u64>(rows.size());
  expect_clean(gpu.run("k", {{static_cast<u32>(rows.size() / block + 1)}, {block}}, gpu.upload(rows), results));
  return copy_of(results);
}

}  // namespace warpgauge::engine
