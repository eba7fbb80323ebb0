// The arithmetic of the persistent LSTM: how a layer is cut among blocks and threads, the cell, and the products with
// W_hh.
#pragma once

#include <cuda_bf16.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/lstm.h"

namespace convoy::kernels::lstm {

using Arguments = Lstm<Bf16>;
using bf16 = __nv_bfloat16;

constexpr int kThreads = 256;
constexpr int kGates = 4;
constexpr int kTile = 8;            // sentences in one mma
constexpr int kWarpWeights = 8192;  // 128 registers a thread
constexpr int kMaxSentences = 64;   // in one group at a time
constexpr int kMaxBlocks = 256;     // that the workspace has room for
constexpr int kCounterStride = 32;  // a cache line for each group's barrier
constexpr int kMaxPolls = 1 << 22;  // seconds of waiting, so a lost block traps, not hangs

struct Workspace {
  unsigned arrivals[kMaxBlocks * kCounterStride];
  bf16 mail[kMaxBlocks * 2 * kMaxSentences * 1024];
};

// Width is H rounded up to a power of two. A thread owns Cells adjacent units of one sentence.
template <int Width, int Cells>
struct Shape {
  static constexpr int kWidth = Width, kCells = Cells;
  static constexpr int kUnits = kThreads / 32 * kWarpWeights / (kGates * Width);  // of a block
  static constexpr int kBlocks = Width / kUnits;                                  // of a group
  static constexpr int kSentences = kThreads * Cells / kUnits;                    // of a group
  static constexpr int kTiles = (kSentences + kTile - 1) / kTile;
  static constexpr bool kAlone = kBlocks == 1;

  __device__ static int groups() { return gridDim.x / kBlocks; }
  __device__ static int group() { return blockIdx.x / kBlocks; }
  __device__ static int member() { return blockIdx.x % kBlocks; }
  __device__ static int sentence() { return threadIdx.x / (kUnits / Cells); }
  __device__ static int local_unit() { return threadIdx.x % (kUnits / Cells) * Cells; }
  __device__ static int unit() { return member() * kUnits + local_unit(); }
};

// N values moved as one vector. They stay raw words until used: unpacking would wait for the load.
template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
  uint32_t word[N * sizeof(T) / 4];

  __device__ float operator[](int i) const {
    if constexpr (std::is_same_v<T, float>) {
      return __uint_as_float(word[i]);
    } else {
      return __uint_as_float(i % 2 ? word[i / 2] & 0xffff0000 : word[i / 2] << 16);
    }
  }
};

template <int N, class T>
__device__ Pack<T, N> load(const T* from, bool valid = true) {
  Pack<T, N> pack{};
  if (valid) pack = *reinterpret_cast<const Pack<T, N>*>(from);
  return pack;
}

template <int N, class T>
__device__ void store(T* to, const float (&values)[N]) {
  Pack<T, N> pack;
  for (int i = 0; i < N * sizeof(T) / 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      pack.word[i] = __float_as_uint(values[i]);
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pack.word[i]) : "f"(values[2 * i + 1]), "f"(values[2 * i]));
    }
  }
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}

template <int N, class T>
__device__ void add(float (&sum)[N], const Pack<T, N>& term) {
  for (int i = 0; i < N; ++i) sum[i] += term[i];
}

__device__ inline float fast_tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float sigmoid(float x) { return 0.5f * fast_tanh(0.5f * x) + 0.5f; }

// One unit at one step. The forward pass takes the values. The backward pass rebuilds the cell from
// the saved gates and takes the slopes, which it can have ready before the gradient arrives.
struct Cell {
  float state, hidden;
  float gate_slope[kGates];  // of the state for i, f and g; of the hidden value for o
  float hidden_slope;        // d hidden / d state
  float forget;              // d state / d previous state

  Cell() = default;
  __device__ Cell(float zi, float zf, float zg, float zo, float previous) {
    const float i = sigmoid(zi), f = sigmoid(zf), g = fast_tanh(zg), o = sigmoid(zo);
    state = f * previous + i * g;
    const float squashed = fast_tanh(state);
    hidden = o * squashed;
    gate_slope[0] = g * i * (1 - i);
    gate_slope[1] = previous * f * (1 - f);
    gate_slope[2] = i * (1 - g * g);
    gate_slope[3] = hidden * (1 - o);
    hidden_slope = o - hidden * squashed;
    forget = f;
  }
};

