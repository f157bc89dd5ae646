#include "runtime/onnxruntime/profiler.h"

#include <ctime>

#include "runtime/onnxruntime/boundary.h"

namespace tenon::ort {
namespace {

// "2030-12-31_23-59-59_999999", in local time.
std::string Stamp(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  const auto microseconds = time.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000;
  std::tm local{};
  char text[32];
  const size_t length =
      std::strftime(text, sizeof(text), "%F_%H-%M-%S_", localtime_r(&seconds, &local));
  return std::string(text, length) + std::to_string(1'000'000 + microseconds).substr(1);
}

}  // namespace

Profiler::Profiler(const std::optional<std::string>& prefix) : is_on_(prefix.has_value()) {
  if (!prefix) return;
  start_ = std::chrono::system_clock::now();
  path_ = *prefix + "_" + Stamp(start_) + ".json";
}

Profiler::~Profiler() {
  try {
    End();
  } catch (...) {  // NOLINT(bugprone-empty-catch): ReleaseSession cannot report it
  }
}

std::string Profiler::End() {
  if (!is_on_.exchange(false)) return "";
  const std::scoped_lock lock(mutex_);
  ThrowIfError(std::exchange(profile_, {}).WriteTrace(path_), ORT_FAIL);
  return path_;
}

}  // namespace tenon::ort
