#include "graph/operators/packing.h"

#include "graph/operators/axes.h"
#include "graph/tensor/packed_bits.h"
#include "kernels/base/input_checks.h"

namespace tenon::core {
namespace {

// The codes along an axis, and the words that hold them, at each position of the other axes.
struct Streams {
  // The place of a code among the elements, and of a bit among those of the words.
  int64_t Code(int64_t stream, int64_t i) const { return At(stream, i, codes); }
  int64_t Bit(int64_t stream, int64_t i) const {
    return At(stream, i / word_bits, words) * word_bits + i % word_bits;
  }
  int64_t At(int64_t stream, int64_t i, int64_t length) const {
    return (stream / inner * length + i) * inner + stream % inner;
  }

  int64_t inner;
  int64_t codes;
  int64_t words;
  int64_t word_bits;
};

Status PackCodes(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const CodeGroups groups, CodeGroups::Of(c.op()));
  ASSIGN_OR_RETURN(const DType word, PackedWordType(c.op()));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), x.rank()));
  Shape shape = x.shape();
  shape[axis] = groups.WordsFor(x.dim(axis), word);
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, word, shape));
  if (y.size() == 0) return OkStatus();
  std::fill_n(y.mutable_data<uint8_t>(), y.byte_size(), 0);
  const Streams streams{Product(shape, axis + 1), x.dim(axis), shape[axis], BitWidth(word)};
  for (int64_t stream = 0; stream < x.size() / streams.codes; ++stream) {
    for (int64_t first = 0, bit = 0; first < streams.codes; first += groups.codes) {
      uint64_t group = 0;
      for (int64_t i = std::min(first + groups.codes, streams.codes); i-- > first;) {
        const int code = x.data<uint8_t>()[streams.Code(stream, i)];
        if (code >= groups.radix) return Invalid("the code ", code, " is not below ", groups.radix);
        group = group * groups.radix + code;
      }
      for (int64_t k = 0; k < groups.bits; ++k)
        WriteCode(static_cast<int>(group >> k & 1), streams.Bit(stream, bit++), 1,
                  y.mutable_data<uint8_t>());
    }
  }
  return OkStatus();
}

Status UnpackCodes(KernelContext& c) {
  const Tensor& x = c.input(0);
  ASSIGN_OR_RETURN(const CodeGroups groups, CodeGroups::Of(c.op()));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(c.op().Int("axis", -1), x.rank()));
  const Ints count = c.input(1).ToInts();
  if (count.size() != 1 || count[0] < 0 || count[0] > INT64_MAX / 128)
    return Invalid("its count must be one size");
  if (groups.WordsFor(count[0], x.dtype()) != x.dim(axis))
    return Invalid(count[0], " codes take ", groups.WordsFor(count[0], x.dtype()), " words, not ",
                   x.dim(axis));
  Shape shape = x.shape();
  shape[axis] = count[0];
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kUint8, shape));
  if (y.size() == 0) return OkStatus();
  const Streams streams{Product(shape, axis + 1), count[0], x.dim(axis), BitWidth(x.dtype())};
  for (int64_t stream = 0; stream < y.size() / streams.codes; ++stream) {
    for (int64_t first = 0, bit = 0; first < streams.codes; first += groups.codes) {
      uint64_t group = 0;
      for (int64_t k = 0; k < groups.bits; ++k)
        group |= static_cast<uint64_t>(ReadCode(x.data<uint8_t>(), streams.Bit(stream, bit++), 1))
                 << k;
      for (int64_t i = first; i < std::min(first + groups.codes, streams.codes);
           ++i, group /= groups.radix)
        y.mutable_data<uint8_t>()[streams.Code(stream, i)] = group % groups.radix;
    }
  }
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    Kernel{"Pack", 1, PackCodes}.Checking(CheckAttributes<CodeGroups::Of>),
    Kernel{"Unpack", 1, UnpackCodes}.Checking(CheckAttributes<CodeGroups::Of>),
};

}  // namespace

absl::Span<const Kernel> PackingKernels() { return kKernels; }

}  // namespace tenon::core
