#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace assay {

// One verb's flags. A thin face on CLI11, whose header takes too long to compile in every verb.
// Values are written through the references, which must outlive CommandLine::run.
class Command {
 public:
  struct Text {
    std::string name;         // "--flag", or a bare word for a positional argument
    std::string placeholder;  // "FILE"
    std::string help;
    std::string environment_variable;
    bool required = false;
  };

  Command(CLI::App& app, int& exit_code) : app_(&app), exit_code_(&exit_code) {}

  void flag(const std::string& name, bool& value, const std::string& help);
  void option(const Text& text, std::string& value);
  void option(const Text& text, std::vector<std::string>& values);
  void option(const Text& text, double& value, double lowest, double highest);
  void option(const Text& text, int& value, int lowest, int highest);
  // A verb under this one, as in `fleet list`.
  Command add(const std::string& verb, const std::string& summary, const std::string& example);
  // `action` returns the exit code.
  void on_run(std::function<int()> action);

 private:
  CLI::App* app_;
  int* exit_code_;
};

class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& summary, const std::string& example);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  Command add(const std::string& verb, const std::string& summary, const std::string& example);
  // Runs the chosen verb. Bad usage and any exception give a message and exit code 2.
  int run(int argc, char** argv);

 private:
  std::unique_ptr<CLI::App> app_;
  int exit_code_ = 0;
};

}  // namespace assay
