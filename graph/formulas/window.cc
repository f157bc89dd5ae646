#include "graph/formulas/window.h"

#include <limits>

#include "absl/algorithm/container.h"

namespace tenon::core {
namespace {

Status CheckList(std::string_view name, absl::Span<const int64_t> list, size_t size,
                 int64_t least) {
  const auto fits = [&](int64_t n) {
    return n >= least && n <= std::numeric_limits<int32_t>::max();
  };
  if (list.size() == size && absl::c_all_of(list, fits)) return OkStatus();
  return Invalid(name, " is ", ToString(list), ", and must be ", size, " numbers from ", least,
                 " to 2^31");
}

}  // namespace

WindowAxis WindowAxis::Padded(int64_t input) const {
  if (padding == Padding::kExplicit) return *this;
  const int64_t total = Max((OutputSize(input) - 1) * stride + span() - input, 0);
  const int64_t begin = padding == Padding::kSameUpper ? total / 2 : total - total / 2;
  return {kernel, stride, dilation, begin, total - begin};
}

StatusOr<Window> ResolveWindow(const Op& op, absl::Span<const int64_t> kernel) {
  using Padding = WindowAxis::Padding;
  const size_t rank = kernel.size();
  if (rank == 0) return Invalid("its window has no axis");
  const std::string_view mode = op.String("auto_pad", "NOTSET");
  const bool listed = mode == "NOTSET" || mode.empty();
  const Padding padding = mode == "SAME_UPPER"   ? Padding::kSameUpper
                          : mode == "SAME_LOWER" ? Padding::kSameLower
                                                 : Padding::kExplicit;
  if (padding == Padding::kExplicit && !listed && mode != "VALID") {
    return Invalid("auto_pad '", mode, "' is unknown");
  }
  const Ints strides = op.IntList("strides", Ints(rank, 1));
  const Ints dilations = op.IntList("dilations", Ints(rank, 1));
  const Ints pads = listed ? op.IntList("pads", Ints(2 * rank, 0)) : Ints(2 * rank, 0);
  RETURN_IF_ERROR(CheckList("the kernel's shape", kernel, rank, 1));
  RETURN_IF_ERROR(CheckList("strides", strides, rank, 1));
  RETURN_IF_ERROR(CheckList("dilations", dilations, rank, 1));
  RETURN_IF_ERROR(CheckList("pads", pads, 2 * rank, 0));
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    window.push_back({kernel[i], strides[i], dilations[i], pads[i], pads[i + rank], padding,
                      op.Flag("ceil_mode")});
  }
  return window;
}

StatusOr<TransposedWindow> TransposedWindow::Resolve(const Op& op,
                                                     absl::Span<const int64_t> kernel) {
  const size_t rank = kernel.size();
  ASSIGN_OR_RETURN(Window window, ResolveWindow(op, kernel));
  const Ints extra = op.IntList("output_padding", Ints(rank, 0));
  RETURN_IF_ERROR(CheckList("output_padding", extra, rank, 0));
  Ints shape = op.IntList("output_shape");
  // Some exporters list the batch and the channels too.
  if (shape.size() == rank + 2) shape.erase(shape.begin(), shape.begin() + 2);
  if (!shape.empty()) RETURN_IF_ERROR(CheckList("output_shape", shape, rank, 1));
  return TransposedWindow{std::move(window), extra, shape};
}

WindowAxis TransposedWindow::Padded(size_t axis, int64_t input) const {
  const WindowAxis& given = window[axis];
  if (output_shape.empty() && given.padding == WindowAxis::Padding::kExplicit) return given;
  const WindowAxis bare{given.kernel, given.stride, given.dilation};
  const int64_t total =
      Max(bare.SpreadSize(input, output_padding[axis]) - OutputSize(axis, input), 0);
  const int64_t begin =
      given.padding == WindowAxis::Padding::kSameUpper ? total / 2 : total - total / 2;
  return {given.kernel, given.stride, given.dilation, begin, total - begin};
}

}  // namespace tenon::core
