#include "node/health/boot_log.hpp"

#include <fcntl.h>

#include <cstring>

#include "core/format.hpp"
#include "core/text.hpp"
#include "platform/descriptor.hpp"
#include "platform/program.hpp"

namespace assay {
namespace {

constexpr const char* kBuffer = "/dev/kmsg";

// What came before it cannot be about a GPU.
bool has_driver_load(std::string_view text) { return contains(text, "NVRM: loading NVIDIA"); }

Absent unreadable() {
  return {errno == EPERM || errno == EACCES ? Cause::no_permission : Cause::error,
          strf("cannot read {}: {}", kBuffer, std::strerror(errno))};
}

// Each read gives one record: "priority,sequence,microseconds,flags;message".
Reading<LogText> read_buffer() {
  const Descriptor buffer{open(kBuffer, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!buffer.valid()) return unreadable();
  LogText log{kBuffer};
  std::array<char, 8192> record{};
  for (;;) {
    const ssize_t size = read(buffer.get(), record.data(), record.size());
    if (size == 0 || (size < 0 && errno == EAGAIN)) break;
    if (size < 0 && errno != EPIPE) return unreadable();  // EPIPE: overwritten while we read
    if (size < 0) continue;
    std::string_view rest{record.data(), static_cast<std::size_t>(size)};
    const auto header = split(rest.substr(0, rest.find(';')), ',');
    if (header.size() < 3) continue;
    if (log.text.empty()) log.wrapped = header[1] != "0";
    rest = after(rest, ";").value_or("");
    std::string message{take_line(rest)};
    // The driver prefixes each line of a long message, whose line ends come escaped.
    for (std::size_t at = 0; (at = message.find("\\x0a", at)) != std::string::npos;) {
      message.replace(at, 4, "\n");
    }
    log.text += strf("[{:12.6f}] {}\n", parse_number<double>(header[2]).value_or(0) / 1e6, message);
  }
  if (log.text.empty()) return Absent{Cause::error, strf("{} is empty", kBuffer)};
  log.wrapped = log.wrapped && !has_driver_load(log.text);
  return log;
}

std::optional<LogText> read_journal() {
  const auto journal = run_program(
      {"journalctl", "--dmesg", "--quiet", "--no-pager", "--output=short-monotonic"}, Seconds{20});
  if (!journal.known() || journal->exit_code != 0 || !contains(journal->output, "kernel: ")) {
    return std::nullopt;
  }
  const std::string& text = journal->output;
  return LogText{"journalctl --dmesg", text,
                 !contains(text, "Linux version") && !has_driver_load(text)};
}

}  // namespace

Reading<LogText> read_boot_log() {
  Reading<LogText> buffer = read_buffer();
  if (buffer.known() && !buffer->wrapped) return buffer;
  const auto journal = read_journal();
  if (journal &&
      (!buffer.known() || !journal->wrapped || journal->text.size() > buffer->text.size()))
    return *journal;
  return buffer;
}

}  // namespace assay
