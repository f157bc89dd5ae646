// RNN, GRU and LSTM: one driver over directions and time, and a step function for each.
#include <limits>
#include <numeric>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/kernel.h"
#include "kernels/math/activation.h"
#include "kernels/product/recurrent_weights.h"
#include "kernels/simd/arithmetic.h"

namespace tenon::core {
namespace {

// The last four are DynamicQuantizeLSTM's.
enum Input : uint8_t {
  kX,
  kW,
  kR,
  kBias,
  kLengths,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
  kWScale,
  kWZero,
  kRScale,
  kRZero
};

bool IsQuantized(const Op& op) { return !op.domain().empty(); }

// One direction, at one time.
struct Pass {
  // Fills `products` with `state` times a part of R, plus that part's bias.
  void Recur(int part, const float* state) {
    const float* bias =
        recurrence_bias ? recurrence_bias + part * recurrence[0].packed.columns() : nullptr;
    status.Update(recurrence[part].Apply({DType::kFloat, {batch, size}, state, nullptr}, bias,
                                         products.data(), pool));
  }

  void Activate(int which, float* x, int64_t count) const {
    for (int64_t j = 0; clip < std::numeric_limits<float>::infinity() && j < count; ++j)
      x[j] = std::clamp(x[j], -clip, clip);
    core::Activate(activations[which], x, count);
  }

  float* gates(int64_t row) const { return row_gates[row]; }

  const Op& op;
  ThreadPool& pool;
  int64_t batch;
  int64_t size;
  float clip;
  const Activation* activations;
  const GateWeights* recurrence;
  const float* peepholes;        // or null
  const float* recurrence_bias;  // or null
  Scratch<float> hidden;
  Scratch<float> cell;
  Scratch<float> products;
  Scratch<float*> row_gates;  // X times W, plus its bias

