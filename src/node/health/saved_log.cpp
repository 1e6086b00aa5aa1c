#include "node/health/saved_log.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "platform/files.hpp"
#include "platform/gzip.hpp"

namespace assay {
namespace {

// As in "[   12.345678] " or "[Mon Mar  4 10:00:00 2024] ".
bool has_bracketed_time(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (std::size_t end = 1; (end = text.find("] ", end + 1)) != std::string_view::npos;) {
    if (is_digit(text[end - 1]) && is_digit(text[end - 2])) return true;
  }
  return false;
}

}  // namespace

LogText read_saved_log(const std::string& path) {
  LogText log{path == "-" ? "standard input" : path, read_bytes(path, kMaxLogBytes)};
  try {
    if (log.text.starts_with("\x1F\x8B")) log.text = gunzip(log.text, kMaxLogBytes);
    log.text = without_colours(decode_text(log.text));
    // A crash can leave a run of zero bytes in a log, but no other control characters.
    const std::string_view start = std::string_view{log.text}.substr(0, 4096);
    const auto odd = std::count_if(start.begin(), start.end(), [](unsigned char c) {
      return c != 0 && c < ' ' && (c < '\b' || c > '\r') && c != '\x1b';
    });
    if (odd > 4 && odd * 50 > std::ssize(start))
      throw InputError("it is not text; unpack it, or use journalctl");
  } catch (const InputError& error) {
    throw InputError(log.source + ": " + error.what());
  }
  return log;
}

LogText read_saved_kernel_log(const std::string& path) {
  constexpr std::size_t kLongestComplaint = 1000;
  LogText log = read_saved_log(path);
  if (contains(log.text, "<nvidia_smi_log"))
    throw InputError(log.source + ": this is a dump; give it to --from-smi");
  for (const char* complaint : {"dmesg: ", "-- No entries --", "No journal files",
                                "Permission denied", "command not found"}) {
    if (log.text.size() < kLongestComplaint && contains(log.text, complaint) &&
        !contains(log.text, "NVRM")) {
      throw InputError(log.source +
                       ": it holds an error in place of the log; save it again, as root");
    }
  }
  // No Xid in some other file would read as a clean log.
  const std::array marks{"NVRM", "kernel", "Linux", "nvidia", "Xid"};
  if (!trim(log.text).empty() && !has_bracketed_time(log.text) &&
      std::none_of(marks.begin(), marks.end(),
                   [&](const char* mark) { return contains(log.text, mark); })) {
    throw InputError(log.source + ": this does not look like a kernel log");
  }
  return log;
}

}  // namespace assay
