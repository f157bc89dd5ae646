#include "runtime/execution/output_buffers.h"

#include <cstring>

namespace tenon::core {
namespace {

// Addresses from `begin` up to `end`.
struct Range {
  Range(const void* data, size_t size)
      : begin(reinterpret_cast<uintptr_t>(data)), end(begin + size) {}

  uintptr_t begin;
  uintptr_t end;
};

// The memory of a run's inputs.
class InputMemory {
 public:
  explicit InputMemory(const DatumList& inputs) {
    for (const Datum& input : inputs) {
      for (const Tensor& tensor : TensorsOf(input)) {
        if (tensor.size() == 0) continue;
        const Range range(tensor.bytes().data(), tensor.bytes().size());
        begins_.push_back(range.begin);
        ends_.push_back(range.end);
      }
    }
    std::ranges::sort(begins_);
    std::ranges::sort(ends_);
  }

  // How many tensors overlap the range.
  int64_t CountIn(Range range) const {
    return (std::ranges::lower_bound(begins_, range.end) - begins_.begin()) -
           (std::ranges::upper_bound(ends_, range.begin) - ends_.begin());
  }

 private:
  std::vector<uintptr_t> begins_;
  std::vector<uintptr_t> ends_;
};

}  // namespace

Status CheckBuffers(absl::Span<const ResultBuffer> buffers) {
  std::vector<ResultBuffer> sorted(buffers.begin(), buffers.end());
  std::erase_if(sorted, [](const ResultBuffer& buffer) { return buffer.memory.empty(); });
  std::ranges::sort(sorted, {}, [](const ResultBuffer& buffer) { return buffer.memory.data(); });
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (std::less()(sorted[i].memory.begin(), sorted[i - 1].memory.end()))
      return Invalid("the buffers of '", sorted[i - 1].name, "' and '", sorted[i].name,
                     "' overlap");
  }
  return OkStatus();
}

void ReserveBuffers(const Program& program, const DatumList& inputs,
                    absl::Span<const ResultBuffer> buffers,
                    std::vector<Reservation>& reservations) {
  const InputMemory read(inputs);
  for (const auto& [result, memory, name] : buffers) {
    const auto [slot, reused_input] = program.destinations[result];
    const Range range(memory.data(), memory.size());
    if (slot < 0 || memory.empty() || range.begin % alignof(int64_t) != 0) continue;
    const auto* past = reused_input < 0 ? nullptr : std::get_if<Tensor>(&inputs[reused_input]);
    const bool is_past =
        past && past->size() > 0 && static_cast<const void*>(past->bytes().data()) == memory.data();
    if (read.CountIn(range) == (is_past ? 1 : 0))
      reservations[slot] = {memory.data(), std::ssize(memory), /*is_exact=*/false};
  }
}

Status CheckFits(const Datum& result, const ResultBuffer& buffer) {
  const auto* tensor = std::get_if<Tensor>(&result);
  if (!tensor || tensor->dtype() == DType::kString)
    return Invalid("the output '", buffer.name, "' is ", ToString(result),
                   ", which no buffer can hold");
  if (tensor->byte_size() <= std::ssize(buffer.memory)) return OkStatus();
  return Invalid("the output '", buffer.name, "' is ", ToString(result), ", which takes ",
                 tensor->byte_size(), " bytes, and its buffer has ", buffer.memory.size());
}

void MoveInto(const ResultBuffer& buffer, Datum& result) {
  auto& tensor = std::get<Tensor>(result);
  if (tensor.size() > 0 && tensor.data() != buffer.memory.data())
    std::memcpy(buffer.memory.data(), tensor.data(), tensor.byte_size());
  tensor = Tensor::Stored(tensor.dtype(), tensor.shape(), buffer.memory.data(), nullptr);
}

}  // namespace tenon::core