  absl::Span<const int64_t> rows;  // those whose sequence reaches this time
  Status status;
};

void Add(const float* from, float* to, int64_t count) {
  simd::Combine(simd::Operation::kAdd, {to}, {from}, to, 1, count);
}

void StepRnn(Pass& p) {
  p.Recur(0, p.hidden.data());
  for (const int64_t row : p.rows) {
    Add(&p.products[row * p.size], p.gates(row), p.size);
    p.Activate(0, p.gates(row), p.size);
    std::copy_n(p.gates(row), p.size, &p.hidden[row * p.size]);
  }
}

// The gates are update, reset and candidate. `cell` is scratch, for the hidden state after reset.
void StepGru(Pass& p) {
  const int64_t n = p.size;
  const bool resets_after = p.op.Flag("linear_before_reset");
  p.Recur(0, p.hidden.data());
  for (const int64_t row : p.rows) {
    float* gates = p.gates(row);
    Add(&p.products[row * 2 * n], gates, 2 * n);
    p.Activate(0, gates, 2 * n);
    for (int64_t j = 0; j < n; ++j) p.cell[row * n + j] = gates[n + j] * p.hidden[row * n + j];
  }
  p.Recur(1, resets_after ? p.hidden.data() : p.cell.data());
  for (const int64_t row : p.rows) {
    const float* update = p.gates(row);
    const float* reset = update + n;
    float* candidate = p.gates(row) + 2 * n;
    float* hidden = &p.hidden[row * n];
    for (int64_t j = 0; j < n; ++j)
      candidate[j] += p.products[row * n + j] * (resets_after ? reset[j] : 1);
    p.Activate(1, candidate, n);
    for (int64_t j = 0; j < n; ++j)
      hidden[j] = (1 - update[j]) * candidate[j] + update[j] * hidden[j];
  }
}

// The gates are input, output, forget and candidate.
void StepLstm(Pass& p) {
  const int64_t n = p.size;
  const bool coupled = p.op.Flag("input_forget");
  p.Recur(0, p.hidden.data());
  for (const int64_t row : p.rows) {
    float* gates = p.gates(row);
    float* cell = &p.cell[row * n];
    float* hidden = &p.hidden[row * n];
    const auto open = [&](int gate) {
      float* values = gates + gate * n;
      for (int64_t j = 0; p.peepholes && j < n; ++j)
        values[j] += p.peepholes[gate * n + j] * cell[j];
      p.Activate(0, values, n);
      return values;
    };
    Add(&p.products[row * 4 * n], gates, 4 * n);
    const float* input = open(0);
    const float* forget = open(2);
    p.Activate(1, gates + 3 * n, n);
    for (int64_t j = 0; j < n; ++j)
      cell[j] = (coupled ? 1 - input[j] : forget[j]) * cell[j] + input[j] * gates[3 * n + j];
    const float* output = open(1);
    std::copy_n(cell, n, hidden);
    Activate(p.activations[2], hidden, n);
    for (int64_t j = 0; j < n; ++j) hidden[j] *= output[j];
  }
}

struct Cell {
  void (*step)(Pass&);
  Ints parts;  // how many gates each product with R covers
  absl::InlinedVector<std::string_view, 3> activations;
};

// W of each direction, and each part of R of each direction.
struct Weights {
  std::vector<GateWeights> w;
  std::vector<GateWeights> r;
};

Weights PackWeights(const Tensor& w, const Tensor& r, Ints parts) {
  for (int64_t& gates : parts) gates *= r.dim(2);
  return {PackGates(w, {w.dim(1)}), PackGates(r, parts)};
}

StatusOr<Weights> PackQuantizedWeights(absl::FunctionRef<Tensor(int)> input) {
  Weights weights;
  ASSIGN_OR_RETURN(weights.w, PackQuantizedGates(input(kW), input(kWScale), input(kWZero)));
  ASSIGN_OR_RETURN(weights.r, PackQuantizedGates(input(kR), input(kRScale), input(kRZero)));
  return weights;
}

std::optional<Preparation> PrepareQuantized(const Op& op, const ConstantInputs& inputs) {
  const Ints sources = {kW, kR, kWScale, kWZero, kRScale, kRZero};
  std::array<Tensor, kRZero + 1> tensors;
  for (const int64_t i : sources) {
    tensors[i] = inputs[static_cast<int>(i)];
    if (!tensors[i]) return std::nullopt;
  }
  const auto make = [=] {
    StatusOr<Weights> weights = PackQuantizedWeights([&](int i) { return tensors[i]; });
    return weights.ok() ? std::any(*std::move(weights)) : std::any();
  };
  return Preparation{make, sources, {kW, kR}, op.name()};
}

template <int64_t... kParts>
std::optional<Preparation> Prepare(const Op& op, const ConstantInputs& inputs) {
  const std::optional<MatMulOperand> w = ConstantWeights(inputs, kW, -1);
  const std::optional<MatMulOperand> r = ConstantWeights(inputs, kR, -1);
  if (!w || !r || w->values.rank() != 3 || r->values.rank() != 3 ||
      r->values.dim(1) != (kParts + ...) * r->values.dim(2))
    return std::nullopt;
  return Preparation{
      [=] { return PackWeights(Widened(*w).values, Widened(*r).values, {kParts...}); },
      {kW, kR},
      {kW, kR},
      op.name()};
}

// Those of each direction in turn.
using ActivationList = absl::InlinedVector<Activation, 6>;

StatusOr<ActivationList> Activations(const Op& op, const Cell& cell, int64_t directions) {
  const size_t count = directions * cell.activations.size();
  const auto* names = op.Find<std::vector<std::string>>("activations");
  if (names && names->size() < count) return Invalid("it must list ", count, " activations");
  absl::Span<const float> alphas = op.List<float>("activation_alpha");
  absl::Span<const float> betas = op.List<float>("activation_beta");
  ActivationList activations(count);
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name =
        names ? std::string_view((*names)[i]) : cell.activations[i % cell.activations.size()];
    // Where these run out of parameters, onnxruntime gives them 0.
    const bool takes_zeros = absl::EqualsIgnoreCase(name, "Affine") ||
                             absl::EqualsIgnoreCase(name, "ScaledTanh") ||
                             absl::EqualsIgnoreCase(name, "ThresholdedRelu");
    static constexpr float kZero[] = {0};
    if (takes_zeros && alphas.empty()) alphas = kZero;
    if (takes_zeros && betas.empty()) betas = kZero;
    ASSIGN_OR_RETURN(activations[i], Activation::Named(name, alphas, betas));
    if (betas.data() == kZero) betas = {};
  }
  return activations;
}

class Driver {
 public:
  Driver(KernelContext& c, Cell cell)
      : c_(c), cell_(std::move(cell)), batch_first_(c.op().Flag("layout")) {}