// A [sentences, Columns] matrix cut into strips of 32 columns, so that a warp's mma operand is
// contiguous. Float rows are padded against bank conflicts.
template <class S, class T, int Columns>
struct Panel {
  static constexpr int kPitch = std::is_same_v<T, float> ? 36 : 32;
  alignas(16) T strips[Columns / 32][S::kSentences][kPitch];

  // Column `column + shift`, whose terms must not carry into the next strip. Kept apart, a
  // constant shift folds into the instruction.
  __device__ T* at(int sentence, unsigned column, unsigned shift = 0) {
    return &strips[column / 32][sentence][column % 32] + shift / 32 * S::kSentences * kPitch + shift % 32;
  }
};

// A block's 4 * kUnits rows of W_hh, or their transpose, as the mma's A operand. Warps split the
// outputs and, in kParts parts, the inputs; whoever reads the parts adds them in a fixed order.
template <class S, bool Transposed>
struct Weights {
  static constexpr int kOutputs = Transposed ? S::kWidth : kGates * S::kUnits;
  static constexpr int kInputs = Transposed ? kGates * S::kUnits : S::kWidth;
  static constexpr int kWarpInputs = std::min(kInputs, 128), kWarpOutputs = kWarpWeights / kWarpInputs;
  static constexpr int kParts = kInputs / kWarpInputs;
  static constexpr int kBands = kWarpOutputs / 32, kStrips = kWarpInputs / 32;

  // An mma does not care how inputs and outputs are numbered, so of each 32 x 32 square a lane
  // takes 4 adjacent outputs by 8 adjacent inputs, and every access is a plain vector.
  uint32_t pairs[kBands][kStrips][4][4];
  const int quad = threadIdx.x % 32 / 4, quad_lane = threadIdx.x % 4;
  const int part = threadIdx.x / 32 % kParts;
  const int output = threadIdx.x / 32 / kParts * kWarpOutputs + 4 * quad;
  const int input = part * kWarpInputs + 8 * quad_lane;

  template <int N>
  __device__ static Pack<bf16, N> read(const Arguments& p, int row, int column) {
    const int gate = row / S::kUnits, unit = S::member() * S::kUnits + row % S::kUnits;
    return load<N>(p.weights + (gate * p.width + unit) * p.width + column, unit < p.width && column < p.width);
  }

  __device__ explicit Weights(const Arguments& p) {
#pragma unroll
    for (int square = 0; square < kBands * kStrips; ++square) {
      const int band = square / kStrips, strip = square % kStrips;
      const int m = output + 32 * band, k = input + 32 * strip;
      for (int i = 0; i < 4; ++i) {
        if constexpr (Transposed) {
          const auto even = read<4>(p, k + 2 * i, m), odd = read<4>(p, k + 2 * i + 1, m);
          for (int j = 0; j < 4; ++j) {
            pairs[band][strip][j][i] = __byte_perm(even.word[j / 2], odd.word[j / 2], j % 2 ? 0x7632 : 0x5410);
          }
        } else {
          const auto row = read<8>(p, m + i, k);
          for (int j = 0; j < 4; ++j) pairs[band][strip][i][j] = row.word[j];
        }
      }
    }
  }

  // One tile of sentences. Part i goes to columns (first_part + i) * kOutputs onwards of `sums`.
  template <class Operand, class Sums>
  __device__ void multiply(Operand& operand, int tile, Sums& sums, int first_part = 0) const {
    float sum[kBands][2][4] = {};  // [band][sentence][output]
    for (int strip = 0; strip < kStrips; ++strip) {
      const auto b = load<8>(operand.at(tile * kTile + quad % S::kSentences, input, 32 * strip));
      for (int k = 0; k < 4; k += 2) {
        for (int band = 0; band < kBands; ++band) {
          for (int m = 0; m < 4; m += 2) {
            const auto& a = pairs[band][strip];
            auto& d = sum[band];
            asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                : "+f"(d[0][m]), "+f"(d[1][m]), "+f"(d[0][m + 1]), "+f"(d[1][m + 1])
                : "r"(a[m][k]), "r"(a[m + 1][k]), "r"(a[m][k + 1]), "r"(a[m + 1][k + 1]), "r"(b.word[k]),
                  "r"(b.word[k + 1]));
          }
        }
      }
    }
    if (2 * quad_lane >= S::kSentences) return;
    const int column = (first_part + part) * kOutputs + output;
    for (int band = 0; band < kBands; ++band) {
      for (int i = 0; i < 2; ++i) store(sums.at(tile * kTile + 2 * quad_lane + i, column, 32 * band), sum[band][i]);
    }
  }
};

}  // namespace convoy::kernels::lstm
