#include "kernel/python/python_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kernel/counters/profiler.hpp"
#include "kernel/infer/trial.hpp"
#include "kernel/python/extension_file.hpp"
#include "kernel/python/tensor_types.hpp"
#include "kernel/run/engine_run.hpp"
#include "protocol/fill.hpp"
#include "protocol/lazy_content.hpp"
#include "target/toolchains/hipcc.hpp"

namespace warpgauge::kernel {
namespace {

/// Extra time for importing PyTorch and compiling the bridge to it, which does not count against any step's limit.
constexpr Seconds start_up{300};

Json value_json(const PythonValue& value) {
  return {{"name", value.name}, {"value", std::visit([](const auto& each) { return Json(each); }, value.value)}};
}

Json values_json(const std::vector<PythonValue>& values) {
  Json all = Json::array();
  for (const PythonValue& value : values) all.push_back(value_json(value));
  return all;
}

Json call_json(const CallPlan& call) {
  return {{"set", call.set},
          {"factor", 1},
          {"other_poison", call.other_poison},
          {"watched", call.watched},
          {"gradients", call.gradients},
          {"optional", call.is_optional},
          {"options", values_json(call.options.options)},
          {"grid", call.options.grid}};
}

Json poisons_json(bool other) {
  Json all;
  for (const std::string& type : tensor_type_names()) {
    std::string hex;
    for (const unsigned char byte : poison_content(tensor_element(type), 1, other)) hex += fmt::format("{:02x}", byte);
    all[type] = hex;
  }
  return all;
}

}  // namespace

PythonJob::PythonJob(target::Session& session, fs::path python, std::uint64_t seed, Seconds step_timeout,
                     std::size_t number)
    : session_(session),
      python_(std::move(python)),
      step_timeout_(step_timeout),
      number_(number),
      folder_(fmt::format("python/{}/", number)),
      reader_(*session.machine, folder_) {
  job_ = std::make_unique<Json>(Json{{"folder", session.machine->folder() + "/" + folder_},
                                     {"on_gpu", session.device.gpu.has_value()},
                                     {"seed", seed},
                                     {"poisons", Json::array({poisons_json(false), poisons_json(true)})},
                                     {"files", Json::array()},
                                     {"steps", Json::array()}});
}

PythonJob::~PythonJob() = default;

Json PythonJob::source(const LoadedCode& code) {
  const fs::path path = fs::absolute(code.code.file->path).lexically_normal();
  target::Machine& machine = *session_.machine;
  const std::string file = machine.mirror(path);
  if (machine.survey() != nullptr) {
    // The file may import other modules in its folder, or include its headers.
    for (const auto& entry : fs::directory_iterator(path.parent_path())) {
      const fs::path suffix = entry.path().extension();
      if (suffix == ".py" || suffix == ".h" || suffix == ".hpp" || is_extension_file(entry.path()))
        machine.mirror(entry.path());
    }
  }
  job_->at("files").push_back(file);
  return {{"file", file},
          {"name", code.code.definition->name},
          {"constants", values_json(code.constants)},
          {"nvcc_flags", code.code.file->nvcc_flags},
          {"working_folder", fs::current_path().native()}};
}

void PythonJob::add_inputs(const std::optional<LoadedCode>& maker, const PythonCode& tested,
                           const std::vector<InputSetPlan>& sets) {
  Json step = {{"name", "inputs"},
               {"kind", "inputs"},
               {"timeout_s", step_timeout_.count()},
               {"source", maker ? source(*maker) : Json()},
               {"most_bytes", max_buffer_bytes},
               {"parameters", Json::array()}};
  for (const PythonParameter& parameter : tested.definition->parameters) step["parameters"].push_back(parameter.name);
  for (const InputSetPlan& set : sets) {
    Json given = Json::array();
    for (const GivenInput& input : set.inputs.given) {
      if (const auto* tensor = std::get_if<GivenTensor>(&input.content)) {
        const std::string& file = given_files_.emplace_back(fmt::format("given-{}-{}", number_, given_files_.size()));
        session_.machine->put(file, initial_content(tensor->buffer, {.seed = set.seed, .values = set.values}));
        given.push_back({{"name", tensor->buffer.name},
                         {"file", session_.machine->folder() + "/" + file},
                         {"type", tensor->type},
                         {"shape", tensor->shape}});
      } else {
        given.push_back(value_json(std::get<PythonValue>(input.content)));
      }
      given.back()["position"] = input.position;
    }
    step["sets"].push_back({{"seed", set.seed}, {"uneven", set.uneven}, {"given", given}});
  }
  job_->at("steps").push_back(step);
}

void PythonJob::add_calls(const std::string& step, const LoadedCode& code, const std::vector<CallPlan>& calls,
                          bool is_reference) {
  Json json = {{"name", step},
               {"kind", "calls"},
               {"timeout_s", step_timeout_.count()},
               {"source", source(code)},
               {"is_reference", is_reference}};
  for (const CallPlan& call : calls) json["calls"].push_back(call_json(call));
  job_->at("steps").push_back(json);
}

void PythonJob::add_sample(const ContenderPlan& tested, const PythonCase& inputs, std::uint64_t budget) {
  // A tensor repeats its first elements. Indexes repeat only after many more.
  constexpr std::uint64_t value_period = 16381, index_period = 1 << 20;
  Json step = {{"name", "sample"},
               {"kind", "sample"},
               {"timeout_s", step_timeout_.count()},
               {"source", source(tested.code)},
               {"call", call_json({.options = tested.options})},
               {"budget", budget},
               {"given", Json::array()}};
  for (const GivenInput& input : inputs.given) {
    const auto* tensor = std::get_if<GivenTensor>(&input.content);
    if (tensor == nullptr) {
      step["given"].push_back(value_json(std::get<PythonValue>(input.content)));
      continue;
    }
    const protocol::BufferPlan& buffer = tensor->buffer;
    const protocol::LazyContent content(buffer, {.seed = job_->at("seed")});
    std::string pattern(
        std::min(buffer.count, content.may_hold_indexes() ? index_period : value_period) * buffer.element.size, '\0');
    content.fill(0, pattern);
    const std::string& file = given_files_.emplace_back(fmt::format("given-{}-{}", number_, given_files_.size()));
    session_.machine->put(file, pattern);
    step["given"].push_back({{"name", buffer.name},
                             {"file", session_.machine->folder() + "/" + file},
                             {"type", tensor->type},
                             {"shape", tensor->shape}});
  }
  job_->at("steps").push_back(step);
}

void PythonJob::save_ptx() { job_->at("steps").back()["saves_ptx"] = true; }

void PythonJob::replace_ptx(const std::string& original, const std::string& mutant, Seconds time_limit) {
  job_->at("steps").back()["timeout_s"] = time_limit.count();
  for (const auto& [key, text] : {std::pair("original", &original), std::pair("replacement", &mutant)}) {
    const std::string& file = given_files_.emplace_back(fmt::format("given-{}-{}", number_, given_files_.size()));
    session_.machine->put(file, *text);
    job_->at("steps").back()["mutant"][key] = session_.machine->folder() + "/" + file;
  }
}

std::vector<std::string> PythonJob::saved_ptx(const std::string& step) {
  std::vector<std::string> texts;
  while (auto text = take_file(fmt::format("{}-ptx/{}.ptx", step, texts.size()))) texts.push_back(std::move(*text));
  return texts;
}

void PythonJob::add_timing(const std::vector<ContenderPlan>& contenders, const protocol::TimingPlan& plan) {
  is_timed_ = true;
  Json step = {{"name", "timing"},
               {"kind", "timing"},
               {"timeout_s", step_timeout_.count() * static_cast<double>(contenders.size())},
               {"plan", timing_plan_record(plan).line()},
               {"mode", plan.mode},
               {"warmup", plan.warmup}};
  for (const ContenderPlan& each : contenders) {
    step["contenders"].push_back({{"source", source(each.code)}, {"call", call_json({.options = each.options})}});
  }
  job_->at("steps").push_back(step);
}

void PythonJob::add_replay(const std::string& step, const ContenderPlan& reference, std::size_t contender) {
  add_calls(step, reference.code, {{.options = reference.options}}, true);
  job_->at("steps").back()["contender"] = contender;
}

void PythonJob::add_file_step(const std::string& step, const std::string& module, const fs::path& file,
                              const Json& parameters) {
  const std::string mirrored = session_.machine->mirror(file);
  job_->at("files").push_back(mirrored);
  Json json = {{"name", step}, {"kind", module}, {"timeout_s", step_timeout_.count()}, {"file", mirrored}};
  json.update(parameters);
  job_->at("steps").push_back(json);
}

Command PythonJob::command(const std::string& verb, const std::vector<PythonJob*>& jobs) {
  target::Machine& machine = *session_.machine;
  const std::string python =
      machine.survey() != nullptr ? machine.variable("WARPGAUGE_PYTHON").value_or("python3") : python_.native();
  Command command{.arguments = {python, machine.runtime() + "/pytorch/launch.py", verb, machine.folder() + "/jobs"},
                  .timeout = start_up,
                  .output = Output::show};
  Json all = Json::array();
  for (const PythonJob* job : jobs) {
    all.push_back(*job->job_);
    for (const Json& step : job->job_->at("steps")) command.timeout += Seconds(step.at("timeout_s").get<double>() + 1);
  }
  if (is_timed_) provide_support_kernels(command, session_);
  machine.put("jobs", json_text(all));
  command.environment["TRITON_INTERPRET"] = std::nullopt;
  target::provide_python_caches(command, machine);
  if (!session_.device.gpu) {
    target::direct_to_engine(command, machine, checks, job_->at("seed").get<std::int64_t>());
    target::adapt_project_to_engine(command, machine);
    // Each step has a report of its own.
    command.environment[engine_variable::report] = "";
    command.environment[engine_variable::estimate] = "program";
    command.environment["HIP_VISIBLE_DEVICES"] = "";
  }
  return command;
}

bool PythonJob::run_all(const std::vector<PythonJob*>& jobs) {
  target::Machine& machine = *jobs.front()->session_.machine;
  const ProcessResult process = machine.exec(jobs.front()->command("run", jobs));
  for (PythonJob* job : jobs) {
    job->process_ = {process.ending, process.status};
    for (const std::string& file : job->given_files_) machine.get(file);
  }
  return process.succeeded();
}

Command PythonJob::profile_command(const ContenderPlan& contender) {
  const Json step = {{"name", "profile"},
                     {"kind", "profile"},
                     {"timeout_s", step_timeout_.count()},
                     {"source", source(contender.code)},
                     {"call", call_json({.options = contender.options})}};
  job_->at("steps") = Json::array({step});
  Command profiled = command("alone", {this});
  profiled.environment[warms_up_variable] = "1";
  return profiled;
}

StepReport PythonJob::read(const std::string& step, const std::string& subject) {
  StepReport report = reader_.read(step, subject);
  if (!report.is_done && !report.failure) {
    const bool is_flood = process_.ending == ProcessResult::Ending::flooded;
    report.failure = is_flood ? ending_finding(process_, subject, FindingKind::program_failed, step_timeout_)
                              : ending_finding(process_, "Python", FindingKind::target_failed, start_up);
  }
  return report;
}

std::vector<protocol::Record> PythonJob::samples() {
  return protocol::parse_records(take_file("timing-samples").value_or(""));
}

std::size_t PythonJob::last_contender() {
  const std::string text = take_file("timing-turn").value_or("0");
  return parse_integer(trim(text)).value_or(0);
}

}  // namespace warpgauge::kernel