  Status ReadAttributes() {
    RETURN_IF_ERROR((CheckFloatKernel<kRZero + 1, 3>(c_)));
    ASSIGN_OR_RETURN(const int direction, Choice(c_.op(), "direction", "forward",
                                                 {"forward", "reverse", "bidirectional"}));
    reverse_ = direction == 1;
    directions_ = direction == 2 ? 2 : 1;
    if (!(c_.op().Float("clip", 1) > 0)) return Invalid("clip must be positive");
    ASSIGN_OR_RETURN(activations_, Activations(c_.op(), cell_, directions_));
    return OkStatus();
  }

  Status Run() {
    RETURN_IF_ERROR(ReadAttributes());
    RETURN_IF_ERROR(ReadSizes());
    ASSIGN_OR_RETURN(y_, c_.Output(0, DType::kFloat,
                                   batch_first_ ? Shape{batch_, steps_, directions_, size_}
                                                : Shape{steps_, directions_, batch_, size_}));
    ASSIGN_OR_RETURN(last_hidden_, State(1));
    ASSIGN_OR_RETURN(last_cell_, State(2));
    if (last_hidden_.size() == 0) return OkStatus();
    std::fill_n(y_.mutable_data<float>(), y_.size(), 0);
    RETURN_IF_ERROR(DropPadding());
    const auto* weights = c_.state<Weights>();
    Weights unprepared;
    if (!weights) {
      ASSIGN_OR_RETURN(unprepared, IsQuantized(c_.op())
                                       ? PackQuantizedWeights([&](int i) { return c_.input(i); })
                                       : PackWeights(c_.input(kW), c_.input(kR), cell_.parts));
      weights = &unprepared;
    }
    // A thread for each direction keeps its weights in its own cache, and waits for no other.
    Status statuses[2];
    const int64_t cost = c_.pool().threads() > 2 && batch_ > 8 ? 0 : steps_ * size_ * width_;
    c_.pool().ParallelFor(directions_, cost, [&](int64_t begin, int64_t end) {
      for (int64_t d = begin; d < end; ++d)
        statuses[d] = RunDirection(d, weights->w[d], &weights->r[d * cell_.parts.size()]);
    });
    RETURN_IF_ERROR(statuses[0]);
    return statuses[1];
  }

 private:
  Shape StateShape() const {
    return batch_first_ ? Shape{batch_, directions_, size_} : Shape{directions_, batch_, size_};
  }
  StatusOr<Tensor> State(int i) {
    return i < c_.num_outputs() ? c_.Output(i, DType::kFloat, StateShape())
                                : Temporary(DType::kFloat, StateShape());
  }
  int64_t StateOffset(int64_t d, int64_t row) const {
    return (batch_first_ ? row * directions_ + d : d * batch_ + row) * size_;
  }
  int64_t PaddedRow(int64_t row, int64_t t) const {
    return batch_first_ ? row * steps_ + t : t * batch_ + row;
  }
  int64_t Length(int64_t row) const { return lengths_.empty() ? steps_ : lengths_[row]; }

  Status ReadSizes() {
    constexpr DType kFloat = DType::kFloat;
    RETURN_IF_ERROR(CheckInput(c_, kX, "X", kFloat, Shape(3, kAnySize)));
    const bool is_quantized = IsQuantized(c_.op());
    const DType weights = is_quantized ? c_.input(kR).dtype() : kFloat;
    RETURN_IF_ERROR(CheckInput(c_, kR, "R", weights, Shape(3, kAnySize)));
    const Tensor& x = c_.input(kX);
    steps_ = x.dim(batch_first_ ? 1 : 0);
    batch_ = x.dim(batch_first_ ? 0 : 1);
    size_ = c_.input(kR).dim(is_quantized ? 1 : 2);
    if (c_.op().Int("hidden_size", size_) != size_) return Invalid("hidden_size is not that of R");
    width_ = absl::c_accumulate(cell_.parts, int64_t{0}) * size_;
    const auto matrices = [&](int64_t depth) {
      return is_quantized ? Shape{directions_, depth, width_} : Shape{directions_, width_, depth};
    };
    RETURN_IF_ERROR(CheckInput(c_, kW, "W", weights, matrices(x.dim(2))));
    RETURN_IF_ERROR(CheckInput(c_, kR, "R", weights, matrices(size_)));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kBias, "B", kFloat, {directions_, 2 * width_}));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kLengths, "sequence_lens", DType::kInt32, {batch_}));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kInitialHidden, "initial_h", kFloat, StateShape()));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kInitialCell, "initial_c", kFloat, StateShape()));
    RETURN_IF_ERROR(CheckOptionalInput(c_, kPeepholes, "P", kFloat, {directions_, 3 * size_}));
    lengths_ = c_.input(kLengths).ToInts();
    for (const int64_t length : lengths_) {
      if (length < 0 || length > steps_)
        return Invalid("sequence_lens has ", length, ", and X has ", steps_, " steps");
    }
    return OkStatus();
  }

  // Leaves in `x_` the rows of X that some sequence reaches. A quantized X stays whole, since its
  // scale comes from all of it.
  Status DropPadding() {
    const Tensor& x = c_.input(kX);
    const int64_t depth = x.dim(2);
    const bool drops = !IsQuantized(c_.op()) &&
                       absl::c_any_of(lengths_, [&](int64_t length) { return length < steps_; });
    if (!drops) {
      x_ = x;
      return OkStatus();
    }
    first_rows_.resize(batch_ + 1);
    std::partial_sum(lengths_.begin(), lengths_.end(), first_rows_.begin() + 1);
    ASSIGN_OR_RETURN(x_, Temporary(DType::kFloat, {1, first_rows_.back(), depth}));
    for (int64_t row = 0; row < batch_; ++row) {
      for (int64_t t = 0; t < lengths_[row]; ++t) {
        std::copy_n(x.data<float>() + PaddedRow(row, t) * depth, depth,
                    x_.mutable_data<float>() + (first_rows_[row] + t) * depth);
      }
    }
    return OkStatus();
  }

  // Half 0 of B goes with W, and half 1 with R.
  const float* Bias(int64_t d, int half) const {
    return c_.input(kBias) ? c_.input(kBias).data<float>() + (2 * d + half) * width_ : nullptr;
  }

  // An empty sequence leaves zeros, not the initial state, as in onnxruntime.
  Scratch<float> LoadState(Input i, int64_t d) const {
    Scratch<float> state(batch_ * size_, 0);
    for (int64_t row = 0; c_.input(i) && row < batch_; ++row) {
      if (Length(row) == 0) continue;
      std::copy_n(c_.input(i).data<float>() + StateOffset(d, row), size_, &state[row * size_]);
    }
    return state;
  }

  void StoreState(const Scratch<float>& state, int64_t d, Tensor& to) const {
    for (int64_t row = 0; row < batch_; ++row)
      std::copy_n(&state[row * size_], size_, to.mutable_data<float>() + StateOffset(d, row));
  }

  Status RunDirection(int64_t d, const GateWeights& of_inputs, const GateWeights* recurrence) {
    // The inputs' share of the gates, for all times at once.
    ASSIGN_OR_RETURN(Tensor gates, Temporary(DType::kFloat, {x_.dim(0), x_.dim(1), width_}));
    RETURN_IF_ERROR(of_inputs.Apply(x_, Bias(d, 0), gates.mutable_data<float>(), c_.pool()));
    const Tensor& peepholes = c_.input(kPeepholes);
    Pass pass{.op = c_.op(),
              .pool = c_.pool(),
              .batch = batch_,
              .size = size_,
              .clip = c_.op().Float("clip", std::numeric_limits<float>::infinity()),
              .activations = &activations_[d * cell_.activations.size()],
              .recurrence = recurrence,
              .peepholes = peepholes ? peepholes.data<float>() + d * 3 * size_ : nullptr,
              .recurrence_bias = Bias(d, 1),
              .hidden = LoadState(kInitialHidden, d),
              .cell = LoadState(kInitialCell, d),
              .products = Scratch<float>(batch_ * width_),
              .row_gates = Scratch<float*>(batch_)};
    const Scratch<int64_t> rows(batch_);
    for (int64_t step = 0; step < steps_; ++step) {
      const int64_t t = reverse_ || d == 1 ? steps_ - 1 - step : step;
      int64_t count = 0;
      for (int64_t row = 0; row < batch_; ++row) {
        if (t >= Length(row)) continue;
        rows[count++] = row;
        const int64_t at = first_rows_.empty() ? PaddedRow(row, t) : first_rows_[row] + t;
        pass.row_gates[row] = gates.mutable_data<float>() + at * width_;
      }
      pass.rows = rows.span().first(count);
      cell_.step(pass);
      for (const int64_t row : pass.rows) {
        const int64_t at = batch_first_ ? (row * steps_ + t) * directions_ + d
                                        : (t * directions_ + d) * batch_ + row;
        std::copy_n(&pass.hidden[row * size_], size_, y_.mutable_data<float>() + at * size_);
      }
    }
    StoreState(pass.hidden, d, last_hidden_);
    StoreState(pass.cell, d, last_cell_);
    return pass.status;
  }

  KernelContext& c_;
  Cell cell_;
  bool batch_first_;
  bool reverse_ = false;
  int64_t directions_ = 0;
  int64_t steps_ = 0;
  int64_t batch_ = 0;
  int64_t size_ = 0;
  int64_t width_ = 0;  // of all the gates
  Ints lengths_;
  Tensor x_;
  Ints first_rows_;  // of each sequence in `x_`; empty if that is X itself
  ActivationList activations_;
  Tensor y_;
  Tensor last_hidden_;
  Tensor last_cell_;
};

Cell CellOf(const Op& op) {
  if (op.type() == "RNN") return {StepRnn, {1}, {"Tanh"}};
  if (op.type() == "GRU") return {StepGru, {2, 1}, {"Sigmoid", "Tanh"}};
  return {StepLstm, {4}, {"Sigmoid", "Tanh", "Tanh"}};
}

Status Run(KernelContext& c) { return Driver(c, CellOf(c.op())).Run(); }
Status Check(KernelContext& c) { return Driver(c, CellOf(c.op())).ReadAttributes(); }

constexpr Kernel kKernels[] = {
    {"GRU", 1, Run, Kernel::kComputes, Prepare<2, 1>, Check},
    {"LSTM", 1, Run, Kernel::kComputes, Prepare<4>, Check},
    {"RNN", 1, Run, Kernel::kComputes, Prepare<1>, Check},
    {"com.microsoft.DynamicQuantizeLSTM", 1, Run, Kernel::kComputes, PrepareQuantized, Check},
};

}  // namespace

absl::Span<const Kernel> RecurrentKernels() { return kKernels; }

}  // namespace tenon::core
